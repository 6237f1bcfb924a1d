//! Moving the running thread to another runtime.
//!
//! A thread stays live in its *origin*, the runtime that it was spawned in, until it ends. So it can always go back.
//! Each other runtime counts it as spawned when it comes, and as ended when it goes.

use super::{Carrier, Scheduler};

use crate::sys::atomic::{Relaxed, SeqCst, bump};
use crate::sys::{Errno, Result};
use crate::thread::{Batch, Extras, Thread, flag};
use std::ptr;

/// The thread's origin, while it is away from there.
fn origin_in(extras: &Extras) -> Option<&'static Scheduler> {
    // SAFETY: a runtime outlives the threads that are live in it.
    unsafe { extras.origin.load(SeqCst).cast::<Scheduler>().as_ref() }
}

impl Scheduler {
    fn erased(&self) -> *mut () {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// Whether this is the thread's origin, and the thread has not ended elsewhere.
    pub fn is_origin_of(&self, thread: &Thread) -> bool {
        let origin = |extras: Option<&Extras>| extras.map(|extras| extras.origin.load(SeqCst));
        match thread.with_extras(thread.handle(), origin).flatten() {
            Some(origin) if !origin.is_null() => origin == self.erased(),
            _ => self.owns(thread),
        }
    }

    /// Whether the thread keeps this runtime from being freed, unless it has ended.
    pub fn counts(&self, thread: &Thread) -> bool {
        self.owns(thread) || self.away.load(SeqCst) > 0 && self.is_origin_of(thread)
    }
}

impl Carrier {
    /// Continues the running thread on a carrier of `target`.
    pub fn hop(&'static self, thread: &'static Thread, target: &'static Scheduler) -> Result {
        let source = self.scheduler;
        if ptr::eq(source, target) {
            return Ok(());
        }
        if thread.has(flag::BOUND) {
            return Err(Errno::PERM);
        }
        // SAFETY: this is the thread itself.
        let origin = unsafe { thread.extras() }.and_then(origin_in).unwrap_or(source);
        let returns = ptr::eq(origin, target);
        if !returns && target.closing.load(SeqCst) {
            return Err(Errno::SHUTDOWN);
        }
        // SAFETY: as above.
        let note = &unsafe { thread.ensure_extras() }?.origin;
        if ptr::eq(source, origin) {
            origin.away.fetch_add(1, SeqCst);
            note.store(origin.erased(), SeqCst);
        } else {
            bump(&self.counters.ended, 1);
        }
        if thread.has(flag::COMPACT) {
            target.needs_care.store(true, Relaxed);
        }
        thread.scheduler.store(target.erased(), Relaxed);
        if returns {
            note.store(ptr::null_mut(), SeqCst);
            origin.away.fetch_sub(1, SeqCst);
        } else {
            target.spawned_outside.fetch_add(1, SeqCst);
        }
        target.roster.share(Batch::of(thread));
        self.suspend(thread);
        Ok(())
    }
}

/// Tells the origin of a thread that is about to end, if it is away from there.
pub(super) fn end_away(extras: &Extras) {
    if let Some(origin) = origin_in(extras) {
        origin.roster.hand_to(0, || {
            extras.origin.store(ptr::null_mut(), SeqCst);
            origin.away.fetch_sub(1, SeqCst);
            origin.ended_away.fetch_add(1, SeqCst);
        });
    }
}
