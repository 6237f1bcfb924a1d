//! A scope's deadline.
//!
//! Only a waiting thread can be in a timer wheel, and the owner may be doing anything. So a scope with a deadline
//! has a *keeper*, a thread that waits for it. The keeper is not joined: of it and the owner, the last to let go
//! frees the scope.

use super::{Scope, erase, ties};
use crate::scheduler::Launch;
use crate::sys::clock::NEVER;
use crate::sys::{Errno, Result};
use crate::thread::{Handle, Outcome, Reason};
use crate::wait::{self, Caller, Timeout};
use std::sync::atomic::{AtomicBool, Ordering::AcqRel};
use std::{cell::Cell, ffi::c_void, ptr};

pub(super) struct Deadline {
    at: i64,
    /// The scope further up whose deadline reaches this one soonest, if that is before its own.
    earlier: Option<&'static Scope>,
    /// For the owner alone.
    keeper: Cell<Option<Handle>>,
    one_has_let_go: AtomicBool,
}

impl Deadline {
    /// `above` is the scope whose stop would reach this one.
    pub fn new(at: i64, above: Option<&'static Scope>) -> Self {
        let earlier = above.map(Scope::first_due).filter(|scope| scope.deadline.at < at);
        Self { at, earlier, keeper: Cell::new(None), one_has_let_go: AtomicBool::new(false) }
    }
}

/// Stops the scope above the caller whose deadline has passed, if any. Threads that compute and poll for a cancel
/// could otherwise keep the keeper from running.
pub fn enforce_deadline(caller: &Caller) {
    if let Some(scope) = ties::find(caller.thread()).and_then(Scope::of) {
        scope.first_due().stop_if_due();
    }
}

impl Scope {
    fn first_due(&self) -> &Self {
        self.deadline.earlier.unwrap_or(self)
    }

    fn stop_if_due(&self) {
        if self.deadline.at != NEVER && !self.is_stopped() && self.scheduler.now() >= self.deadline.at {
            self.stop(Errno::TIMEDOUT);
        }
    }

    pub(super) fn start_keeper(&self, caller: &Caller) -> Result {
        self.stop_if_due();
        if self.deadline.at == NEVER || self.is_stopped() {
            return Ok(());
        }
        // SAFETY: the scope is not freed before the keeper has let go.
        let mut launch = unsafe { Launch::new(keep, erase(Some(self)).cast()) };
        launch.detached = true;
        self.scheduler.spawn(caller.carrier(), launch, |keeper, _| self.deadline.keeper.set(Some(keeper)))
    }

    /// # Safety
    /// The caller is the owner, and nobody but the keeper uses the scope again.
    pub(super) unsafe fn free(scope: *const Self) {
        // SAFETY: the caller's promise. The scope came from a box in `open`.
        unsafe {
            match (*scope).deadline.keeper.get() {
                None => drop(Box::from_raw(scope.cast_mut())),
                Some(keeper) => {
                    let _ = wait::cancel(keeper);
                    let_go(scope);
                }
            }
        }
    }
}

/// # Safety
/// The owner and the keeper each call it once, as their last use of the scope.
unsafe fn let_go(scope: *const Scope) {
    // SAFETY: the caller's promise. AcqRel pairs with the other's swap.
    unsafe {
        if (*scope).deadline.one_has_let_go.swap(true, AcqRel) {
            drop(Box::from_raw(scope.cast_mut()));
        }
    }
}

unsafe extern "C" fn keep(scope: *mut c_void) -> *mut c_void {
    // SAFETY: see `start_keeper`.
    let scope = unsafe { &*scope.cast::<Scope>() };
    let mut caller = Caller::current();
    let mut limit = caller.limit(Timeout::FOREVER);
    limit.deadline = scope.deadline.at;
    caller.arm(Reason::ScopeDeadline, limit);
    // If the runtime's end has cancelled the keeper, children elsewhere must not be left without a deadline.
    scope.stop(if caller.park(limit) == Outcome::TIMED_OUT { Errno::TIMEDOUT } else { Errno::CANCELED });
    // SAFETY: this is the keeper's last use.
    unsafe { let_go(scope) };
    ptr::null_mut()
}
