//! Scopes, thread-locals and scoped values: what has to end before a thread does.
//!
//! Threads and scopes form a tree. A scope has one *owner*, the thread that opened it, and its *children* may
//! open scopes in turn. Nothing in the tree ends before what is below it, so a thread can follow pointers upward
//! without a lock. Only a cancel goes downward, and it does so by handle ([`stop`]).
//!
//! A thread's part of all this is its [`Ties`], which it has only once it needs them.
//!
//! Locks are taken in this order: a thread's extras, then one scope's state.

mod bindings;
mod child;
mod deadline;
mod locals;
mod owner;
mod parallel;
mod stop;
mod ties;

pub use bindings::{bind, bound, unbind};
pub use child::launch;
pub use deadline::enforce_deadline;
pub use locals::{local, set_local};
pub use owner::Config;
pub use parallel::parallel_for;

use crate::base::{BiasedLock, Generation, List};
use crate::scheduler::Scheduler;
use crate::sys::atomic::{Acquire, AtomicBool, AtomicPtr, Relaxed};
use crate::sys::{Errno, sanitizer};
use crate::thread::{Binding, Extras, Handle, Thread, Ties};
use std::{cell::Cell, ffi::c_int};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    WaitAll,
    FailFast,
    FirstSuccess,
}

pub struct Scope {
    state: BiasedLock<State>,
    /// Says that `state.stopped` is set, without the lock.
    is_stopped: AtomicBool,
    /// Where children run unless told otherwise.
    scheduler: &'static Scheduler,
    owner: &'static Thread,
    /// The scope that the owner is a child of.
    parent: Option<&'static Scope>,
    /// It was opened inside a shield, so a cancel of the owner does not reach it.
    shielded: bool,
    bindings: Option<&'static Binding>,
    name: Vec<u8>,
    deadline: deadline::Deadline,
    /// Its neighbours among the owner's open scopes, which change under the lock of the owner's extras.
    older: Cell<Option<&'static Scope>>,
    newer: Cell<Option<&'static Scope>>,
    generation: Generation,
}

// SAFETY: the cells are guarded as their comments say, and bindings do not change.
unsafe impl Sync for Scope {}

struct State {
    policy: Policy,
    /// Children that have not left, and forks that have been admitted.
    live: usize,
    limit: usize,
    /// Oldest first.
    children: List<Ties, ()>,
    /// Forks that wait for `live` to fall below the limit, each as the ties of its future child.
    queued: List<Ties, ()>,
    /// Forks that have waited there, and have yet to come back for the lock.
    forkers: usize,
    /// The owner, while it waits in a join.
    joiner: Option<&'static Thread>,
    joined: bool,
    /// Why its children have been cancelled.
    stopped: Option<c_int>,
    result: Option<c_int>,
    /// Under [`Policy::FirstSuccess`], what the result will be if nothing better comes.
    fallback: c_int,
}

impl State {
    fn new(policy: Policy, limit: usize) -> Self {
        Self {
            policy,
            live: 0,
            limit,
            children: List::new(),
            queued: List::new(),
            forkers: 0,
            joiner: None,
            joined: false,
            stopped: None,
            result: None,
            fallback: 0,
        }
    }

    #[inline]
    fn is_idle(&self) -> bool {
        self.live == 0 && self.forkers == 0
    }

    /// Takes in what a child returned, and says whether that makes the others needless.
    #[inline]
    fn judge(&mut self, code: c_int) -> bool {
        let (result, decides) = match (self.stopped, self.policy, code < 0) {
            // A stop counts only if it reached a child, so a deadline cannot spoil work that was complete.
            (Some(reason), ..) => (reason, false),
            (None, Policy::WaitAll | Policy::FailFast, false) => return false,
            (None, Policy::WaitAll, true) => (code, false),
            (None, Policy::FailFast, true) | (None, Policy::FirstSuccess, false) => (code, true),
            (None, Policy::FirstSuccess, true) => {
                if self.fallback == 0 {
                    self.fallback = code;
                }
                return false;
            }
        };
        self.result.get_or_insert(result);
        decides
    }

    fn result(&self) -> c_int {
        let is_empty_race = self.policy == Policy::FirstSuccess && self.fallback == 0;
        self.result.unwrap_or(if is_empty_race { Errno::CHILD.code() } else { self.fallback })
    }
}

impl Scope {
    /// The scope that a thread is a child of. Call it on the thread itself, or in [`Thread::with_extras`].
    #[inline]
    pub fn of(ties: &Ties) -> Option<&Self> {
        Self::at(&ties.parent_scope)
    }

    #[inline]
    fn at(pointer: &AtomicPtr<()>) -> Option<&Self> {
        // SAFETY: a scope outlives the ties' pointers to it.
        unsafe { pointer.load(Relaxed).cast::<Self>().as_ref() }
    }

    /// Whether a parked thread has a scope open whose children run in another runtime than `scheduler`'s.
    pub fn any_outside(thread: &Thread, scheduler: &Scheduler) -> bool {
        let check = |extras: Option<&Extras>| {
            let newest = extras.and_then(|extras| Self::at(&extras.ties.newest_open_scope));
            std::iter::successors(newest, |scope| scope.older.get())
                .any(|scope| !std::ptr::eq(scope.scheduler, scheduler))
        };
        thread.with_extras(thread.handle(), check) == Some(true)
    }

    /// `None` for an OS thread.
    pub fn owner(&self) -> Option<Handle> {
        self.owner.live_handle()
    }

    pub fn name(&self) -> &[u8] {
        &self.name
    }

    pub fn scheduler(&self) -> &'static Scheduler {
        self.scheduler
    }

    /// Whether its children have been cancelled.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        // Acquire: pairs with the store in `Sweep::stop`.
        self.is_stopped.load(Acquire).then(|| sanitizer::acquire(&self.is_stopped)).is_some()
    }
}

#[inline]
fn erase(scope: Option<&Scope>) -> *mut () {
    scope.map_or(std::ptr::null_mut(), |scope| std::ptr::from_ref(scope).cast_mut().cast())
}
