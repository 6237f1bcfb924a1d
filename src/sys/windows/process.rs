//! The life of the process, and stderr.
//!
//! A DLL's own `atexit` handlers run after the other OS threads have been killed, which is too late to wait for
//! one. So weft's go on the list of the C library that the program itself exits through.

use super::{check, library};
use crate::sys::Result;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::{ffi::c_int, mem, ptr};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};

#[link(name = "ntdll")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

static HANDLERS: Mutex<Vec<extern "C" fn()>> = Mutex::new(Vec::new());
static IS_EXITING: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".CRT$XCU")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    type Register = extern "C" fn(extern "C" fn() -> c_int);
    library::stay_loaded();
    for (runtime, name) in [(c"msvcrt.dll", c"_onexit"), (c"ucrtbase.dll", c"_crt_atexit")] {
        if let Some(register) = library::loaded_symbol(runtime, name) {
            // SAFETY: both take such a function, and their results can be ignored.
            unsafe { mem::transmute::<ptr::NonNull<_>, Register>(register)(on_exit) };
        }
    }
}

extern "C" fn on_exit() -> c_int {
    if !is_exiting() {
        IS_EXITING.store(true, SeqCst);
        let handlers = mem::take(&mut *HANDLERS.lock().unwrap_or_else(PoisonError::into_inner));
        handlers.into_iter().rev().for_each(|handler| handler());
    }
    0
}

pub(super) fn is_exiting() -> bool {
    IS_EXITING.load(SeqCst) || RtlDllShutdownInProgress() != 0
}

pub fn at_exit(handler: extern "C" fn()) {
    HANDLERS.lock().unwrap_or_else(PoisonError::into_inner).push(handler);
}

/// Windows has no `fork`.
pub fn on_fork_in_child(_handler: unsafe extern "C" fn()) {}

pub fn write_stderr(bytes: &[u8]) -> Result<usize> {
    let (len, mut written) = (bytes.len().try_into().unwrap_or(u32::MAX), 0);
    // SAFETY: the bytes are readable for that length, and the kernel checks the handle.
    check(unsafe {
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), bytes.as_ptr(), len, &mut written, ptr::null_mut())
    })?;
    Ok(written as usize)
}
