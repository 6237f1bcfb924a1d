//! C's errors as results. The caller must keep its OS thread while it uses these.

use std::ffi::c_int;

/// The error is an errno value.
pub type Result<T = ()> = std::result::Result<T, c_int>;

pub fn get() -> c_int {
    // SAFETY: each OS thread has one.
    unsafe { *libc::__errno_location() }
}

pub fn set(value: c_int) {
    // SAFETY: each OS thread has one.
    unsafe { *libc::__errno_location() = value }
}

/// For a call that returns -1 and sets errno.
pub fn check(value: impl TryInto<usize>) -> Result<usize> {
    value.try_into().map_err(|_| get())
}
