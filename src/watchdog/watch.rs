//! Telling, from outside, whether a carrier is blocked or busy.

use crate::scheduler::{Carrier, roster::Duty};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Blocked,
    Busy,
}

/// What is known of one carrier.
#[derive(Clone, Default)]
pub struct Watch {
    pub switches: u64,
    /// Set if it has not switched since the last look.
    pub kind: Option<Kind>,
    /// How long its thread has blocked or computed. Time spent waiting for a CPU is not the thread's fault.
    pub duration: i64,
    pub reported: bool,
    /// The time and its CPU time at the last look, if it was running the program's code then.
    sample: Option<(i64, i64)>,
}

impl Watch {
    /// Does not count the time until `now` as time spent blocked.
    pub fn skip_to(&mut self, now: i64) {
        self.sample = self.sample.map(|(_, computed)| (now, computed));
    }

    /// Returns whether the carrier has switched since the last look.
    pub fn observe(&mut self, carrier: &Carrier, duty: Duty, now: i64) -> bool {
        let switches = carrier.switches();
        let moved = switches != self.switches;
        let is_occupied = matches!(duty, Duty::Awake | Duty::Excused) && carrier.is_occupied();
        let os_thread = is_occupied.then(|| carrier.os_thread()).flatten();
        let sample = os_thread.and_then(|os_thread| Some((now, os_thread.cpu_time()?)));
        let absent = is_occupied && carrier.absence().is_some();
        let (false, Some(os_thread), Some(before), Some(after)) = (moved, os_thread, self.sample, sample)
        else {
            *self = Self { switches, sample, kind: absent.then_some(Kind::Blocked), ..Self::default() };
            return moved;
        };
        let (elapsed, computed) = (after.0 - before.0, after.1 - before.1);
        let was_blocked = self.kind == Some(Kind::Blocked);
        let blocked = absent
            || was_blocked && computed == 0
            || computed < elapsed / 2 && !os_thread.is_runnable().unwrap_or(computed > 0);
        // The kernel's answer takes a while, and may be about a carrier that has since run out of work.
        if carrier.switches() != switches {
            *self = Self { switches, ..Self::default() };
            return true;
        }
        self.kind = Some(if blocked { Kind::Blocked } else { Kind::Busy });
        if carrier.absence() != Some(crate::scheduler::Absence::Announced) {
            self.duration += if blocked && was_blocked { elapsed } else { computed };
        }
        self.sample = sample;
        false
    }
}
