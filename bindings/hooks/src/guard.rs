//! The guards of C++'s local statics, whose initializers may park.
//!
//! The C++ runtime would block a second thread's carrier, where the first may be waiting to resume. That runtime may
//! also be loaded where it cannot be looked up, so these functions do all the work, for OS threads too.

use crate::caller::Site;
use crate::lock::{self, Lock};
use crate::time::Deadline;
use crate::{errno, line, weft};
use libc::{EALREADY, EBUSY, timespec};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

// The ABI fixes the first. The others are as in libstdc++, of which a library may have its own copy.
const DONE: u32 = u32::from_ne_bytes([1, 0, 0, 0]);
const BUSY: u32 = u32::from_ne_bytes([0, 1, 0, 0]);
const AWAITED: u32 = u32::from_ne_bytes([0, 0, 1, 0]);

#[repr(transparent)]
pub struct Guard(AtomicU32);

/// Returns 1 if the caller is to run the initializer.
#[unsafe(no_mangle)]
pub extern "C" fn __cxa_guard_acquire(guard: &Guard) -> c_int {
    let result = if weft::is_virtual() {
        lock::acquire(guard, Site::ANY, || Ok(Deadline::Never))
    } else {
        guard.block()
    };
    (result == 0).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn __cxa_guard_release(guard: &Guard) {
    guard.end(DONE);
}

#[unsafe(no_mangle)]
pub extern "C" fn __cxa_guard_abort(guard: &Guard) {
    guard.end(0);
}

impl Guard {
    fn futex(&self, operation: c_int, value: u32) {
        let before = errno::get();
        // SAFETY: it is an aligned word, and there is no timeout.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, value, 0usize) };
        errno::set(before);
    }

    fn block(&self) -> c_int {
        loop {
            match self.try_lock() {
                EBUSY => _ = self.0.compare_exchange(BUSY, BUSY | AWAITED, SeqCst, SeqCst),
                result => return result,
            }
            self.futex(libc::FUTEX_WAIT, BUSY | AWAITED);
        }
    }

    fn end(&self, state: u32) {
        if self.0.swap(state, SeqCst) & AWAITED != 0 {
            self.futex(libc::FUTEX_WAKE, i32::MAX as u32);
        }
        line::wake_first(self.address());
    }
}

impl Lock for Guard {
    fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }

    /// Gives EALREADY once the initializer has run.
    fn try_lock(&self) -> c_int {
        match self.0.compare_exchange(0, BUSY, SeqCst, SeqCst) {
            Ok(_) => 0,
            Err(state) if state & DONE != 0 => EALREADY,
            Err(_) => EBUSY,
        }
    }

    fn block_until(&self, _: &timespec) -> c_int {
        self.block()
    }

    fn may_have_parked_holder(&self) -> bool {
        true
    }
}
