//! The C library's errors.

use crate::sys::Errno;
pub use libc::ESHUTDOWN;
use std::ffi::{CStr, c_int};

#[cfg(target_os = "linux")]
use libc::__errno_location as find_errno;
#[cfg(target_os = "macos")]
use libc::__error as find_errno;

#[inline(always)]
pub fn from_os(code: i32) -> Errno {
    Errno(code)
}

pub fn text(code: c_int) -> Option<&'static CStr> {
    // Linux leaves two numbers unused.
    #[cfg(target_os = "linux")]
    let is_known = (1..=libc::EHWPOISON).contains(&code) && !matches!(code, 41 | 58);
    #[cfg(target_os = "macos")]
    let is_known = (1..=libc::EQFULL).contains(&code);
    // SAFETY: for a number that it knows, the C library returns static text.
    is_known.then(|| unsafe { CStr::from_ptr(libc::strerror(code)) })
}

/// Where the calling OS thread keeps C's `errno`.
pub fn location() -> *mut c_int {
    // SAFETY: the call has no preconditions.
    unsafe { find_errno() }
}
