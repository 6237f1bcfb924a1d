//! Running a hosted runtime's threads on the caller, its *host*.

use super::{Runtime, overrun::Overruns};
use crate::context;
use crate::driver::Callback;
use crate::scheduler::{Seat, Shift};
use crate::scope::Scope;
use crate::sys::atomic::{AtomicI64, Relaxed};
use crate::sys::clock::{self, MILLISECOND, NEVER, SECOND};
use crate::sys::{Errno, Result, net::Descriptor, sanitizer};
use crate::thread::{self, Handle, Reason, Thread};
use crate::wait::{Caller, Frames, Timeout};
use std::{collections::HashSet, ffi::c_void, ptr};

/// In a run that waits, a frame also ends after this many turns, so that threads which only yield cannot keep it up.
const LONGEST_FRAME: u32 = 1 << 16;
const CANCEL_EVERY: i64 = 50 * MILLISECOND;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Time {
    Real,
    Virtual,
    /// Virtual, and it does not jump within a frame.
    Manual,
}

#[derive(Clone, Copy)]
pub struct HostedConfig {
    pub seed: u64,
    pub time: Time,
}

pub struct Hosting {
    time: Time,
    frames: Frames,
    next_trim: AtomicI64,
    pub overruns: Overruns,
}

impl Hosting {
    pub(super) fn new(config: HostedConfig, prints_overruns: bool) -> Self {
        let (frames, overruns) = (Frames::default(), Overruns::new(prints_overruns));
        Self { time: config.time, frames, next_trim: AtomicI64::new(0), overruns }
    }

    /// Does the watchdog's chore of giving idle stacks back, and returns when it next needs to.
    fn trim(&self, now: i64) -> i64 {
        let next = context::trim(now);
        self.next_trim.store(next.min(now + SECOND), Relaxed);
        next
    }
}

/// One call's use of the host's OS thread. Its deadlines are real times.
struct Run<'a> {
    runtime: &'static Runtime,
    hosting: &'static Hosting,
    shift: Shift<'a>,
    home: Caller,
    /// Whether some threads that waited for this frame may not have been woken yet.
    releasing: bool,
    detects_deadlock: bool,
    now: i64,
}

impl Run<'_> {
    fn begin_frame(&mut self) {
        self.hosting.frames.begin(&self.home);
        self.releasing = true;
        self.shift.poll(self.now);
    }

    /// Returns `None` if no thread is ready.
    #[inline]
    fn choose(&mut self) -> Option<&'static Thread> {
        loop {
            self.releasing = self.releasing && self.hosting.frames.release_some(&self.home);
            let chosen = self.shift.choose(self.now);
            if chosen.is_some() || !(self.releasing || self.shift.poll(self.now)) {
                return chosen;
            }
        }
    }

    #[inline]
    fn give_turn(&mut self, thread: &'static Thread, end: i64) {
        self.shift.give_turn(thread, self.now, end);
        self.now = clock::now();
    }

    /// Returns the report that is owed, which must not be made during the shift.
    fn frame(&mut self, budget: i64) -> Option<impl FnOnce() + use<>> {
        let (hosting, end) = (self.hosting, self.now.saturating_add(budget));
        let mut suspect = hosting.overruns.suspect();
        self.begin_frame();
        loop {
            if let Some(thread) = self.choose() {
                suspect.note(thread, self.now);
                self.give_turn(thread, end);
                if self.now >= end {
                    return hosting.overruns.judge(suspect, self.now, end, budget);
                }
            } else if hosting.time == Time::Manual
                || !self.shift.jump()
                || hosting.frames.has_waiters(&self.home)
            {
                return None;
            }
        }
    }

    /// Runs one frame after another until `is_done`, and waits for work in between.
    fn until(&mut self, end: i64, is_done: impl Fn() -> bool) -> Result {
        let mut turns = 0;
        self.begin_frame();
        while !is_done() {
            match self.choose() {
                Some(thread) => {
                    self.give_turn(thread, end);
                    turns += 1;
                }
                None => {
                    let jumped = self.shift.jump();
                    if self.hosting.frames.has_waiters(&self.home) {
                        turns = LONGEST_FRAME;
                    } else if !jumped {
                        self.idle(end, &is_done)?;
                    }
                }
            }
            if self.now >= end {
                return if is_done() { Ok(()) } else { Err(Errno::TIMEDOUT) };
            }
            if turns >= LONGEST_FRAME {
                turns = 0;
                self.begin_frame();
            }
        }
        Ok(())
    }

    fn idle(&mut self, end: i64, is_done: impl Fn() -> bool) -> Result {
        if self.detects_deadlock && self.runtime.is_deadlocked() && !is_done() {
            return Err(Errno::DEADLK);
        }
        self.shift.idle(end.min(self.hosting.trim(self.now)), is_done);
        self.now = clock::now();
        Ok(())
    }
}

fn real_deadline(timeout: Timeout) -> i64 {
    if timeout.0 < 0 { NEVER } else { clock::now().saturating_add(timeout.0) }
}

impl Runtime {
    pub fn hosting(&self) -> Result<&Hosting> {
        self.hosting.as_ref().ok_or(Errno::INVAL)
    }

    fn with_run<T>(
        &'static self,
        seat: &Seat,
        limit: Timeout,
        body: impl FnOnce(&mut Run<'_>) -> T,
    ) -> Result<T> {
        let (hosting, now, shift) = (self.hosting()?, clock::now(), seat.begin_shift()?);
        let (home, detects_deadlock) =
            (Caller::current(), limit == Timeout::FOREVER && hosting.time != Time::Real);
        let mut run = Run { runtime: self, hosting, shift, home, releasing: false, detects_deadlock, now };
        if now >= hosting.next_trim.load(Relaxed) {
            hosting.trim(now);
            run.now = clock::now();
        }
        let result = sanitizer::unseen(|| body(&mut run));
        seat.settle(self.needs_a_frame());
        Ok(result)
    }

    /// Whether a run would get somewhere even with no thread ready.
    fn needs_a_frame(&self) -> bool {
        self.hosting.as_ref().is_some_and(|hosting| {
            hosting.frames.has_waiters(&Caller::current())
                || hosting.time == Time::Virtual && self.scheduler.can_jump()
        })
    }

    /// Runs one frame, or without a budget until no thread is left. Returns how many are.
    pub fn run(&'static self, budget: Timeout) -> Result<usize> {
        let seat = self.scheduler.take_seat()?;
        if budget == Timeout::FOREVER {
            return self
                .with_run(&seat, budget, |run| run.until(NEVER, || self.scheduler.live() == 0))?
                .map(|()| 0);
        }
        let report = self.with_run(&seat, budget, |run| run.frame(budget.0))?;
        let live = self.scheduler.live() as usize;
        // The report's callback may do anything with the runtime.
        drop(seat);
        report.into_iter().for_each(|report| report());
        Ok(live)
    }

    /// Runs until one of its threads has ended, and joins that.
    pub fn run_and_join(&'static self, handle: Handle, timeout: Timeout) -> Result<*mut c_void> {
        let (seat, thread) = (self.scheduler.take_seat()?, thread::find(handle)?);
        match Caller::current().join(handle, Timeout(0)) {
            Err(Errno::TIMEDOUT) => {}
            result => return result,
        }
        if !self.scheduler.is_origin_of(thread) && !thread.has_ended() {
            return Err(Errno::INVAL);
        }
        let is_done =
            || thread.has_ended() || thread.handle() != handle || !self.scheduler.is_origin_of(thread);
        self.with_run(&seat, timeout, |run| run.until(real_deadline(timeout), is_done))??;
        drop(seat);
        // A thread that is ending in another runtime may need a moment more.
        Caller::current().join(handle, Timeout::FOREVER)
    }

    /// What [`Self::free`] does to empty a hosted runtime.
    pub(super) fn run_to_the_end(&'static self, timeout: Timeout) -> Result {
        let (seat, end) = (self.scheduler.take_seat()?, real_deadline(timeout));
        self.with_run(&seat, timeout, |run| {
            self.scheduler.refuse_spawns();
            loop {
                // Each round catches any spawn or hop that was under way in the last.
                self.cancel_all();
                match run.until(end.min(clock::now() + CANCEL_EVERY), || self.scheduler.live() == 0) {
                    Err(Errno::TIMEDOUT) if run.now < end => {}
                    result => return result,
                }
            }
        })??;
        self.scheduler.doorbell().map(|doorbell| doorbell.disconnect())
    }

    /// How long it is on its own clock until a run may have something to do, or [`NEVER`].
    pub fn time_to_work(&'static self) -> Result<i64> {
        let seat = self.scheduler.take_seat()?;
        Ok(if self.needs_a_frame() { 0 } else { seat.time_to_work() })
    }

    /// A descriptor that is readable when a run has something to do.
    pub fn descriptor(&'static self) -> Result<Descriptor> {
        let seat = self.scheduler.take_seat()?;
        let descriptor = self.scheduler.doorbell()?.descriptor(self.scheduler.poller()?)?;
        seat.settle(self.needs_a_frame());
        Ok(descriptor)
    }

    pub fn set_wake_callback(&'static self, callback: Option<Callback>) -> Result {
        let seat = self.scheduler.take_seat()?;
        self.scheduler.doorbell()?.set_callback(callback);
        seat.settle(self.needs_a_frame());
        Ok(())
    }

    pub fn await_next_frame(&self, caller: &mut Caller) -> Result {
        self.hosting.as_ref().ok_or(Errno::PERM)?.frames.await_next(caller)
    }

    /// Whether every live thread waits for something that only another of them could give, as far as can be seen.
    /// No thread is ready, and no timer can fire.
    fn is_deadlocked(&self) -> bool {
        let scheduler = &self.scheduler;
        let is_stuck = |thread: &Thread| match thread.waits_for() {
            None => thread.is_unstarted(),
            Some(Reason::Select) => !scheduler.has_poller(),
            Some(Reason::ScopeJoin | Reason::ScopeRoom) => !Scope::any_outside(thread, scheduler),
            Some(reason) => !reason.is_for_the_os(),
        };
        let live = thread::all().map(|(_, thread)| thread).filter(|thread| !thread.has_ended());
        let stuck: HashSet<_> =
            live.filter(|thread| scheduler.owns(thread) && is_stuck(thread)).map(ptr::from_ref).collect();
        // A thread that has ended names its joiner until that one has run.
        let awaited_elsewhere =
            thread::all().any(|(_, other)| !scheduler.owns(other) && stuck.contains(&other.joiner_address()));
        !awaited_elsewhere && stuck.len() as u64 == scheduler.live()
    }
}
