//! What one thread can do to another, by its handle.

use super::{Caller, Limit, Timeout};
use crate::scheduler::{self, Carrier, Place};
use crate::sys::{Errno, Result, sanitizer};
use crate::thread::{self, Handle, Joining, Outcome, Reason, Thread};
use std::{ffi::c_void, ptr};

pub fn start(handle: Handle) -> Result {
    let thread = thread::find(handle)?;
    sanitizer::release(thread);
    thread.transition_to_started(handle)?;
    scheduler::wake(Carrier::current(), thread, Place::Back);
    Ok(())
}

pub fn cancel(handle: Handle) -> Result {
    let thread = thread::find(handle)?;
    if thread.transition_to_cancelled(handle)? {
        scheduler::wake(Carrier::current(), thread, Place::Back);
    }
    if let Some(hooks) = thread.with_extras(handle, |extras| extras?.ties.hooks.get()).flatten() {
        (hooks.cancelled)(handle);
    }
    Ok(())
}

pub fn detach(handle: Handle) -> Result {
    let thread = thread::find(handle)?;
    if thread.transition_to_detached(handle)? {
        thread::release(thread, Carrier::current().map(Carrier::blocks));
    }
    Ok(())
}

/// For a caller whose wait would keep the thread from running.
#[cold]
fn join_without_waiting(thread: &Thread, handle: Handle) -> Result {
    let explain = |error| if error == Errno::TIMEDOUT { Errno::DEADLK } else { error };
    thread.transition_to_joining(handle, false).map(drop).map_err(explain)
}

impl Caller {
    /// Has a thread that has not run yet follow the caller, who is about to park or end.
    #[inline(always)]
    pub fn promote(&self, thread: &'static Thread) {
        if let Some(carrier) = self.mounted_on() {
            carrier.promote(thread);
        }
    }

    /// [`Self::wake`] for a caller that is about to end.
    #[inline(always)]
    pub fn wake_as_successor(&self, thread: &'static Thread) {
        match self.mounted_on() {
            Some(carrier) => carrier.wake_as_successor(thread),
            None => self.wake(thread),
        }
    }

    /// Waits for a thread to end, uses up its handle and returns its result.
    #[inline(always)]
    pub fn join(&mut self, handle: Handle, timeout: Timeout) -> Result<*mut c_void> {
        let thread = thread::find(handle)?;
        self.await_end(thread, handle, timeout)?;
        sanitizer::acquire(thread);
        let result = thread.value.get();
        thread::release(thread, self.carrier.map(Carrier::blocks));
        Ok(result)
    }

    #[inline(always)]
    pub fn await_end(&mut self, thread: &'static Thread, handle: Handle, timeout: Timeout) -> Result {
        if ptr::eq(thread, self.thread) && thread.handle() == handle {
            return Err(Errno::DEADLK);
        }
        if self.blocks() && timeout == Timeout::FOREVER && scheduler::is_only_host_of(thread) {
            return join_without_waiting(thread, handle);
        }
        if let Joining::Ended = thread.transition_to_joining(handle, !timeout.is_zero())? {
            return Ok(());
        }
        let limit = Limit::uncancellable(timeout.deadline());
        self.arm(Reason::Join, limit);
        thread.set_joiner(self.thread);
        self.promote(thread);
        if self.park(limit) == Outcome::TIMED_OUT && thread.abandon_join(self.thread) {
            return Err(Errno::TIMEDOUT);
        }
        Ok(())
    }
}
