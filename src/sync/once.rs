//! Doing something once, while all others who need it wait.

use super::Mutex;
use crate::sys::atomic::{Acquire, AtomicBool, Release};
use crate::sys::{Errno, Result};
use crate::wait::{Caller, Timeout};

#[derive(Default)]
pub struct Once {
    mutex: Mutex,
    done: AtomicBool,
}

impl Once {
    /// Returns true if it falls to the caller, who must then [`Self::leave`].
    #[inline]
    pub fn enter(&self, caller: &mut Caller, timeout: Timeout) -> Result<bool> {
        caller.check_cancel_in(timeout)?;
        // Acquire: pairs with the Release in `leave`.
        if self.done.load(Acquire) {
            return Ok(false);
        }
        self.mutex.lock(caller, timeout)?;
        if self.done.load(Acquire) { self.mutex.unlock(caller).map(|()| false) } else { Ok(true) }
    }

    /// Unless it is `done`, it falls to the next thread that enters.
    pub fn leave(&self, caller: &Caller, done: bool) -> Result {
        if !self.mutex.is_held_by(caller) {
            return Err(Errno::PERM);
        }
        self.done.store(done, Release);
        self.mutex.unlock(caller)
    }
}
