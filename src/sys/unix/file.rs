//! Files. Every call here may block.

use crate::sys::Result;
use crate::sys::net::{Descriptor, borrow, disown};
use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;
use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;

pub fn open(path: &CStr, flags: c_int, mode: u32) -> Result<Descriptor> {
    let flags = OFlags::from_bits_retain(flags as _) | OFlags::CLOEXEC;
    Ok(disown(retry_on_intr(|| rustix::fs::open(path, flags, Mode::from_bits_truncate(mode as _)))?))
}

pub fn read_at(file: Descriptor, buffer: &mut [MaybeUninit<u8>], offset: u64) -> Result<usize> {
    Ok(retry_on_intr(|| rustix::io::pread(borrow(file), &mut *buffer, offset).map(|(read, _)| read.len()))?)
}

pub fn write_at(file: Descriptor, bytes: &[u8], offset: u64) -> Result<usize> {
    Ok(retry_on_intr(|| rustix::io::pwrite(borrow(file), bytes, offset))?)
}

pub fn sync(file: Descriptor) -> Result {
    Ok(retry_on_intr(|| rustix::fs::fsync(borrow(file)))?)
}

/// The descriptor is gone even after an error, which tells of data that could not be written.
///
/// # Safety
/// The caller owns the descriptor.
pub unsafe fn close(file: Descriptor) -> Result {
    // SAFETY: the caller's promise.
    Ok(unsafe { rustix::io::try_close(file) }?)
}
