//! Making sure that a running stack has its guard.
//!
//! Where the kernel has guard regions, a stack gets one at first use and keeps it. Elsewhere a guard is an
//! `mprotect`ed range, which uses two of the process's limited mappings. Only a running stack needs one, so a
//! bounded set of them moves between stacks, away from those that have not run for longest.

use super::stack::Stack;
use crate::base::{Alone, Global, Linked, Links, List};
use crate::sys::{clock, memory};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(super) const UNGUARDED: u8 = 0;
const PERMANENT: u8 = 1;
/// Guarded, and has not run since the search for a guard last passed it.
const STALE: u8 = 2;
const RECENT: u8 = 3;
const IN_USE: u8 = 4;

struct Movable;

impl Linked<Movable> for Stack {
    fn links(&self) -> &Links<Self> {
        &self.guard_links
    }
}

struct Guards {
    holders: List<Stack, Movable>,
    count: usize,
    /// Zero until it is first needed.
    limit: usize,
}

const NO_GUARDS: Guards = Guards { holders: List::new(), count: 0, limit: 0 };
static GUARDS: Global<Guards> = Global::new(NO_GUARDS);
/// The guards in the set, and those that the child of a `fork` has inherited and cannot move.
static IN_PROCESS: AtomicUsize = AtomicUsize::new(0);
/// Such a child may always have this many of its own.
const FEWEST: usize = 256;

impl Stack {
    /// Guards the stack until [`Self::release_guard`]. Returns false if the guard is permanent, in which case
    /// neither call is needed again.
    #[inline]
    pub fn hold_guard(&'static self) -> bool {
        self.guard_state.load(Relaxed) != PERMANENT && self.find_guard()
    }

    #[inline]
    pub fn release_guard(&self) {
        // Release: pairs with the Acquire in `Guards::take_one`.
        self.guard_state.store(RECENT, Release);
    }

    #[cold]
    fn find_guard(&'static self) -> bool {
        // SAFETY: the guard range is this stack's, and holds no data.
        if self.guard_state.load(Acquire) == UNGUARDED && unsafe { self.guard().install_guard() } {
            self.guard_state.store(PERMANENT, Relaxed);
            return false;
        }
        self.hold_movable_guard();
        true
    }

    /// [`Self::hold_guard`] for a stack whose user has been told that the guard moves, and goes on releasing it.
    #[cold]
    pub fn hold_movable_guard(&'static self) {
        let keep = |state| (state != UNGUARDED).then_some(IN_USE);
        if self.guard_state.try_update(Acquire, Relaxed, keep).is_err() {
            // With no mapping left and no guard to take, the only safe course is to wait for one.
            while !GUARDS.lock().give(self) {
                clock::pause(clock::MILLISECOND);
            }
        }
    }

    /// Takes the guard of an unused stack out of the set, before the stack is unmapped.
    pub(super) fn forget_guard(&self) {
        if !matches!(self.guard_state.load(Relaxed), UNGUARDED | PERMANENT) {
            let mut guards = GUARDS.lock();
            if self.guard_state.swap(UNGUARDED, Relaxed) != UNGUARDED {
                guards.remove(self);
            }
        }
    }
}

impl Guards {
    fn give(&mut self, stack: &'static Stack) -> bool {
        if self.limit == 0 {
            // Half of the mappings stay with the program.
            self.limit = (memory::mapping_limit() / 4).max(1);
        }
        if IN_PROCESS.load(Relaxed) >= self.limit && self.count >= FEWEST.min(self.limit) {
            self.take_one();
        }
        // SAFETY: the guard range is this stack's, and holds no data.
        while unsafe { stack.guard().set_accessible(false) }.is_err() {
            if !self.take_one() {
                return false;
            }
        }
        stack.guard_state.store(IN_USE, Relaxed);
        self.holders.push_back(stack);
        self.count += 1;
        IN_PROCESS.fetch_add(1, Relaxed);
        true
    }

    /// Removes the guard of one stack that is not running, if there is one.
    fn take_one(&mut self) -> bool {
        for _ in 0..2 * self.count {
            let Some(stack) = self.holders.front() else { break };
            if stack.guard_state.compare_exchange(STALE, UNGUARDED, Acquire, Relaxed).is_ok() {
                self.remove(stack);
                return true;
            }
            let _ = stack.guard_state.compare_exchange(RECENT, STALE, Relaxed, Relaxed);
            self.holders.pop_front();
            self.holders.push_back(stack);
        }
        false
    }

    fn remove(&mut self, stack: &Stack) {
        self.holders.remove(stack);
        self.count -= 1;
        IN_PROCESS.fetch_sub(1, Relaxed);
        // SAFETY: the range holds no data. Whoever runs the stack next waits for this lock, and guards it again.
        let _ = unsafe { stack.guard().set_accessible(true) };
    }
}

pub(super) fn reset_after_fork(alone: &Alone) {
    GUARDS.reset(NO_GUARDS, alone);
}
