//! Files, by the C library's descriptors. Every call here may block.

use crate::sys::{Errno, Result, errno_location, net::Descriptor};
use std::ffi::{CStr, c_int};
use std::fs::File;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::windows::{fs::FileExt, io::FromRawHandle};

/// Makes a call of the C library, and leaves `errno` as it was.
fn call(function: impl FnOnce() -> isize) -> Result<isize> {
    // SAFETY: it is this OS thread's `errno`.
    unsafe {
        let before = *errno_location();
        let (result, error) = (function(), errno_location().replace(before));
        if result == -1 { Err(Errno(error)) } else { Ok(result) }
    }
}

fn borrow(file: Descriptor) -> Result<ManuallyDrop<File>> {
    // SAFETY: the C library checks the number, and the handle is not closed here.
    unsafe { Ok(ManuallyDrop::new(File::from_raw_handle(call(|| libc::get_osfhandle(file))? as _))) }
}

/// `path` is UTF-8.
pub fn open(path: &CStr, flags: c_int, mode: u32) -> Result<Descriptor> {
    let path = super::widen(path).ok_or(Errno::INVAL)?;
    let flags = flags | libc::O_BINARY | libc::O_NOINHERIT;
    let mode = mode as c_int & libc::S_IWRITE as c_int | libc::S_IREAD as c_int;
    // SAFETY: the path ends with a NUL.
    Ok(call(|| unsafe { libc::wopen(path.as_ptr(), flags, mode) } as isize)? as Descriptor)
}

pub fn read_at(file: Descriptor, buffer: &mut [MaybeUninit<u8>], offset: u64) -> Result<usize> {
    // SAFETY: the bytes go straight to the kernel, which only writes them.
    let buffer = unsafe { &mut *(std::ptr::from_mut(buffer) as *mut [u8]) };
    Ok(borrow(file)?.seek_read(buffer, offset)?)
}

pub fn write_at(file: Descriptor, bytes: &[u8], offset: u64) -> Result<usize> {
    Ok(borrow(file)?.seek_write(bytes, offset)?)
}

pub fn sync(file: Descriptor) -> Result {
    Ok(borrow(file)?.sync_all()?)
}

/// # Safety
/// The caller owns the descriptor.
pub unsafe fn close(file: Descriptor) -> Result {
    // SAFETY: the caller's promise.
    call(|| unsafe { libc::close(file) } as isize).map(drop)
}
