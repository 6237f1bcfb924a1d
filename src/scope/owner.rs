//! What only a scope's owner does: open it, join it and close it.

use super::{Policy, Scope, State, deadline::Deadline, erase, ties};
use crate::base::{BiasedLock, Generation, try_box, try_copy};
use crate::scheduler::Scheduler;
use crate::sys::atomic::{AtomicBool, Relaxed, SeqCst};
use crate::sys::{Errno, Result};
use crate::thread::{Reason, Ties};
use crate::wait::{Caller, Limit, Timeout};
use std::{cell::Cell, ffi::c_int, ptr};

pub struct Config<'a> {
    pub policy: Policy,
    pub limit: usize,
    pub deadline: i64,
    pub name: &'a [u8],
}

impl Scope {
    /// The result is valid until [`Self::close`] succeeds, or the caller ends.
    pub fn open(caller: &Caller, scheduler: &'static Scheduler, config: &Config) -> Result<&'static Self> {
        let owner = caller.thread();
        let ties = ties::make(owner)?;
        let (parent, shielded) = (Self::of(ties), owner.is_shielded());
        let name = try_copy(config.name)?;
        let deadline = scheduler.adopt_deadline(caller.carrier(), config.deadline);
        let scope = try_box(Self {
            state: BiasedLock::new(State::new(config.policy, config.limit)),
            is_stopped: AtomicBool::new(false),
            scheduler,
            owner,
            parent,
            shielded,
            bindings: ties.bindings.get(),
            name,
            deadline: Deadline::new(deadline, parent.filter(|_| !shielded)),
            older: Cell::new(Self::at(&ties.newest_open_scope)),
            newer: Cell::new(None),
            generation: Generation::current(),
        })?;
        scope.start_keeper(caller)?;
        let scope: &'static Self = Box::leak(scope);
        owner.lock_extras(|| {
            scope.older.get().inspect(|older| older.newer.set(Some(scope)));
            ties.newest_open_scope.store(erase(Some(scope)), SeqCst);
        });
        if caller.check_cancel().is_err() {
            scope.stop(Errno::CANCELED);
        }
        Ok(scope)
    }

    /// Fails in the child of a `fork`, where the scope's threads do not exist.
    #[inline]
    pub fn check_usable(&self) -> Result {
        self.generation.check()
    }

    /// Waits until no child is left, refuses further ones, and returns the result.
    pub fn join(&self, caller: &mut Caller, timeout: Timeout) -> Result<c_int> {
        if !ptr::eq(self.owner, caller.thread()) {
            return Err(Errno::PERM);
        }
        let limit = Limit::uncancellable(timeout.deadline());
        let mut oldest = None;
        let result = self.state.with(caller.token(), |state| {
            if !state.is_idle() && !timeout.is_zero() {
                caller.arm(Reason::ScopeJoin, limit);
                state.joiner = Some(self.owner);
                oldest = state.oldest_unstarted();
                return None;
            }
            Some(state.conclude())
        });
        result.unwrap_or_else(|| {
            if let Some(child) = oldest {
                caller.promote(child);
            }
            caller.park(limit);
            self.state.with(caller.token(), State::conclude)
        })
    }

    /// [`Self::join`], and free it.
    ///
    /// # Safety
    /// Nobody uses the scope after a success.
    pub unsafe fn close(scope: *const Self, caller: &mut Caller) -> Result<c_int> {
        // SAFETY: the caller's promise.
        unsafe {
            let result = (*scope).join(caller, Timeout::FOREVER)?;
            (*scope).unlink();
            Self::free(scope);
            Ok(result)
        }
    }

    fn unlink(&self) {
        let ties = ties::find(self.owner).expect("an owner has ties");
        let (older, newer) = (self.older.get(), self.newer.get());
        self.owner.lock_extras(|| {
            older.inspect(|older| older.newer.set(newer));
            match newer {
                Some(newer) => newer.older.set(older),
                None => ties.newest_open_scope.store(erase(older), Relaxed),
            }
        });
    }
}

impl State {
    fn conclude(&mut self) -> Result<c_int> {
        self.joiner = None;
        if !self.is_idle() {
            return Err(Errno::TIMEDOUT);
        }
        self.joined = true;
        Ok(self.result())
    }
}

/// Cancels and closes the scopes that the calling thread would leave open.
pub(super) fn close_abandoned(ties: &Ties) {
    let newest = || Scope::at(&ties.newest_open_scope).filter(|scope| scope.check_usable().is_ok());
    std::iter::successors(newest(), |scope| scope.older.get().filter(|scope| scope.check_usable().is_ok()))
        .for_each(|scope| scope.stop(Errno::CANCELED));
    while let Some(scope) = newest() {
        // SAFETY: a scope is not valid after its owner has ended.
        let _ = unsafe { Scope::close(scope, &mut Caller::current()) };
    }
}
