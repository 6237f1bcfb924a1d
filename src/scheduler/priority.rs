//! Threads of high and low priority.
//!
//! Such a thread is *ranked*. When it is ready it waits in the roster, in a line for its priority that all carriers
//! share, so the carriers' own queues know nothing of priorities. A carrier looks at those lines whenever it is at
//! home, and while they are not empty it goes there as often as it must. A bound thread queues like any other.

use super::{Carrier, Scheduler};
use crate::sys::atomic::Relaxed;
use crate::thread::{Priority, Thread, flag};
use std::cell::Cell;

/// After this many turns of high priority in a row, a carrier gives one to its own queue.
const MOST_HIGH_TURNS: u32 = 8;
/// While a thread of low priority waits, a carrier gives one a turn after this many others.
const LOW_TURN_AFTER: u64 = 32;

#[derive(Default)]
pub struct Turns {
    high_in_a_row: Cell<u32>,
    /// In the carrier's switches.
    low_due: Cell<Option<u64>>,
}

impl Scheduler {
    /// Makes a ranked thread ready.
    pub(super) fn share_ranked(&self, thread: &'static Thread) {
        self.roster.share_ranked(thread, || self.carriers().for_each(Carrier::summon));
    }
}

impl Carrier {
    /// The ranked thread whose turn it is, if any. `is_idle` says that there is nothing else to run.
    #[inline(always)]
    pub(super) fn take_ranked(&self, is_idle: bool) -> Option<&'static Thread> {
        let roster = &self.scheduler.roster;
        if !roster.has_ranked() || roster.is_surplus(self.index) {
            self.turns.low_due.set(None);
            return None;
        }
        roster.take_ranked(|has_high, has_low| self.choose_rank(has_high, has_low, is_idle))
    }

    fn choose_rank(&self, has_high: bool, has_low: bool, is_idle: bool) -> Priority {
        let (Turns { high_in_a_row, low_due }, now) = (&self.turns, self.switches());
        low_due.set(has_low.then(|| low_due.get().unwrap_or(now + LOW_TURN_AFTER)));
        let choice = if low_due.get().is_some_and(|due| now >= due) || has_low && is_idle && !has_high {
            low_due.set(Some(now + 1 + LOW_TURN_AFTER));
            Priority::Low
        } else if has_high && (is_idle || high_in_a_row.get() < MOST_HIGH_TURNS) {
            high_in_a_row.set(high_in_a_row.get().saturating_add(1));
            Priority::High
        } else {
            high_in_a_row.set(0);
            Priority::Normal
        };
        if let Some(back_at) = if has_high { Some(now + 1) } else { low_due.get() } {
            self.due.store(self.due.load(Relaxed).min(back_at), Relaxed);
        }
        choice
    }

    /// [`Self::yield_now`] for a thread that may be ranked.
    #[cold]
    #[inline(never)]
    pub fn yield_by_rank(&'static self, thread: &'static Thread) -> &'static Self {
        let is_alone = self.queue.len() + self.scheduler.roster.shared_len() == 0;
        if is_alone || !thread.is_ranked() {
            return self.yield_now(thread);
        }
        self.scheduler.share_ranked(thread);
        self.suspend(thread)
    }
}

impl Thread {
    #[inline(always)]
    pub(super) fn is_ranked(&self) -> bool {
        self.flags() & (flag::RANKED | flag::BOUND) == flag::RANKED
    }
}
