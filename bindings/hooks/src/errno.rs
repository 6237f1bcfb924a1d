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

/// Runs `step`, and leaves errno as it was.
pub fn kept<T>(step: impl FnOnce() -> T) -> T {
    let before = get();
    let result = step();
    set(before);
    result
}

/// For a call that returns -1 and sets errno.
pub fn check(value: impl TryInto<usize>) -> Result<usize> {
    value.try_into().map_err(|_| get())
}

/// The reverse of [`check`].
pub fn to_c(result: Result<usize>) -> isize {
    result.inspect_err(|&error| set(error)).map_or(-1, |count| count as isize)
}
