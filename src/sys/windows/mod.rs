//! The back end for Windows on x86-64.

pub mod barrier;
pub mod beacon;
pub mod bell;
pub mod clock;
pub mod errno;
pub mod exceptions;
pub mod fault;
pub mod file;
pub mod futex;
pub mod image;
pub mod library;
pub mod memory;
pub mod net;
pub mod os_thread;
pub mod peek;
pub mod poll;
pub mod process;
pub mod signal;
pub mod spawn;
pub mod stack;
mod thread_end;
pub mod tls;

use crate::sys::Result;
use std::{ffi::CStr, sync::LazyLock};

/// For calls that return zero when they fail.
fn check(succeeded: i32) -> Result {
    if succeeded != 0 { Ok(()) } else { Err(std::io::Error::last_os_error().into()) }
}

/// From UTF-8 to UTF-16, with the NUL.
fn widen(text: &CStr) -> Option<Vec<u16>> {
    Some(text.to_str().ok()?.encode_utf16().chain([0]).collect())
}

fn is_wine() -> bool {
    static ANSWER: LazyLock<bool> =
        LazyLock::new(|| library::loaded_symbol(c"ntdll.dll", c"wine_get_version").is_some());
    *ANSWER
}
