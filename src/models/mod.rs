//! loom models of the real code. `make test-loom` runs them.
//!
//! A model has no stacks to switch, so its threads wait as OS threads do. No deadline ever passes in one: a lost
//! wake-up shows as a deadlock, and a cancel stands in for a timeout.

mod berths;
mod locks;
mod readiness;
mod scheduling;
mod sync;
mod waiting;

use crate::thread::{Handle, Thread, flag};

fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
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
        crate::scheduler::wake(None, thread, crate::scheduler::Place::Back);
    }
}
