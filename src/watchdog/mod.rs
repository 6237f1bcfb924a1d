//! The pinning detector: one OS thread per runtime that watches the carriers, and rests while they sleep.
//!
//! It reads counters and asks the kernel, and never interrupts a carrier.

mod host;
mod report;
mod watch;

pub use host::excuse_host_pauses;
pub use report::Trace;

use crate::context;
use crate::scheduler::{Scheduler, roster::Duty};
use crate::sys::clock::{self, MICROSECOND, MILLISECOND, NEVER};
use crate::sys::os_thread;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use watch::{Kind, Watch};

const TICK: i64 = MILLISECOND;
/// One blocked carrier is often followed by more, as each spare takes up the next thread of the same kind.
const QUICK_TICK: i64 = 50 * MICROSECOND;
/// For when every carrier that is awake is pinned already.
const SLOW_TICK: i64 = 10 * MILLISECOND;
const THRESHOLD: i64 = 20 * MILLISECOND;

pub struct Watchdog {
    trace: Trace,
    pins: AtomicU64,
    stopping: AtomicBool,
}

impl Watchdog {
    pub fn new(trace: Trace) -> Self {
        Self { trace, pins: AtomicU64::new(0), stopping: AtomicBool::new(false) }
    }

    pub fn pins(&self) -> u64 {
        self.pins.load(Relaxed)
    }

    /// Makes [`Self::run`] return.
    pub fn stop(&self, scheduler: &Scheduler) {
        self.stopping.store(true, Release);
        scheduler.watchdog_signal().raise();
    }

    /// Allocates all that it needs, and returns the body of its OS thread.
    pub fn prepare(&'static self, scheduler: &'static Scheduler) -> impl FnOnce() + Send {
        let limit = scheduler.carrier_limit();
        let (watches, duties) = (vec![Watch::default(); limit], vec![Duty::Vacant; limit]);
        move || Round { watchdog: self, scheduler, watches, duties, tick: TICK }.run()
    }
}

struct Round {
    watchdog: &'static Watchdog,
    scheduler: &'static Scheduler,
    watches: Vec<Watch>,
    duties: Vec<Duty>,
    tick: i64,
}

impl Round {
    fn run(mut self) {
        os_thread::block_signals();
        while !self.watchdog.stopping.load(Acquire) {
            let now = clock::now();
            let (moved, mut next) = self.inspect(now);
            // Resting costs a wake-up, so it waits for a whole tick in which nothing has run.
            // A carrier that has stepped aside since the look has timers that nobody else will fire.
            let roster = self.scheduler.roster();
            let seen = self.watches.iter().filter(|watch| watch.kind.is_some()).count();
            if moved || !roster.let_watchdog_rest() || roster.excused() > seen {
                next = next.min(now + self.tick);
            }
            self.scheduler.watchdog_signal().wait(next.min(context::trim(now)));
        }
    }

    /// Returns whether any carrier has switched, and when a pinned one next needs attention.
    fn inspect(&mut self, now: i64) -> (bool, i64) {
        let (scheduler, roster) = (self.scheduler, self.scheduler.roster());
        let count = scheduler.carriers().count();
        roster.duties(&mut self.duties[..count]);
        let is_busy = |watch: &Watch| watch.kind == Some(Kind::Busy) && watch.duration >= THRESHOLD;
        let mut busy = self
            .watches
            .iter()
            .zip(&self.duties)
            .filter(|(watch, duty)| is_busy(watch) && **duty == Duty::Excused)
            .count();
        let (mut moved, mut stalled, mut next) = (false, false, NEVER);
        self.tick = TICK.min(self.tick + self.tick / 4);

        for (carrier, (watch, &duty)) in scheduler.carriers().zip(self.watches.iter_mut().zip(&self.duties)) {
            let was_busy = is_busy(watch) && duty == Duty::Excused;
            let before = watch.clone();
            moved |= watch.observe(carrier, duty, now);
            if watch.kind.is_some()
                && carrier.thread().is_none()
                && let Some(end) = host::wait_out_pause()
            {
                *watch = before;
                self.watches.iter_mut().for_each(|watch| watch.skip_to(end));
                return (true, NEVER);
            }
            if duty == Duty::Awake {
                carrier.summon();
            }
            if watch.kind.is_some() {
                stalled = true;
                next = next.min(carrier.relieve(watch.switches, now)).min(now + SLOW_TICK);
            }
            if let Some(kind) = watch.kind.filter(|_| watch.duration >= THRESHOLD && !watch.reported) {
                watch.reported = true;
                self.watchdog.trace.report(carrier, kind, watch.duration);
                self.watchdog.pins.fetch_add(1, Relaxed);
            }
            // A spare for a busy carrier adds no core, so those are few. They keep short work moving.
            let excused =
                watch.kind == Some(Kind::Blocked) || is_busy(watch) && (was_busy || busy < scheduler.width());
            busy += usize::from(excused && is_busy(watch) && !was_busy);
            if excused != (duty == Duty::Excused) {
                roster.set_excused(carrier.index(), excused);
                self.tick = if watch.kind == Some(Kind::Blocked) { QUICK_TICK } else { self.tick };
            }
        }
        if stalled {
            scheduler.call_for_help();
            // If the OS has no thread to give, the next tick asks again.
            let _ = scheduler.start_spares();
        }
        (moved, next)
    }
}
