//! Locks that cannot be waited for by parking. Their holder is pinned, so that no thread on its carrier can block
//! on one, or be taken for the holder.

use crate::weft::{weft_pin_enter, weft_pin_leave};
use libc::{FILE, pthread_spinlock_t};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI32, Ordering::Acquire};

hooks! {
    fn flockfile(file: *mut FILE) -> () {
        flockfile::real(file);
        weft_pin_enter();
    }

    fn ftrylockfile(file: *mut FILE) -> c_int {
        pin_if_taken(ftrylockfile::real(file))
    }

    fn funlockfile(file: *mut FILE) -> () {
        funlockfile::real(file);
        weft_pin_leave();
    }

    fn pthread_spin_lock(lock: *mut pthread_spinlock_t) -> c_int {
        pin_if_taken(pthread_spin_lock::real(lock))
    }

    fn pthread_spin_trylock(lock: *mut pthread_spinlock_t) -> c_int {
        pin_if_taken(pthread_spin_trylock::real(lock))
    }

    fn pthread_spin_unlock(lock: *mut pthread_spinlock_t) -> c_int {
        let result = pthread_spin_unlock::real(lock);
        weft_pin_leave();
        result
    }

    fn pthread_once(once: *mut libc::pthread_once_t, work: extern "C" fn()) -> c_int {
        const DONE: c_int = 2;
        // Acquire: pairs with glibc's release of the word.
        if AtomicI32::from_ptr(once).load(Acquire) == DONE {
            return 0;
        }
        pinned(&|| pthread_once::real(once, work))
    }
}

fn pin_if_taken(result: c_int) -> c_int {
    if result == 0 {
        weft_pin_enter();
    }
    result
}

/// `std::call_once` lets exceptions through. This library is built without unwinding, so the frame names a
/// personality routine of its own, which ends the pin.
#[inline(never)]
fn pinned(real: &dyn Fn() -> c_int) -> c_int {
    extern "C" fn unwinding(
        _version: c_int,
        actions: c_int,
        _class: u64,
        _: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        const CLEANUP_PHASE: c_int = 2;
        const CONTINUE_UNWIND: c_int = 8;
        if actions & CLEANUP_PHASE != 0 {
            weft_pin_leave();
        }
        CONTINUE_UNWIND
    }
    // SAFETY: it emits no instruction. 0x1b says that the address is 32 bits, and relative.
    unsafe {
        std::arch::asm!(".cfi_personality 0x1b, {}", sym unwinding, options(nomem, nostack, preserves_flags))
    };
    weft_pin_enter();
    let result = real();
    weft_pin_leave();
    result
}
