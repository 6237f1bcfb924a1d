//! A carrier with an empty queue: where it looks, how long it spins, and how it sleeps.

use super::{Carrier, inflow::FLOOD_NAP, roster::Order};
use crate::sys::clock::{self, MICROSECOND, MILLISECOND, NEVER, SECOND};
use crate::thread::Thread;

/// A carrier that has left work to a brisk one looks again within this time, in case that has changed.
const LONGEST_NAP: i64 = MILLISECOND;
/// About twice what a sleep and a wake-up cost. The spin shrinks while it is in vain.
const LONGEST_SPIN: i64 = 50 * MICROSECOND;
const SHORTEST_SPIN: i64 = 2 * MICROSECOND;
const FLUSH_AFTER: i64 = SECOND;
const RETIRE_AFTER: i64 = 10 * SECOND;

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
        self.raids.judge(now);
        roster.begin_search();
        let mut idle_since = now;
        if self.sees_a_flood(now) && roster.sit_out(self.index, || self.queue.len() > 0) {
            now = self.rest(now + FLOOD_NAP, &mut idle_since, now)?;
        }
        loop {
            let crowded = 2 * roster.searchers() > self.scheduler.width() + 1;
            let spin = self.scheduler.outfit.spin.unwrap_or(if crowded { 0 } else { self.spin.get() });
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

    /// Returns the time at which it is searching again, or `None` if it is to stop.
    fn sleep(&self, mut nap: bool, idle_since: &mut i64, now: i64) -> Option<i64> {
        let roster = &self.scheduler.roster;
        if now >= *idle_since + FLUSH_AFTER {
            self.flush_caches();
        }
        match roster.lie_down(self.index, &mut nap, || self.queue.len() > 0) {
            Order::Stop => return None,
            Order::Search => return Some(clock::now()),
            Order::Sleep => {}
        }
        self.rest(if nap { self.raids.truce_ends().min(now + LONGEST_NAP) } else { NEVER }, idle_since, now)
    }

    /// The rest of [`Self::sleep`], for a carrier that has lain down.
    fn rest(&self, nap_ends: i64, idle_since: &mut i64, now: i64) -> Option<i64> {
        let roster = &self.scheduler.roster;
        self.scheduler.call_for_help();
        let when = |condition: bool, time: i64| if condition { time } else { NEVER };
        let retire_at = when(self.is_spare() && self.residents.get() == 0, *idle_since + RETIRE_AFTER);
        let deadline = retire_at
            .min(when(!self.is_spare(), self.timers.next()))
            .min(nap_ends)
            .min(when(!self.stacks.is_empty(), *idle_since + FLUSH_AFTER));
        let (called, ready) = self.doze(deadline);
        let woken_at = clock::now();
        let spin =
            if called && woken_at - now < 2 * LONGEST_SPIN { LONGEST_SPIN } else { self.spin.get() / 2 };
        self.spin.set(spin.max(SHORTEST_SPIN));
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
