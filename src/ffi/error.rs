//! Error codes and `errno`.

use crate::sys::{self, Errno};
use std::ffi::{c_char, c_int};

/// Explains a result of any weft call. The text is static, and never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn weft_strerror(code: c_int) -> *const c_char {
    if code >= 0 { c"success" } else { Errno(code.wrapping_neg()).text() }.as_ptr()
}

/// Where `errno` is at this moment. This header's `errno` macro calls it.
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn weft_errno_location() -> *mut c_int {
    sys::errno_location()
}
