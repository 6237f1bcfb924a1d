//! loom models of the real code. `make test-loom` runs them.
//!
//! A model has no stacks to switch, so its threads wait as OS threads do. No deadline ever passes in one: a lost
//! wake-up shows as a deadlock, and a cancel stands in for a timeout.

mod alarms;
mod berths;
mod locks;
mod quick;
mod readiness;
mod scheduling;
mod scopes;
mod sync;
mod waiting;

use crate::base::Alone;
use crate::scheduler::{self, Carrier, Place, Scheduler};
use crate::thread::{self, BlockCache, Handle, Thread, flag};
use std::sync::{Mutex, PoisonError};
use std::{ffi::c_void, ptr};

fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

/// [`check`] with a scheduler that has no carriers yet, and a handle table of its own.
///
/// loom does not see the table's lock, so a block may be reused only by the thread that released it.
fn check_scheduler(
    preemptions: usize,
    (width, spares): (usize, usize),
    model: impl Fn(&'static Scheduler) + Send + Sync + 'static,
) {
    const MOST_BLOCKS: usize = 4;
    static STATICS: Mutex<()> = Mutex::new(());
    let _alone = STATICS.lock().unwrap_or_else(PoisonError::into_inner);
    check(preemptions, move || {
        // SAFETY: no other model uses these statics now. What the last run left in them is dead to loom.
        let alone = &unsafe { Alone::new() };
        thread::reset_after_fork(alone);
        scheduler::reset_after_fork(alone);
        thread::set_aside(MOST_BLOCKS, 0).unwrap();
        let scheduler = leak(Scheduler::for_model(width, spares));
        model(scheduler);
        scheduler.carriers().for_each(Carrier::dismiss_for_model);
        // SAFETY: the model has joined its threads.
        drop(unsafe { Box::from_raw(ptr::from_ref(scheduler).cast_mut()) });
    });
}

/// The entry of a thread or a job that is only found, and never run.
extern "C" fn never_run(_: *mut c_void) -> *mut c_void {
    unreachable!()
}

/// Queues a job from outside, which is known by its `number`.
fn submit(scheduler: &Scheduler, number: usize) {
    let value = ptr::without_provenance_mut(number);
    // SAFETY: it is never run.
    unsafe { scheduler.submit(None, &BlockCache::default(), never_run, value, Place::Back) }.unwrap();
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// A live thread whose waits block.
fn waiter(index: usize) -> (&'static Thread, Handle) {
    let thread = leak(Thread::new(flag::BLOCKS));
    thread.number(index);
    (thread, thread.transition_to_live(false, false))
}

fn cancel(thread: &'static Thread, handle: Handle) {
    if thread.transition_to_cancelled(handle) == Ok(true) {
        scheduler::wake(None, thread, Place::Back);
    }
}
