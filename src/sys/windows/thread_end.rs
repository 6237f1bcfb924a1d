//! What happens when an OS thread ends.
//!
//! Windows first calls back for the thread's fiber-local slots, and `std` frees its thread-locals then. It makes the
//! same calls whenever a fiber is deleted. Later it takes the loader's lock and tells each library, which it does only
//! at the true end.

use super::{check, os_thread::current_id, process, tls::Slot};
use crate::sys::{Errno, Result};
use std::{ffi::c_void, ptr, sync::OnceLock};
use windows_sys::Win32::System::Threading::{FLS_OUT_OF_INDEXES, FlsAlloc, FlsSetValue, IsThreadAFiber};

/// Something to do at the true end, and the one that was asked for before it.
struct Chore(Box<dyn FnOnce()>, *const ());

static LAST_CHORE: Slot = Slot::new();

fn at_true_end(chore: impl FnOnce() + 'static) {
    LAST_CHORE.replace(Box::into_raw(Box::new(Chore(Box::new(chore), LAST_CHORE.get()))).cast());
}

#[used]
#[unsafe(link_section = ".CRT$XLB")]
static ON_LOADER_EVENT: extern "system" fn(*mut c_void, u32, *mut c_void) = do_chores;

extern "system" fn do_chores(_library: *mut c_void, event: u32, _: *mut c_void) {
    const THREAD_DETACH: u32 = 3;
    while event == THREAD_DETACH && !LAST_CHORE.get().is_null() {
        // SAFETY: it is the box from `at_true_end`, and leaves the slot before anything else runs.
        let Chore(chore, earlier) = *unsafe { Box::from_raw(LAST_CHORE.get() as *mut Chore) };
        LAST_CHORE.replace(earlier);
        chore();
    }
}

/// What `lasting_local!` makes.
pub struct Local<T>(Slot, fn() -> T);

impl<T> Local<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self(Slot::new(), make)
    }

    pub fn with<R>(&'static self, f: impl FnOnce(&T) -> R) -> R {
        if self.0.get().is_null() {
            self.0.replace(Box::into_raw(Box::new(self.1())).cast());
            // SAFETY: it is that box.
            at_true_end(|| drop(unsafe { Box::from_raw(self.0.replace(ptr::null()) as *mut T) }));
        }
        // SAFETY: the box is this OS thread's, and is not freed while `f` runs.
        f(unsafe { &*self.0.get().cast() })
    }
}

/// A function that OS threads can ask to have called when they end. `exit` does not call it.
///
/// It may wait for another OS thread to start, which the loader's lock would prevent. So it runs at the first of the
/// two moments, unless the OS thread runs fibers.
pub struct AtExit {
    function: unsafe extern "C" fn(*mut c_void),
    argument: Slot,
    fiber_slot: OnceLock<u32>,
}

/// The id of the OS thread that has asked.
type Request = (i32, &'static AtExit);

fn runs_fibers() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { IsThreadAFiber() != 0 }
}

impl AtExit {
    pub const fn new(function: unsafe extern "C" fn(*mut c_void)) -> Self {
        Self { function, argument: Slot::new(), fiber_slot: OnceLock::new() }
    }

    /// `argument` is not null.
    pub fn request(&'static self, argument: *const c_void) -> Result {
        if self.argument.get().is_null() {
            if !runs_fibers() {
                self.request_early_call()?;
            }
            at_true_end(|| self.call());
        }
        self.argument.replace(argument.cast());
        Ok(())
    }

    fn request_early_call(&'static self) -> Result {
        unsafe extern "system" fn end(request: *const c_void) {
            // SAFETY: the slot holds null or the box from below.
            let request = (!request.is_null() && !process::is_exiting())
                .then(|| *unsafe { Box::from_raw(request as *mut Request) });
            if let Some((_, at_exit)) = request.filter(|&(id, _)| id == current_id() && !runs_fibers()) {
                at_exit.call();
            }
        }
        // SAFETY: the library is never unloaded, so `end` stays valid.
        let slot = *self.fiber_slot.get_or_init(|| unsafe { FlsAlloc(Some(end)) });
        (slot != FLS_OUT_OF_INDEXES).ok_or(Errno::AGAIN)?;
        let request: Box<Request> = Box::new((current_id(), self));
        // SAFETY: the slot has been allocated.
        check(unsafe { FlsSetValue(slot, Box::into_raw(request).cast()) })
    }

    fn call(&self) {
        let argument = self.argument.replace(ptr::null());
        if !argument.is_null() && !process::is_exiting() {
            // SAFETY: whoever has asked has vouched for the call.
            unsafe { (self.function)(argument.cast_mut().cast()) };
        }
    }
}
