//! `process_vm_readv`.

use std::{fs::File, os::unix::fs::FileExt};

/// Copies as much as is readable, and returns how much.
pub fn read(address: usize, buffer: &mut [u8]) -> usize {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // The first OS thread may have ended, and its id would then name no memory.
    let own = rustix::thread::gettid().as_raw_nonzero().get() as usize;
    // SAFETY: the kernel checks the source, and `buffer` is writable.
    let count =
        unsafe { libc::syscall(libc::SYS_process_vm_readv, own, &local, 1usize, &remote, 1usize, 0usize) };
    match usize::try_from(count) {
        Ok(count) => count,
        Err(_) if std::io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT) => 0,
        // Emulators and some sandboxes lack the call.
        Err(_) => {
            File::open("/proc/self/mem").and_then(|file| file.read_at(buffer, address as u64)).unwrap_or(0)
        }
    }
}
