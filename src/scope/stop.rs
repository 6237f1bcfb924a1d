//! Cancelling everything below a scope or a thread.
//!
//! The walk keeps a list of the owners that it has yet to visit, so a deep tree costs it no stack. They are held by
//! handle: one that ends meanwhile has nothing left below it.
//!
//! No scope is missed. A canceller marks the thread and then looks for its scopes, while an owner shows its scope
//! and then looks for the mark. A child that is forked too late for the walk finds its scope stopped.

use super::{Scope, State};
use crate::scheduler::{self, Carrier, Place};
use crate::sys::{Errno, atomic::spin_for, sanitizer};
use crate::thread::{self, Batch, Handle};
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::{ffi::c_int, iter};

/// What is left to do once the locks are released.
#[derive(Default)]
#[must_use]
pub(super) struct Sweep {
    claimed: Batch,
    owners: Vec<Handle>,
}

impl Sweep {
    /// Cancels the children of a scope whose lock the caller holds.
    #[cold]
    pub fn stop(&mut self, scope: &Scope, state: &mut State, reason: c_int) {
        if state.stopped.is_some() {
            return;
        }
        state.stopped = Some(reason);
        sanitizer::release(&scope.is_stopped);
        scope.is_stopped.store(true, Release);
        for ties in state.children.iter() {
            let child = ties.thread.get().expect("a child has a thread");
            let handle = child.handle();
            // A child is listed an instant before its handle becomes valid.
            if spin_for(|| child.transition_to_cancelled(handle).ok()) {
                self.claimed.push(child);
            }
            if !ties.newest_open_scope.load(SeqCst).is_null() {
                self.owners.push(handle);
            }
        }
    }

    fn stop_scopes_of(&mut self, owner: Handle) {
        let Ok(thread) = thread::find(owner) else { return };
        thread.with_extras(owner, |extras| {
            let newest = extras.and_then(|extras| Scope::at(&extras.ties.newest_open_scope));
            for scope in iter::successors(newest, |scope| scope.older.get()).filter(|scope| !scope.shielded) {
                scope.state.with(None, |state| self.stop(scope, state, Errno::CANCELED.code()));
            }
        });
    }

    #[cold]
    pub fn finish(mut self) {
        while let Some(owner) = self.owners.pop() {
            self.stop_scopes_of(owner);
        }
        let here = Carrier::current();
        while let Some(thread) = self.claimed.pop() {
            scheduler::wake(here, thread, Place::Back);
        }
    }
}

/// Passes on the cancel of a thread.
pub(super) fn stop_below(owner: Handle) {
    let mut sweep = Sweep::default();
    sweep.stop_scopes_of(owner);
    sweep.finish();
}

impl Scope {
    /// Cancels its children, present and future. `reason` becomes the result, unless there is one already.
    pub fn stop(&self, reason: Errno) {
        let mut sweep = Sweep::default();
        self.state.with(None, |state| sweep.stop(self, state, reason.code()));
        sweep.finish();
    }
}
