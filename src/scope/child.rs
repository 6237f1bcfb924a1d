//! A child's way through its scope: admitted, listed, run, judged and gone.

use super::{Scope, State, erase, stop::Sweep, ties};
use crate::base::try_box;
use crate::scheduler::{Launch, Scheduler};
use crate::sys::{Errno, Result};
use crate::thread::{Extras, Handle, Outcome, Reason, Task, Thread, Ties};
use crate::wait::{self, Caller, Timeout};
use std::ffi::{c_int, c_void};
use std::{iter, ptr, sync::atomic::Ordering::Relaxed};

/// What [`Scope::fork`] takes, once the caller has added its options.
///
/// # Safety
/// The task that is forked with it may be called with `argument`, once, on any OS thread.
#[inline(always)]
pub unsafe fn launch(argument: *mut c_void) -> Launch {
    // SAFETY: the caller's promise.
    let mut launch = unsafe { Launch::new(run, argument) };
    launch.detached = true;
    launch
}

impl Scope {
    /// Starts a child, after waiting for room if there is a limit. `announce` is as for [`Scheduler::spawn`].
    #[inline(always)]
    pub fn fork(
        &self,
        scheduler: &Scheduler,
        task: Task,
        mut launch: Launch,
        timeout: Timeout,
        announce: impl FnOnce(Handle, &mut Extras),
    ) -> Result {
        let mut caller = Caller::current();
        caller.check_cancel()?;
        let extras = launch.extras.take().map_or_else(|| try_box(Extras::default()), Ok)?;
        // SAFETY: the ties stay on the heap until they have left the scope's lists.
        let ties = unsafe { &*ptr::from_ref(&launch.extras.insert(extras).ties) };
        ties.task.set(Some(task));
        ties.bindings.set(self.bindings);
        ties.parent_scope.store(erase(Some(self)), Relaxed);
        self.admit(&mut caller, ties, timeout)?;
        let spawned = scheduler.spawn(caller.carrier(), launch, |handle, extras| {
            announce(handle, extras.expect("a child has extras"));
            ties.thread.set(crate::thread::find(handle).ok());
            self.state.with(caller.token(), |state| state.children.push_back(ties));
        });
        spawned.inspect_err(|_| {
            if let Some(thread) = self.state.with(caller.token(), State::vacate) {
                caller.wake(thread);
            }
        })
    }

    /// Takes one of the scope's places, which keeps it from being closed.
    #[inline]
    fn admit(&self, caller: &mut Caller, ties: &'static Ties, timeout: Timeout) -> Result {
        let mut limit = None;
        self.state.with(caller.token(), |state| {
            // Outsiders could keep a join waiting for ever.
            if state.joined || state.joiner.is_some() && !self.is_above(caller.thread()) {
                return Err(Errno::SHUTDOWN);
            }
            if state.live < state.limit {
                state.live += 1;
            } else if timeout.is_zero() {
                return Err(Errno::TIMEDOUT);
            } else {
                caller.arm(Reason::ScopeRoom, *limit.insert(caller.limit(timeout)));
                ties.thread.set(Some(caller.thread()));
                state.queued.push_back(ties);
                state.forkers += 1;
            }
            Ok(())
        })?;
        limit.map_or(Ok(()), |limit| self.await_room(caller, ties, limit))
    }

    #[cold]
    fn await_room(&self, caller: &mut Caller, ties: &Ties, limit: wait::Limit) -> Result {
        let outcome = caller.park(limit);
        let joiner = self.state.with(caller.token(), |state| {
            if ties.thread.get().is_some() {
                state.queued.remove(ties);
            }
            state.forkers -= 1;
            state.claim_joiner()
        });
        if let Some(joiner) = joiner {
            caller.wake(joiner);
        }
        match outcome {
            Outcome::TIMED_OUT => Err(Errno::TIMEDOUT),
            Outcome::CANCELLED => Err(Errno::CANCELED),
            _ => Ok(()),
        }
    }

    fn is_above(&self, own: &'static Thread) -> bool {
        iter::successors(ties::find(own).and_then(Self::of), |scope| scope.parent)
            .any(|scope| ptr::eq(scope, self))
    }

    /// Runs `then` under the lock, after taking in what a child returned.
    #[inline(always)]
    fn report<R>(&self, caller: &Caller, code: Option<c_int>, then: impl FnOnce(&mut State) -> R) -> R {
        let mut sweep = None;
        let result = self.state.with(caller.token(), |state| {
            if let Some(code) = code.filter(|&code| state.judge(code)) {
                sweep.insert(Sweep::default()).stop(self, state, code);
            }
            then(state)
        });
        if let Some(sweep) = sweep {
            sweep.finish();
        }
        result
    }
}

impl State {
    /// Gives up a place, to the first fork that waits for one. Returns the thread that the caller must wake.
    #[inline]
    fn vacate(&mut self) -> Option<&'static Thread> {
        while let Some(ties) = self.queued.pop_front() {
            if let Some(forker) = ties.thread.take().filter(|forker| forker.claim(Outcome::WOKEN)) {
                return Some(forker);
            }
        }
        self.live -= 1;
        self.claim_joiner()
    }

    #[inline]
    fn claim_joiner(&mut self) -> Option<&'static Thread> {
        if !self.is_idle() {
            return None;
        }
        let joiner = self.joiner.take().filter(|joiner| joiner.claim(Outcome::WOKEN))?;
        self.joined = true;
        Some(joiner)
    }

    /// A joiner has its children run in turn, so that a tree of scopes is walked depth first and needs few stacks.
    #[inline]
    pub(super) fn oldest_unstarted(&self) -> Option<&'static Thread> {
        self.joiner.and(self.children.front())?.thread.get().filter(|child| child.is_fresh())
    }
}

unsafe extern "C" fn run(argument: *mut c_void) -> *mut c_void {
    let own = Caller::current().thread();
    let ties = ties::find(own).expect("a child has ties");
    let (scope, task) = Scope::of(ties).zip(ties.task.get()).expect("a fork sets these");
    if scope.is_stopped() {
        let _ = own.transition_to_cancelled(own.handle());
    }
    // SAFETY: the promise made to `launch`.
    let mut code = Some(unsafe { task(argument) });
    if ties.hooks.get().is_some() {
        // Its clean-up may wait for the siblings that its result cancels.
        scope.report(&Caller::current(), code.take(), |_| ());
        ties::undo(own);
    }
    own.lock_extras(|| ties.parent_scope.store(ptr::null_mut(), Relaxed));
    let caller = Caller::current();
    let (woken, next) = scope.report(&caller, code, |state| {
        state.children.remove(ties);
        (state.vacate(), state.oldest_unstarted())
    });
    match (woken, next) {
        (Some(thread), _) => caller.wake_as_successor(thread),
        (None, Some(sibling)) => caller.promote(sibling),
        (None, None) => {}
    }
    ptr::null_mut()
}
