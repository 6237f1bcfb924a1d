//! The files under `/proc`.

use std::ffi::CStr;

/// Reads the start of a kernel-made file without allocating.
pub fn read_small<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    use rustix::fs::{Mode, OFlags, open};
    let file = open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let len = rustix::io::read(&file, &mut *buffer).ok()?;
    Some(&buffer[..len])
}
