//! When threads should move between carriers, and when they should not.
//!
//! Moving a thread to another core costs about a microsecond of cache misses, and threads that talk to each
//! other go on paying. So a thief first watches its victim. If that works in long steps, stealing always pays.
//! If it is *brisk*, a steal is a *raid*, which has paid if both carriers stay busy for a while. After one that
//! has not, both leave brisk carriers alone for a time.
//!
//! Two carriers can also be busy with nothing but passing a lock's cache line back and forth. One of them then
//! *retreats*: it gives its threads to the other, and counts that as a raid that has not paid.

use super::{Carrier, queue::MOST_MOVED};
use crate::sys::atomic::{AtomicI64, Relaxed, bump};
use crate::sys::clock::{self, MICROSECOND, MILLISECOND};
use std::cell::Cell;

/// A carrier is brisk if its steps take at most this many nanoseconds.
const BRISK_STEP: i64 = 375;
const WATCH_FOR: i64 = 1500;
/// Longer than a system call, which can make a brisk carrier look slow.
const WATCH_AGAIN_FOR: i64 = 30 * MICROSECOND;
const RAID_PAYS_AFTER: i64 = 100 * MICROSECOND;
const SHORTEST_TRUCE: i64 = 50 * MICROSECOND;
const LONGEST_TRUCE: i64 = 8 * MILLISECOND;
/// A carrier that loses one part in this many of its time to another's locks costs more than its core adds.
const TANGLED_SHARE: i64 = 4;
const LEAST_LOSS: i64 = 6 * MICROSECOND;

#[derive(Default)]
pub struct Raids {
    none_before: Cell<i64>,
    /// When it last took part in one, or 0 once that has been judged. A thief sets its victim's.
    last: AtomicI64,
    truce: AtomicI64,
}

impl Raids {
    pub fn truce_ends(&self) -> i64 {
        self.none_before.get()
    }

    fn back_off(&self, now: i64, factor: i64) {
        let truce = (factor * self.truce.load(Relaxed)).clamp(SHORTEST_TRUCE, LONGEST_TRUCE);
        self.truce.store(truce, Relaxed);
        self.none_before.set(now + truce);
        self.last.store(0, Relaxed);
    }

    /// For a carrier that has just run out of work.
    pub fn judge(&self, now: i64) {
        match self.last.load(Relaxed) {
            0 => {}
            at if now - at < RAID_PAYS_AFTER => self.back_off(now, 2),
            at => {
                self.truce.store((self.truce.load(Relaxed) - 2 * (now - at)).max(0) / 2, Relaxed);
                self.last.store(0, Relaxed);
            }
        }
    }
}

impl Carrier {
    /// Tries to steal for an empty queue, or returns false if it chose not to.
    pub(super) fn consider(&self, victim: &Self, now: i64) -> bool {
        let counters = &victim.counters;
        let steps = || victim.switches() + counters.spawned.load(Relaxed) + counters.operations.load(Relaxed);
        let switches_before = victim.switches();
        let is_brisk_for = |span: i64| {
            let before = steps();
            clock::spin_within(span, || false);
            (steps() - before) as i64 * BRISK_STEP >= span
        };
        let in_truce = now < self.raids.truce_ends();
        let is_brisk =
            !victim.is_stalled() && (is_brisk_for(WATCH_FOR) || in_truce && is_brisk_for(WATCH_AGAIN_FOR));
        let has_switched = victim.switches() != switches_before;
        let movable = victim.queue.movable();
        if !is_brisk {
            if movable > 0 {
                self.steal_from(victim, movable.div_ceil(2), !has_switched);
            }
            return true;
        }
        if in_truce {
            return false;
        }
        // A lone thread on a carrier that switches briskly is about to run.
        if movable <= usize::from(has_switched)
            || !self.steal_from(victim, movable.div_ceil(2), !has_switched)
        {
            self.raids.back_off(now, 2);
            return false;
        }
        let now = clock::now();
        victim.raids.truce.store(self.raids.truce.load(Relaxed), Relaxed);
        [self, victim].iter().for_each(|carrier| carrier.raids.last.store(now, Relaxed));
        true
    }

    /// Takes threads that would wait much longer where they are. An empty queue is left to the search.
    pub(super) fn balance(&self) {
        let own = self.queue.len();
        if own == 0 {
            return;
        }
        for other in self.scheduler.carriers().filter(|other| other.index != self.index) {
            match other.queue.movable() {
                0 => {}
                movable if other.is_stalled() => drop(self.steal_from(other, movable, true)),
                movable if movable > 2 * own + 2 => {
                    self.steal_from(other, (movable - own) / 2, false);
                    return;
                }
                _ => {}
            }
        }
    }

    fn steal_from(&self, victim: &Self, count: usize, even_next: bool) -> bool {
        let stolen = victim.queue.steal(None, Some(&self.queue), count, even_next);
        let count = stolen.len();
        bump(&self.counters.steals, count as u64);
        self.adopt(stolen);
        count > 0
    }

    /// Whether the running thread should yield, so that [`Self::untangle`] gets to look. Two threads that stream through
    /// a channel from two carriers may otherwise never switch.
    #[inline(always)]
    pub fn suspects_a_tangle(&self) -> bool {
        let suspects = i64::from(self.anchor.token().losses().nanos) >= 3 * LEAST_LOSS;
        if suspects {
            self.summon();
        }
        suspects
    }

    /// Retreats if the last `elapsed` nanoseconds went largely on taking locks over from another carrier.
    pub(super) fn untangle(&self, now: i64, elapsed: i64) {
        let losses = self.anchor.token().take_losses();
        if i64::from(losses.nanos) < LEAST_LOSS.max(elapsed / TANGLED_SHARE) {
            return;
        }
        let Some(rival) =
            self.scheduler.carriers().find(|other| losses.are_to(other.anchor.token()) && !other.is_spare())
        else {
            return;
        };
        let mut threads = self.queue.steal(self.token(), None, MOST_MOVED, false);
        threads.append(self.queue.steal(self.token(), None, 0, true));
        self.scheduler.roster.hand_to(rival.index, || rival.queue.append(None, threads));
        self.raids.back_off(now, 4);
    }
}
