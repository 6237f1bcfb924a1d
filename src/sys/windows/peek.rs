//! `ReadProcessMemory`.

use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Memory::{MEMORY_BASIC_INFORMATION, PAGE_GUARD, VirtualQuery};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// Copies as much as is readable, and returns how much.
pub fn read(address: usize, buffer: &mut [u8]) -> usize {
    let mut done = 0;
    while let Some(count) =
        (done < buffer.len()).then(|| read_region(address + done, &mut buffer[done..])).flatten()
    {
        done += count;
    }
    done
}

/// A read fails as a whole, so this stops where the protection changes. Reading a guard would use it up.
fn read_region(address: usize, buffer: &mut [u8]) -> Option<usize> {
    let (source, mut region) = (address as *const _, MEMORY_BASIC_INFORMATION::default());
    // SAFETY: the kernel checks the source, and both `region` and `buffer` are writable.
    unsafe {
        if VirtualQuery(source, &mut region, size_of_val(&region)) == 0 || region.Protect & PAGE_GUARD != 0 {
            return None;
        }
        let len = buffer.len().min(region.BaseAddress as usize + region.RegionSize - address);
        (ReadProcessMemory(GetCurrentProcess(), source, buffer.as_mut_ptr().cast(), len, &mut 0) != 0)
            .then_some(len)
    }
}
