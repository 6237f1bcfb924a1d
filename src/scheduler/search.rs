//! A carrier with an empty queue: when it steals, how long it spins, and how it sleeps.
//!
//! Moving a thread to another core costs about a microsecond of cache misses, and threads that talk to each
//! other go on paying. So a thief first watches its victim. If that works in long steps, stealing always pays.
//! If it is *brisk*, a steal is a *raid*, which has paid if both carriers stay busy for a while. After one that
//! has not, both leave brisk carriers alone for a time, and nap.

use super::{Carrier, roster::Order};
use crate::sys::atomic::{AtomicI64, Relaxed};
use crate::sys::clock::{self, MICROSECOND, MILLISECOND, NEVER, SECOND};
use crate::thread::Thread;
use std::cell::Cell;

/// A carrier is brisk if it takes this many steps while it is watched.
const BRISK_STEPS: u64 = 4;
const WATCH_FOR: i64 = 1500;
const RAID_PAYS_AFTER: i64 = 100 * MICROSECOND;
const SHORTEST_NAP: i64 = 50 * MICROSECOND;
const LONGEST_NAP: i64 = MILLISECOND;
/// About twice what a sleep and a wake-up cost. The spin shrinks while it is in vain.
const LONGEST_SPIN: i64 = 50 * MICROSECOND;
const SHORTEST_SPIN: i64 = 2 * MICROSECOND;
const FLUSH_AFTER: i64 = SECOND;
const RETIRE_AFTER: i64 = 10 * SECOND;

#[derive(Default)]
pub struct Habits {
    spin: Cell<i64>,
    no_raid_before: Cell<i64>,
    /// When it last took part in a raid, or 0 once that has been judged. A thief sets its victim's.
    raided_at: AtomicI64,
    nap: AtomicI64,
}

impl Habits {
    fn back_off(&self, now: i64) {
        let nap = (2 * self.nap.load(Relaxed)).clamp(SHORTEST_NAP, LONGEST_NAP);
        self.nap.store(nap, Relaxed);
        self.no_raid_before.set(now + nap);
    }

    fn judge_raid(&self, now: i64) {
        match self.raided_at.load(Relaxed) {
            0 => return,
            at if now - at < RAID_PAYS_AFTER => self.back_off(now),
            _ => self.nap.store(self.nap.load(Relaxed) / 4, Relaxed),
        }
        self.raided_at.store(0, Relaxed);
    }
}

enum Look {
    Found(&'static Thread),
    /// There is work, but it is better left where it is for now.
    Declined,
    Nothing,
}

impl Carrier {
    /// Returns `None` when the carrier is to stop.
    #[inline(never)]
    pub(super) fn search(&self) -> Option<&'static Thread> {
        let roster = &self.scheduler.roster;
        let mut now = clock::now();
        self.habits.judge_raid(now);
        roster.begin_search();
        let mut idle_since = now;
        loop {
            let crowded = 2 * roster.searchers() > self.scheduler.width() + 1;
            let spin = self.scheduler.outfit.spin.unwrap_or(if crowded { 0 } else { self.habits.spin.get() });
            let spin_end = if roster.is_surplus(self.index) { now } else { now + spin };
            let declined = loop {
                match self.look(now) {
                    Look::Found(thread) => {
                        if roster.end_search() {
                            self.scheduler.call_for_help();
                        }
                        return Some(thread);
                    }
                    Look::Declined => break true,
                    Look::Nothing if now >= spin_end => break false,
                    Look::Nothing => (0..4).for_each(|_| std::hint::spin_loop()),
                }
                now = clock::now();
            };
            now = self.sleep(declined, &mut idle_since, now)?;
        }
    }

    fn look(&self, now: i64) -> Look {
        let mut result = Look::Nothing;
        if !self.scheduler.roster.is_surplus(self.index) {
            self.gather(now);
            if let Some(thread) = self.take_ranked(false) {
                return Look::Found(thread);
            }
            if self.queue.len() == 0 {
                self.poll(now);
            }
            let carriers = self.scheduler.carriers();
            for victim in carriers.clone().skip(self.index + 1).chain(carriers.take(self.index)) {
                if self.queue.len() > 0 {
                    break;
                }
                if victim.queue.movable() > 0 && !self.consider(victim, now) {
                    result = Look::Declined;
                }
            }
        }
        let own = (self.queue.len() > 0).then(|| self.queue.pop(self.token())).flatten();
        own.or_else(|| self.take_ranked(true)).map_or(result, Look::Found)
    }

    /// Tries to steal, or returns false if it chose not to.
    fn consider(&self, victim: &Self, now: i64) -> bool {
        let counters = &victim.counters;
        let steps = || victim.switches() + counters.spawned.load(Relaxed) + counters.operations.load(Relaxed);
        let (switches_before, steps_before) = (victim.switches(), steps());
        if !victim.is_stalled() {
            clock::spin_within(WATCH_FOR, || false);
        }
        let has_switched = victim.switches() != switches_before;
        let movable = victim.queue.movable();
        if steps() - steps_before < BRISK_STEPS {
            if movable > 0 {
                self.steal_from(victim, movable.div_ceil(2), !has_switched);
            }
            return true;
        }
        if now < self.habits.no_raid_before.get() {
            return false;
        }
        // A lone thread on a carrier that switches briskly is about to run.
        if movable <= usize::from(has_switched)
            || !self.steal_from(victim, movable.div_ceil(2), !has_switched)
        {
            self.habits.back_off(now);
            return false;
        }
        let now = clock::now();
        victim.habits.nap.store(self.habits.nap.load(Relaxed), Relaxed);
        [self, victim].iter().for_each(|carrier| carrier.habits.raided_at.store(now, Relaxed));
        true
    }

    /// Returns the time at which it is searching again, or `None` if it is to stop.
    fn sleep(&self, mut nap: bool, idle_since: &mut i64, now: i64) -> Option<i64> {
        let roster = &self.scheduler.roster;
        if now >= *idle_since + FLUSH_AFTER {
            self.flush_caches();
        }
        match roster.lie_down(self.index, &mut nap, || self.queue.len() > 0) {
            Order::Stop => return None,
            Order::Search => return Some(clock::now()),
            Order::Sleep => self.scheduler.call_for_help(),
        }
        let when = |condition: bool, time: i64| if condition { time } else { NEVER };
        let retire_at = when(self.is_spare() && self.residents.get() == 0, *idle_since + RETIRE_AFTER);
        let deadline = retire_at
            .min(when(!self.is_spare(), self.timers.next()))
            .min(when(nap, self.habits.no_raid_before.get()))
            .min(when(!self.stacks.is_empty(), *idle_since + FLUSH_AFTER));
        let (called, ready) = self.doze(deadline);
        let woken_at = clock::now();
        let spin = if called && woken_at - now < 2 * LONGEST_SPIN {
            LONGEST_SPIN
        } else {
            self.habits.spin.get() / 2
        };
        self.habits.spin.set(spin.max(SHORTEST_SPIN));
        if woken_at >= retire_at {
            *idle_since = woken_at;
        }
        if !roster.rise(self.index, woken_at >= retire_at && ready.is_empty()) {
            self.scheduler.seek_listener();
            return None;
        }
        self.admit(ready);
        Some(woken_at)
    }
}
