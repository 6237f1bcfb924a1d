//! The watchdog's loop.

use super::pin::{Cause, Pin};
use super::report::{self, Notice};
use super::watch::{Kind, Watch};
use super::{Watchdog, host};
use crate::base::try_vec;
use crate::context;
use crate::inspect::trace;
use crate::scheduler::{Absence, Carrier, Scheduler, roster::Duty};
use crate::sys::clock::{self, MICROSECOND, MILLISECOND, NEVER};
use crate::sys::{Result, os_thread};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

const TICK: i64 = MILLISECOND;
/// One blocked carrier is often followed by more, as each spare takes up the next thread of the same kind.
const QUICK_TICK: i64 = 50 * MICROSECOND;
/// Each look takes a core from a carrier, so they grow rarer while nothing stalls.
const CALM_TICK: i64 = 2 * MILLISECOND;
/// For when every carrier that is awake is pinned already.
const SLOW_TICK: i64 = 10 * MILLISECOND;
/// How long a thread may compute before its carrier gets a spare.
const BUSY_AFTER: i64 = 10 * MILLISECOND;
/// A thread that goes from one short system call to the next can be between two at each look.
const MOST_MISSES: u8 = 3;

pub(super) struct Round {
    watchdog: &'static Watchdog,
    scheduler: &'static Scheduler,
    watches: Vec<Watch>,
    duties: Vec<Duty>,
    tick: i64,
    /// Until then a job that is blocked may be waiting for the end of its host's pause.
    released_by: i64,
    is_short_of_spares: bool,
    has_posted: bool,
}

impl Round {
    pub fn new(watchdog: &'static Watchdog, scheduler: &'static Scheduler) -> Result<Self> {
        let limit = scheduler.carrier_limit();
        let (watches, duties) = (try_vec(limit, Watch::default)?, try_vec(limit, || Duty::Vacant)?);
        Ok(Self {
            watchdog,
            scheduler,
            watches,
            duties,
            tick: TICK,
            released_by: 0,
            is_short_of_spares: false,
            has_posted: false,
        })
    }

    pub fn run(mut self) {
        os_thread::block_signals();
        let roster = self.scheduler.roster();
        while !self.watchdog.stopping.load(Acquire) {
            let now = clock::now();
            let (moved, mut next) = self.inspect(now);
            let seen = self.watches.iter().filter(|watch| watch.kind.is_some()).count();
            // Resting costs a wake-up, so it waits for a whole tick in which nothing has run. And a carrier that
            // has stepped aside since the look has timers that nobody else will fire.
            if moved || !roster.let_watchdog_rest() || roster.excused() > seen {
                next = next.min(now + self.tick);
            } else {
                // A program that hangs is likely to be killed.
                trace::flush();
            }
            self.scheduler.watchdog_signal().wait(next.min(context::trim(now)));
        }
        // This sees the last pins end.
        self.inspect(clock::now());
        if self.has_posted {
            report::flush();
        }
    }

    /// Returns whether any carrier has switched, and when a pinned one next needs attention.
    fn inspect(&mut self, now: i64) -> (bool, i64) {
        let (scheduler, roster) = (self.scheduler, self.scheduler.roster());
        let count = scheduler.carriers().count();
        roster.duties(&mut self.duties[..count]);
        let is_busy = |watch: &Watch| watch.kind == Some(Kind::Busy) && watch.duration >= BUSY_AFTER;
        let has_spare = |(watch, duty): &(&Watch, &Duty)| is_busy(watch) && **duty == Duty::Excused;
        let mut busy = self.watches.iter().zip(&self.duties).filter(has_spare).count();
        let (mut moved, mut stalled, mut next) = (false, false, NEVER);
        self.tick = CALM_TICK.min(self.tick + self.tick / if self.tick < TICK { 4 } else { 64 });

        for (index, carrier) in scheduler.carriers().enumerate().take(count) {
            let (watch, duty) = (&mut self.watches[index], self.duties[index]);
            let was_busy = is_busy(watch) && duty == Duty::Excused;
            let before = watch.clone();
            moved |= watch.observe(carrier, duty, now, self.tick < TICK / 4);
            if watch.kind.is_some()
                && carrier.thread().is_none()
                && let Some((end, released_by)) = host::wait_out_pause()
            {
                *watch = before;
                self.watches.iter_mut().for_each(|watch| watch.skip_to(end));
                self.released_by = self.released_by.max(released_by);
                return (true, NEVER);
            }
            if now < self.released_by && carrier.thread().is_none() && watch.is_off_cpu() {
                watch.duration = watch.duration.min(before.duration);
            }
            if matches!(duty, Duty::Awake | Duty::Excused) {
                carrier.set_moment(now);
                carrier.summon();
            }
            if watch.kind.is_some() {
                stalled = true;
                next = next.min(carrier.relieve(watch.switches, now)).min(now + SLOW_TICK);
            }
            // A spare for a busy carrier adds no core, so those are few. They keep short work moving.
            let excused = watch.is_off_cpu() || is_busy(watch) && (was_busy || busy < scheduler.width());
            busy += usize::from(excused && is_busy(watch) && !was_busy);
            if excused != (duty == Duty::Excused) {
                roster.set_excused(index, excused);
                self.tick = if watch.is_off_cpu() { QUICK_TICK } else { self.tick };
            }
            next = next.min(self.account(carrier, before, now));
        }
        if stalled {
            self.tick = self.tick.min(TICK);
            scheduler.call_for_help();
            scheduler.seek_listener();
        }
        self.staff(stalled);
        (moved, next)
    }

    /// Reports a pin that has passed the threshold, and follows it to its end. Returns when to look again.
    fn account(&mut self, carrier: &Carrier, before: Watch, now: i64) -> i64 {
        let watch = &mut self.watches[carrier.index()];
        if let Some(meter) = &watch.meter {
            meter.store(watch.duration, Relaxed);
            return NEVER;
        }
        if before.meter.is_some() {
            trace::end_pin(carrier, now);
            clock::spin_within(TICK, || !carrier.owes_stack());
        }
        watch.leaving = before.meter.clone().or(before.leaving.clone());
        // A switch is counted before the stack is copied, and the carrier can lose its CPU in between.
        let is_copying = carrier.thread().is_some() && carrier.owes_stack();
        if let Some(meter) = watch.leaving.take_if(|_| !is_copying) {
            if let Some(stack) = carrier.take_stack() {
                self.post(Notice::Ended(meter, stack));
            }
            return now + TICK;
        }
        let Some(kind) = watch.kind.filter(|_| carrier.absence() != Some(Absence::Announced)) else {
            return NEVER;
        };
        let left = self.watchdog.threshold() - watch.duration;
        if left > 0 {
            return now.saturating_add(left.max(TICK));
        }
        // A host such as a JVM makes a job that computes wait for a moment now and then.
        if carrier.thread().is_none() && watch.is_off_cpu() && !before.is_off_cpu() {
            return now + TICK;
        }
        let pin = Pin::on(carrier, kind, watch.duration);
        watch.misses += u8::from(kind != Kind::Busy && pin.stack.is_none());
        if carrier.switches() != watch.switches
            || pin.stack.is_none() && (1..MOST_MISSES).contains(&watch.misses)
        {
            return now + TICK;
        }
        if pin.stack.is_none() && pin.thread.is_some() {
            carrier.request_stack();
        }
        watch.leaving = None;
        watch.meter = Some(pin.meter.clone());
        trace::begin_pin(
            carrier,
            now - pin.duration,
            &Cause(kind, pin.system_call).to_string(),
            &pin.culprit(),
        );
        self.post(Notice::Pinned(pin));
        self.watchdog.pins.fetch_add(1, Relaxed);
        NEVER
    }

    /// Starts the spares that are needed, and tells of it when they first run out.
    fn staff(&mut self, stalled: bool) {
        let (scheduler, roster) = (self.scheduler, self.scheduler.roster());
        let most = scheduler.carrier_limit() - scheduler.width();
        // If the OS has no thread to give, the next tick asks again.
        let is_short = stalled && most > 0 && (scheduler.start_spares().is_err() || roster.excused() > most);
        if stalled && roster.excused() >= scheduler.width() + roster.spares() {
            host::relieve();
        }
        if is_short && !self.is_short_of_spares {
            self.post(Notice::NoSpare(roster.spares()));
            self.watchdog.shortages.fetch_add(1, Relaxed);
        }
        // A shortage lasts until there is room to spare, or it would be told of again with every pin that ends.
        self.is_short_of_spares =
            is_short || self.is_short_of_spares && stalled && roster.excused() > most / 2;
    }

    fn post(&mut self, notice: Notice) {
        self.has_posted = true;
        report::post(self.watchdog.trace, notice);
    }
}
