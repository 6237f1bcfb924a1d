//! Thread-specific keys and signal masks.

use crate::sys::{Errno, Result};
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// A function that OS threads can ask to have called when they end. `exit` does not call it.
pub struct AtExit {
    function: unsafe extern "C" fn(*mut c_void),
    /// One more than the key, or 0. A lock here could be left held by a `fork`.
    key: AtomicUsize,
}

impl AtExit {
    pub const fn new(function: unsafe extern "C" fn(*mut c_void)) -> Self {
        Self { function, key: AtomicUsize::new(0) }
    }

    /// `argument` is not null.
    pub fn request(&self, argument: *const c_void) -> Result {
        let check = |code| if code == 0 { Ok(()) } else { Err(Errno(code)) };
        // SAFETY: the library is never unloaded, and only a key that was never shared is deleted.
        unsafe {
            if self.key.load(SeqCst) == 0 {
                let mut key = 0;
                check(libc::pthread_key_create(&mut key, Some(self.function)))?;
                if self.key.compare_exchange(0, key as usize + 1, SeqCst, SeqCst).is_err() {
                    libc::pthread_key_delete(key);
                }
            }
            check(libc::pthread_setspecific((self.key.load(SeqCst) - 1) as _, argument))
        }
    }
}

/// Keeps the program's signals away from the calling OS thread.
pub fn block_signals() {
    // SAFETY: `sigfillset` initializes the set.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
    }
}

/// The signals that an OS thread has blocked.
pub struct SignalMask(libc::sigset_t);

impl SignalMask {
    pub fn current() -> Self {
        // SAFETY: a zeroed set is valid, and the call only fills it in.
        unsafe {
            let mut mask = std::mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut mask);
            Self(mask)
        }
    }

    pub fn apply(&self) {
        // SAFETY: the set is initialized.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
