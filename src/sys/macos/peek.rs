//! `mach_vm_read_overwrite`.

use crate::sys::memory::page_size;

unsafe extern "C" {
    safe static mach_task_self_: u32;
    fn mach_vm_read_overwrite(task: u32, from: u64, len: u64, to: u64, copied: *mut u64) -> i32;
}

/// Copies as much as is readable, and returns how much.
pub fn read(address: usize, buffer: &mut [u8]) -> usize {
    let mut done = 0;
    while done < buffer.len() {
        // A read fails as a whole, so each stays within a page.
        let (from, to) = (address + done, buffer[done..].as_mut_ptr());
        let len = (buffer.len() - done).min(page_size() - from % page_size());
        // SAFETY: the kernel checks the source, and `buffer` is writable.
        if unsafe { mach_vm_read_overwrite(mach_task_self_, from as u64, len as u64, to as u64, &mut 0) } != 0
        {
            break;
        }
        done += len;
    }
    done
}
