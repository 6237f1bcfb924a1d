//! The pinning detector: one OS thread per runtime that watches the carriers, and rests while they sleep.
//!
//! It reads counters and asks the kernel, and never interrupts a carrier. It leaves all that could hold it up to
//! the [`report`]er.

mod host;
mod listeners;
mod pin;
mod report;
mod round;
mod sites;
mod watch;

pub use host::{excuse_host_pauses, identify_jobs_with, relieve_with};
pub use listeners::{Event, subscribe, unsubscribe};
pub use pin::Pin;
pub use report::{Trace, detach_reporter, summary};
pub use sites::Site;
pub use watch::Kind;

use crate::base::Alone;
use crate::scheduler::Scheduler;
use crate::sys::clock::MILLISECOND;
use crate::sys::{Errno, Result, sanitizer};
use round::Round;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

const USUAL_THRESHOLD: i64 = 20 * MILLISECOND;

/// 0 leaves the threshold to each watchdog.
static CHOSEN_THRESHOLD: AtomicI64 = AtomicI64::new(0);

pub fn set_threshold(nanos: i64) -> Result {
    (nanos >= 0).then(|| CHOSEN_THRESHOLD.store(nanos, Relaxed)).ok_or(Errno::INVAL)
}

pub struct Watchdog {
    trace: Trace,
    threshold: i64,
    pins: AtomicU64,
    shortages: AtomicU64,
    stopping: AtomicBool,
}

impl Watchdog {
    pub fn new(trace: Trace, threshold: Option<i64>) -> Self {
        Self {
            trace,
            threshold: threshold.unwrap_or(USUAL_THRESHOLD),
            pins: AtomicU64::new(0),
            shortages: AtomicU64::new(0),
            stopping: AtomicBool::new(false),
        }
    }

    pub fn pins(&self) -> u64 {
        self.pins.load(Relaxed)
    }

    /// How often the spares have run out.
    pub fn shortages(&self) -> u64 {
        self.shortages.load(Relaxed)
    }

    fn threshold(&self) -> i64 {
        Some(CHOSEN_THRESHOLD.load(Relaxed)).filter(|&chosen| chosen > 0).unwrap_or(self.threshold)
    }

    /// Makes its OS thread end.
    pub fn stop(&self, scheduler: &Scheduler) {
        self.stopping.store(true, Release);
        scheduler.watchdog_signal().raise();
    }

    /// Allocates all that it needs, and returns the body of its OS thread.
    pub fn prepare(&'static self, scheduler: &'static Scheduler) -> Result<impl FnOnce() + Send> {
        let round = Round::new(self, scheduler)?;
        Ok(move || sanitizer::unseen(|| round.run()))
    }
}

pub fn reset_after_fork(alone: &Alone) {
    listeners::reset_after_fork(alone);
    report::reset_after_fork(alone);
    sites::reset_after_fork(alone);
}
