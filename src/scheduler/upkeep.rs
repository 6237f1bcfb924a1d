//! A carrier at home: its main loop, and the chores that keep a busy one fair.

use super::{Carrier, Place, queue::MOST_MOVED, wake};
use crate::sys::atomic::{Relaxed, bump};
use crate::sys::clock::{self, MICROSECOND};
use crate::thread::{self, Batch, Entry, flag};
use std::{cell::Cell, ffi::c_void, ptr};

/// The number of switches between upkeeps adapts, so that they are about this far apart.
const UPKEEP_EVERY: i64 = 20 * MICROSECOND;
const MOST_SWITCHES: u64 = 512;
/// How long threads that wake each other may keep the rest of the queue waiting.
const SLICE: i64 = 100 * MICROSECOND;
const BALANCE_EVERY: i64 = 500 * MICROSECOND;

type Job = (Entry, *mut c_void);

#[derive(Default)]
pub struct Pace {
    switches: Cell<u64>,
    last_upkeep: Cell<i64>,
    line_moved_at: Cell<i64>,
    next_balance: Cell<i64>,
    stopped: Cell<bool>,
    /// A job that [`next_job`] came upon and could not hand out.
    set_aside: Cell<Option<Job>>,
}

/// Ends the calling job, and schedules until there is another with the same function. `None` means that the
/// caller must return from that function, because the carrier has something else to do.
pub fn next_job(run: Entry) -> Option<*mut c_void> {
    let carrier = Carrier::current().filter(|carrier| carrier.in_job.load(Relaxed))?;
    carrier.end_job();
    let job = carrier.schedule()?;
    if !ptr::fn_addr_eq(job.0, run) {
        carrier.pace.set_aside.set(Some(job));
        return None;
    }
    carrier.in_job.store(true, Relaxed);
    Some(job.1)
}

impl Carrier {
    pub(super) fn serve(&'static self) {
        self.pace.stopped.set(false);
        while let Some(job) = self.pace.set_aside.take().or_else(|| self.schedule()) {
            self.run_job(job);
        }
    }

    #[inline]
    pub(super) fn run_job(&self, (run, value): Job) {
        self.in_job.store(true, Relaxed);
        // SAFETY: whoever submitted the job vouched for it.
        unsafe { run(value) };
        if self.in_job.load(Relaxed) {
            self.end_job();
        }
    }

    #[inline]
    fn end_job(&self) {
        self.in_job.store(false, Relaxed);
        bump(&self.counters.ended, 1);
        self.tick();
    }

    /// Runs threads until a job's turn comes. Returns `None` when the carrier is to stop.
    #[inline]
    fn schedule(&'static self) -> Option<Job> {
        while !self.pace.stopped.get() {
            let next = self.pending.take().or_else(|| {
                if self.switches() >= self.due.load(Relaxed) {
                    self.upkeep(clock::now());
                    if let Some(thread) = self.take_ranked(false) {
                        return Some(thread);
                    }
                }
                self.queue.pop(self.token()).or_else(|| self.search())
            });
            match next {
                None => self.pace.stopped.set(true),
                Some(thread) if !thread.has(flag::NEEDS_HOME) => drop(self.transfer(&self.home, thread)),
                Some(job) if job.has(flag::JOB) => {
                    let taken = job.entry.get().map(|run| (run, job.value.get()));
                    thread::release(job, Some(&self.blocks));
                    return taken;
                }
                Some(compact) => self.enter_compact(compact),
            }
        }
        None
    }

    #[inline(never)]
    fn upkeep(&self, now: i64) {
        let Self { pace, scheduler, .. } = self;
        let since = now - pace.last_upkeep.replace(now);
        let switches =
            (pace.switches.get() * UPKEEP_EVERY as u64).checked_div(since as u64).unwrap_or(u64::MAX);
        pace.switches.set(switches.min(2 * pace.switches.get()).clamp(1, MOST_SWITCHES));
        self.due.store(self.switches() + pace.switches.get(), Relaxed);

        if self.clear_stall() {
            scheduler.roster.set_excused(self.index, false);
        }
        self.poll_if_due(now);
        if scheduler.roster.is_surplus(self.index) {
            return self.shed();
        }
        self.gather(now);
        if !self.queue.check_line(self.token(), now - pace.line_moved_at.get() >= SLICE) {
            pace.line_moved_at.set(now);
        }
        if now >= pace.next_balance.get() {
            pace.next_balance.set(now + BALANCE_EVERY);
            self.balance();
        }
        self.untangle(now, since);
        if self.queue.len() > 1 {
            self.offer_work();
        }
    }

    /// Queues what has become ready without this carrier's doing.
    pub(super) fn gather(&self, now: i64) {
        self.set_moment(now);
        if self.timers.next() <= now {
            self.admit(self.timers.expire(self.token(), now));
        }
        self.take_shared(now);
    }

    /// Queues threads that have just been claimed, here if they may run here.
    pub(super) fn admit(&self, mut threads: Batch) {
        while let Some(thread) = threads.pop() {
            if self.can_run(thread) {
                self.queue.push(self.token(), thread, Place::Back);
            } else {
                wake(Some(self), thread, Place::Back);
            }
        }
    }

    pub(super) fn adopt(&self, threads: Batch) {
        if !threads.is_empty() {
            self.queue.append(self.token(), threads);
        }
    }

    /// Gives away all that a spare which is not needed can.
    fn shed(&self) {
        while self.queue.movable() > 0 {
            self.scheduler.roster.share(self.queue.steal(self.token(), None, MOST_MOVED, true));
        }
    }
}
