//! What every hooked call that may wait has in common.

use crate::errno::{self, Result};
use crate::time::{self, Backoff, MILLISECOND};
use crate::weft::{self, Edge};
use crate::{caller, descriptor, helper};
use std::{cell::Cell, ffi::c_int};

/// What a wait costs a cancelled thread, so that a loop which retries after any error does not spin.
const CANCEL_PAUSE: i64 = 10 * MILLISECOND;
/// How many calls in a row that do not wait are worth one look at the thread's slice.
const CALLS_PER_CHECKPOINT: u32 = 64;

/// How many failures with EAGAIN, and no wait among them, show that a thread spins.
const FAILURES_OF_A_SPIN: u32 = 1024;

// The calls, and those of them that failed with EAGAIN, since one could last switch on this OS thread.
thread_local!(static SINCE_SWITCH: Cell<(u32, u32)> = const { Cell::new((0, 0)) });

/// Whether other threads may run during a call that has no need to wait. Libraries count on their thread-local state
/// across a call that cannot block: OpenSSL does on its error queue.
#[derive(Clone, Copy)]
pub enum Switch {
    Unexpected,
    IfBlocking(c_int),
    Expected,
}

/// While it lives the thread keeps its OS thread, since the caller may hold addresses of thread-local variables.
/// It leaves errno as it found it.
pub struct Call {
    pub switch: Switch,
    errno: c_int,
    has_entered: bool,
    is_signal_handler: Option<bool>,
    backoff: Backoff,
}

impl Call {
    pub fn new() -> Self {
        Self {
            switch: Switch::Unexpected,
            errno: errno::get(),
            has_entered: false,
            is_signal_handler: None,
            backoff: Backoff::new(),
        }
    }

    /// Returns the result in C's way: a count, or -1 with errno set.
    pub fn run(body: impl FnOnce(&mut Self) -> Result<usize>) -> isize {
        let mut call = Self::new();
        let result = body(&mut call);
        call.give_way(result == Err(libc::EAGAIN));
        call.errno = result.err().unwrap_or(call.errno);
        result.map_or(-1, |count| count as isize)
    }

    /// Must come before anything that can switch.
    pub fn may_park(&mut self) -> bool {
        if self.is_signal_handler.is_none() {
            SINCE_SWITCH.set((0, 0));
            let is_signal_handler = *self.is_signal_handler.insert(caller::is_signal_handler());
            self.has_entered = !is_signal_handler && weft::weft_stay_enter() == 0;
        }
        self.is_signal_handler == Some(false)
    }

    /// Threads that are parked in hooks cannot move to another carrier, so this one must not keep them waiting.
    fn give_way(&mut self, has_failed: bool) {
        let (calls, failures) = SINCE_SWITCH.get();
        SINCE_SWITCH.set((calls.saturating_add(1), failures.saturating_add(has_failed.into())));
        let is_due = calls >= CALLS_PER_CHECKPOINT
            && match self.switch {
                _ if has_failed && failures >= FAILURES_OF_A_SPIN => true,
                Switch::Unexpected => false,
                Switch::IfBlocking(fd) => descriptor::blocks(fd),
                Switch::Expected => true,
            };
        if is_due && self.may_park() {
            weft::weft_checkpoint();
        }
    }

    /// The longest wait before another attempt, where readiness does not tell when one is due.
    pub fn pause(&mut self) -> i64 {
        self.backoff.pause()
    }

    /// Waits for up to `span`, or until another attempt is worth making.
    pub fn wait(&mut self, edges: &[Edge], span: i64) -> Result {
        if !self.may_park() {
            // SAFETY: the time is readable.
            unsafe { libc::syscall(libc::SYS_nanosleep, &time::to_timespec(span.min(self.pause())), 0usize) };
            return Ok(());
        }
        match weft::wait(edges, span) {
            Ok(()) | Err(libc::ETIMEDOUT | libc::EBADF) => Ok(()),
            Err(libc::ECANCELED) => {
                weft::sleep(CANCEL_PAUSE);
                Err(libc::ECANCELED)
            }
            // The descriptors cannot be watched, perhaps because the process has none left for a poller.
            Err(_) => {
                weft::sleep(span.min(self.pause()));
                Ok(())
            }
        }
    }

    /// Makes a call that ends by itself but takes long, and takes over the errno that it leaves.
    ///
    /// # Safety
    /// As for [`helper::run`].
    pub unsafe fn offload<T>(mut self, real: impl FnOnce() -> T) -> T {
        // SAFETY: the caller's promise.
        let result = if self.may_park() { unsafe { helper::run(real) } } else { real() };
        self.ending_with(result)
    }

    /// Makes a call that may block.
    ///
    /// # Safety
    /// As for [`helper::wait`].
    pub unsafe fn block<T>(&mut self, real: impl FnOnce() -> T) -> T {
        // SAFETY: the caller's promise.
        if self.may_park() { unsafe { helper::wait(real) } } else { real() }
    }

    /// [`Self::block`] for a call that may raise SIGPIPE.
    ///
    /// # Safety
    /// As for [`helper::wait`].
    pub unsafe fn block_in_transfer<T>(&mut self, real: impl FnOnce() -> T) -> T {
        // SAFETY: the caller's promise, and `raise` has no preconditions.
        unsafe {
            let (result, broke_pipe) = self.block(|| helper::catching_sigpipe(real));
            if broke_pipe {
                libc::raise(libc::SIGPIPE);
            }
            result
        }
    }

    /// Takes over the errno that the real function has left.
    pub fn ending_with<T>(mut self, result: T) -> T {
        self.errno = errno::get();
        result
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        errno::set(self.errno);
        if self.has_entered {
            weft::weft_stay_leave();
        }
    }
}

/// Makes a call that the C library can only block in. It blocks the carrier, for a spare to take over, unless that
/// would hold up threads which cannot move to one, and which it may be waiting for.
///
/// # Safety
/// As for [`helper::wait`].
#[inline(always)]
pub unsafe fn out_of_the_way<T>(real: impl FnOnce() -> T) -> T {
    if !weft::is_in_the_way() {
        return real();
    }
    let mut call = Call::new();
    // SAFETY: the caller's promise.
    let result = unsafe { call.block(real) };
    call.ending_with(result)
}
