//! Dumps and summaries.

use super::convert::status;
use crate::inspect::{self, Format};
use crate::sys::{Errno, Result, sanitizer};
use crate::watchdog;
use std::ffi::{c_char, c_int};
use std::ptr::NonNull;

/// For people. The layout may change.
pub const WEFT_FORMAT_TEXT: u32 = 0;

pub const WEFT_FORMAT_JSON: u32 = 1;

unsafe fn produce(out: *mut *mut c_char, format: u32, make: fn(Format) -> Result<String>) -> Result {
    let out = NonNull::new(out).ok_or(Errno::INVAL)?;
    let text = make(match format {
        WEFT_FORMAT_TEXT => Format::Text,
        WEFT_FORMAT_JSON => Format::Json,
        _ => return Err(Errno::INVAL),
    })?;
    // SAFETY: the header's rules, and the new block holds the text and a NUL. Rust's allocator would need the
    // length again, which the program may have changed with `strtok`.
    unsafe {
        let copy = NonNull::new(libc::calloc(text.len() + 1, 1)).ok_or(Errno::NOMEM)?.cast::<u8>();
        sanitizer::unseen(|| copy.as_ptr().copy_from_nonoverlapping(text.as_ptr(), text.len()));
        out.write(copy.as_ptr().cast());
    }
    Ok(())
}

/// Describes every thread in the process, without stopping any: its state, what it waits for, and its stack.
/// It points out deadlocks. `format` is a WEFT_FORMAT_* value. `*out` is UTF-8, and is for weft_text_free.
///
/// Errors: -EINVAL; -ENOMEM; -EAGAIN if the OS has no thread to give.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_dump(out: *mut *mut c_char, format: u32) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { produce(out, format, inspect::dump) })
}

/// Lists the places where carriers have been pinned, by the time that each has cost. It is called as weft_dump is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_pin_summary(out: *mut *mut c_char, format: u32) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { produce(out, format, watchdog::summary) })
}

/// Frees the result of weft_dump or weft_pin_summary. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_text_free(text: *mut c_char) {
    // SAFETY: the header's rules.
    unsafe { libc::free(text.cast()) }
}

/// Replaces the signal's handler with one that has a dump printed on stderr, as WEFT_DUMP_SIGNAL does.
///
/// Errors: -EINVAL for a signal that cannot be caught or that reports a fault; -EAGAIN.
#[unsafe(no_mangle)]
pub extern "C" fn weft_dump_on_signal(signal_number: c_int) -> c_int {
    status(|| inspect::dump_on_signal(signal_number))
}
