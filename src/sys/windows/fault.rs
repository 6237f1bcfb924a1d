//! Seeing memory faults first, and passing on those that are not weft's.

use crate::sys::memory::Pages;
use std::sync::OnceLock;
use windows_sys::Win32::Foundation::{STATUS_ACCESS_VIOLATION, STATUS_STACK_OVERFLOW};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS, RaiseFailFastException,
};

static IS_FATAL: OnceLock<fn(address: usize) -> bool> = OnceLock::new();

/// Installs the handler, once per process. `is_fatal` runs in it. If that returns true the process dies of
/// the fault, and otherwise the program's own handlers get it.
pub fn install(is_fatal: fn(address: usize) -> bool) {
    if IS_FATAL.set(is_fatal).is_ok() {
        // SAFETY: the library is never unloaded, so the handler stays valid.
        unsafe { AddVectoredExceptionHandler(1, Some(handle)) };
    }
}

unsafe extern "system" fn handle(fault: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: Windows passes valid records.
    unsafe {
        let (record, context) = ((*fault).ExceptionRecord, (*fault).ContextRecord);
        let has_address = (*record).NumberParameters >= 2;
        let address =
            if has_address { (*record).ExceptionInformation[1] } else { (*context).Rsp as usize - 1 };
        if matches!((*record).ExceptionCode, STATUS_STACK_OVERFLOW | STATUS_ACCESS_VIOLATION)
            && IS_FATAL.get().is_some_and(|is_fatal| is_fatal(address))
        {
            // The guard has been used up, so no handler may let the thread go on.
            RaiseFailFastException(record, context, 0);
        }
    }
    EXCEPTION_CONTINUE_SEARCH
}

/// Handlers run on the stack at fault, in what was its guard, so there is nothing to set up.
pub struct HandlerStack;

impl HandlerStack {
    pub unsafe fn install(_: Pages) -> Self {
        Self
    }
}
