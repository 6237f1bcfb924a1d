//! The usual case of the most frequent calls, in code that calls nothing.
//!
//! Such code saves no registers, which is a third of its cost. Whatever it cannot finish it leaves untouched, and
//! jumps to the general code.

use super::Caller;
use crate::base::BiasedLock;
use crate::scheduler::Carrier;
use crate::sys::{Errno, Result};
use crate::thread::Thread;
use std::ffi::c_int;

/// A [`Caller`] that is a virtual thread, and is neither cancelled nor compact.
#[derive(Clone, Copy)]
pub struct Quick {
    thread: &'static Thread,
    carrier: &'static Carrier,
}

/// A result as C gets it. With no conversion left to do, a call that returns one can be a jump.
#[repr(transparent)]
pub struct Status(pub c_int);

impl From<Result> for Status {
    #[inline(always)]
    fn from(result: Result) -> Self {
        Self(result.map_or_else(Errno::code, |()| 0))
    }
}

impl Quick {
    #[inline(always)]
    pub fn current() -> Option<Self> {
        let carrier = Carrier::current()?;
        let thread = carrier.thread().filter(|thread| !thread.is_cancelled_or_compact())?;
        Some(Self { thread, carrier })
    }

    #[inline(always)]
    pub fn caller(self) -> Caller {
        Caller { thread: self.thread, carrier: Some(self.carrier) }
    }

    /// Runs `f` if the lock is biased to the caller's carrier.
    #[inline(always)]
    pub fn enter<S, R>(self, lock: &BiasedLock<S>, f: impl FnOnce(&mut S) -> R) -> Option<R> {
        lock.with_bias(self.carrier.token(), f)
    }

    /// Ends an operation that has claimed `thread`.
    #[inline(never)]
    pub fn wake(self, thread: &'static Thread) -> Status {
        self.caller().wake(thread);
        // The compiler would otherwise move the constant into the caller, which could then not jump here.
        Status(std::hint::black_box(0))
    }
}
