//! Telling, from outside, whether a carrier is blocked or busy.

use super::pin::Meter;
use crate::scheduler::{Absence, Carrier, roster::Duty};
use crate::sys::os_thread::OsThread;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Blocked,
    /// In one of weft's waits, where it cannot park.
    Waiting,
    Busy,
}

impl Kind {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Waiting => "waiting",
            Self::Busy => "busy",
        }
    }
}

/// What is known of one carrier.
#[derive(Clone, Default)]
pub struct Watch {
    pub switches: u64,
    /// Set if it has not switched since the last look, or has stepped aside.
    pub kind: Option<Kind>,
    /// How long its thread has blocked or computed. Time spent waiting for a CPU is not the thread's fault, and
    /// time in a blocking region is no pin.
    pub duration: i64,
    /// Set once the pin has been reported.
    pub meter: Option<Meter>,
    /// That of a pin which has ended, until its thread has left its stack behind.
    pub leaving: Option<Meter>,
    /// How many looks have found no system call to report.
    pub misses: u8,
    /// The time and its CPU time at the last look, if it was running the program's code then.
    sample: Option<(i64, i64)>,
}

impl Watch {
    /// Does not count the time until `now` as time spent blocked.
    pub fn skip_to(&mut self, now: i64) {
        self.sample = self.sample.map(|(_, computed)| (now, computed));
    }

    pub fn is_off_cpu(&self) -> bool {
        matches!(self.kind, Some(Kind::Blocked | Kind::Waiting))
    }

    /// Returns whether the carrier has switched since the last look. If `hasty`, one look is enough to find it
    /// blocked.
    pub fn observe(&mut self, carrier: &Carrier, duty: Duty, now: i64, hasty: bool) -> bool {
        let switches = carrier.switches();
        let moved = switches != self.switches;
        let is_occupied = matches!(duty, Duty::Awake | Duty::Excused) && carrier.is_occupied();
        let os_thread = is_occupied.then(|| carrier.os_thread()).flatten();
        let sample = os_thread.and_then(|os_thread| Some((now, os_thread.cpu_time()?)));
        let absence = carrier.absence().filter(|_| is_occupied);
        let told =
            absence.map(|absence| if absence == Absence::Waiting { Kind::Waiting } else { Kind::Blocked });
        let (false, Some(os_thread), Some(before), Some(after)) = (moved, os_thread, self.sample, sample)
        else {
            let is_blocked = || os_thread.and_then(OsThread::is_runnable) == Some(false);
            let kind = told.or_else(|| (hasty && is_blocked()).then_some(Kind::Blocked));
            *self = Self {
                switches,
                sample,
                kind: kind.filter(|_| carrier.switches() == switches),
                ..Self::default()
            };
            return moved;
        };
        let (elapsed, computed) = (after.0 - before.0, after.1 - before.1);
        let was_off_cpu = self.is_off_cpu();
        let has_not_run = was_off_cpu && computed == 0;
        let is_blocked = || {
            has_not_run && (self.misses == 0 || self.meter.is_some())
                || computed < elapsed / 2 && !os_thread.is_runnable().unwrap_or(computed > 0)
        };
        self.kind = told.or_else(|| Some(if is_blocked() { Kind::Blocked } else { Kind::Busy }));
        // The kernel's answer takes a while, and may be about a carrier that has since run out of work.
        if carrier.switches() != switches {
            *self = Self { switches, ..Self::default() };
            return true;
        }
        // It was woken at some time since, and has waited for a CPU from then on.
        if has_not_run && !self.is_off_cpu() && self.meter.is_none() {
            (self.duration, self.misses) = (0, 0);
        }
        if absence != Some(Absence::Announced) {
            self.duration += if self.is_off_cpu() && was_off_cpu { elapsed } else { computed };
        }
        self.sample = sample;
        false
    }
}
