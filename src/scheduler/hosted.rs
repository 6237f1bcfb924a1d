//! The one carrier of a hosted runtime, which has an OS thread only during a [`Shift`].
//!
//! It never does an upkeep, so its `due` stays 0 and every *turn* of a thread ends at home. For the roster it is
//! searching whenever it is awake. Between shifts it sleeps like any carrier, unless work is left, and whoever
//! wakes it also rings the host's [`Doorbell`].

use super::{Carrier, Scheduler, roster::Order, time::VirtualClock};
use crate::context::Saved;
use crate::driver::Doorbell;
use crate::sys::atomic::{AtomicUsize, Relaxed, SeqCst};
use crate::sys::clock::{self, MICROSECOND, MILLISECOND, NEVER};
use crate::sys::{self, Errno, Result, fault::HandlerStack, os_thread::OsThread, sanitizer, tls};
use crate::thread::{self, Thread, flag};
use std::cell::{Cell, RefCell};
use std::{ptr, sync::Arc};

/// How long a turn lasts before a checkpoint ends it.
const SLICE: i64 = MILLISECOND;
/// With a seed, one checkpoint in this many ends the turn.
const CHECKPOINT_ODDS: usize = 16;

pub(super) struct Host {
    /// The OS thread that has the [`Seat`], or 0. That one alone uses the cells.
    holder: AtomicUsize,
    /// The OS thread of the last shift.
    last: Cell<usize>,
    /// During a shift, the carrier under the host, if the host is a thread itself. It is pinned meanwhile.
    outer: Cell<Option<&'static Carrier>>,
    seed: u64,
    /// With a seed, the ready threads wait here to be drawn.
    hat: RefCell<Vec<&'static Thread>>,
    slice_end: Cell<i64>,
    doorbell: Arc<Doorbell>,
    /// The scheduler's address, for as long as only one OS thread has ever had a shift. That one shares it.
    habit: Arc<AtomicUsize>,
}

/// Lends the habits of the calling OS thread, unless it is ending.
fn with_habits<R>(f: impl FnOnce(&mut Vec<Arc<AtomicUsize>>) -> R) -> Option<R> {
    thread_local!(static HABITS: RefCell<Vec<Arc<AtomicUsize>>> = const { RefCell::new(Vec::new()) });
    // The first use allocates for the destructor, perhaps on a virtual thread, and the carrier frees that.
    sanitizer::unseen(|| HABITS.try_with(|habits| f(&mut habits.borrow_mut())).ok())
}

impl Drop for Host {
    fn drop(&mut self) {
        self.habit.store(0, Relaxed);
    }
}

/// Whether the thread is in a hosted runtime that the calling OS thread has run, and no other ever has.
#[cold]
#[inline(never)]
pub fn is_only_host_of(thread: &Thread) -> bool {
    let scheduler = thread.scheduler.load(Relaxed) as usize;
    let is_it = |habit: &Arc<AtomicUsize>| scheduler != 0 && habit.load(Relaxed) == scheduler;
    with_habits(|habits| habits.iter().any(is_it)) == Some(true)
}

/// Whether a thread that waits, once woken, goes on only when a host runs it.
#[inline(always)]
pub fn needs_a_host(thread: &Thread) -> bool {
    // SAFETY: a runtime outlives its threads, and only an OS thread's block has none.
    !thread.has(flag::BLOCKS)
        && unsafe { &*thread.scheduler.load(Relaxed).cast::<Scheduler>() }.host.is_some()
}

// SAFETY: the cells change hands through `holder`.
unsafe impl Sync for Host {}

/// Tells OS threads apart without a system call.
fn os_thread_identity() -> usize {
    sys::errno_location() as usize
}

impl Scheduler {
    /// Makes a new scheduler of width 1 hosted. A `seed` of 0 is none.
    pub fn hosted(mut self, seed: u64, virtual_time: bool) -> Self {
        if virtual_time {
            self.virtual_clock = Some(VirtualClock::new());
            self.timers[0].make_exact();
        }
        let doorbell = Arc::new(Doorbell::new());
        self.roster.set_doorbell(doorbell.clone());
        let (holder, last, outer, hat, slice_end, habit) = Default::default();
        Self { host: Some(Host { holder, last, outer, seed, hat, slice_end, doorbell, habit }), ..self }
    }

    /// [`Self::start`] for a hosted one.
    pub fn start_hosted(&'static self) -> Result {
        let carrier = self.make_carrier(0)?;
        self.roster.begin_search();
        let seat = self.take_seat()?;
        carrier.dice().reseed(seat.host.seed);
        seat.lie_down(|| false);
        Ok(())
    }

    pub fn doorbell(&self) -> Result<&Doorbell> {
        Ok(&self.host.as_ref().ok_or(Errno::INVAL)?.doorbell)
    }

    pub fn take_seat(&'static self) -> Result<Seat> {
        let (host, me) = (self.host.as_ref().ok_or(Errno::INVAL)?, os_thread_identity());
        match host.holder.compare_exchange(0, me, SeqCst, SeqCst) {
            Ok(_) => Ok(Seat { host, carrier: self.carrier(0) }),
            Err(holder) if holder == me => Err(Errno::DEADLK),
            Err(_) => Err(Errno::BUSY),
        }
    }
}

/// The sole right to a hosted carrier.
pub struct Seat {
    host: &'static Host,
    carrier: &'static Carrier,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.host.holder.store(0, SeqCst);
    }
}

impl Seat {
    fn has_ready(&self) -> bool {
        let Self { host, carrier } = self;
        carrier.queue.len() + host.hat.borrow().len() + carrier.scheduler.roster.shared_len() > 0
    }

    /// How long it is on the runtime's clock until there may be work, or [`NEVER`].
    pub fn time_to_work(&self) -> i64 {
        match self.carrier.timers.next() {
            _ if self.has_ready() => 0,
            NEVER => NEVER,
            next => (next - self.carrier.scheduler.now()).max(0),
        }
    }

    /// The real time at which a timer comes due by itself.
    fn alarm(&self) -> i64 {
        if self.carrier.scheduler.virtual_clock.is_some() { NEVER } else { self.carrier.timers.next() }
    }

    /// Fails if there is work, or `has_other_work`.
    fn lie_down(&self, has_other_work: impl FnOnce() -> bool) -> bool {
        let has_work = || self.time_to_work() == 0 || has_other_work();
        self.carrier.scheduler.roster.lie_down(0, &mut false, has_work) == Order::Sleep
    }

    /// Has the doorbell ring as soon as there is work, which may be now.
    pub fn settle(&self, has_other_work: bool) {
        let doorbell = &self.host.doorbell;
        self.carrier.scheduler.roster.rise(0, false);
        doorbell.reset(self.alarm());
        if !self.lie_down(|| has_other_work) {
            doorbell.ring();
        }
    }

    #[inline(never)]
    fn note_host(&self, is_first: bool) {
        // A carrier is no host in its own right: the thread that has run this may run it from another.
        let is_only = is_first && Carrier::current().is_none();
        let habit = &self.host.habit;
        habit.store(if is_only { ptr::from_ref(self.carrier.scheduler) as usize } else { 0 }, Relaxed);
        with_habits(|habits| {
            habits.retain(|habit| habit.load(Relaxed) != 0);
            habits.extend(is_only.then(|| habit.clone()));
        });
    }

    /// Makes the calling OS thread the carrier. That fails if a thread is bound to another one.
    pub fn begin_shift(&self) -> Result<Shift<'_>> {
        let (Self { host, carrier }, me) = (self, os_thread_identity());
        if host.last.get() != me {
            if carrier.residents.get() > 0 {
                return Err(Errno::PERM);
            }
            self.note_host(host.last.replace(me) == 0);
            *carrier.os_thread.lock() = Some(OsThread::current());
        }
        carrier.ambient.attach();
        let ambient = Some(carrier.ambient.save());
        host.outer.set(Carrier::current());
        // SAFETY: the pages are this carrier's, and serve nothing else.
        let _handler_stack = unsafe { HandlerStack::install(carrier.signal_stack.pages()) };
        carrier.scheduler.roster.rise(0, false);
        tls::set(ptr::from_ref(*carrier).cast());
        Ok(Shift { seat: self, ambient, _handler_stack })
    }
}

/// While it lives the calling OS thread is the carrier, at home. Afterwards it is what it was before.
pub struct Shift<'a> {
    seat: &'a Seat,
    ambient: Option<Saved>,
    _handler_stack: HandlerStack,
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        let ambient = &self.seat.carrier.ambient;
        ambient.save();
        self.ambient.take().into_iter().for_each(|saved| ambient.restore(saved));
        tls::set(self.seat.host.outer.take().map_or(ptr::null(), ptr::from_ref).cast());
    }
}

impl Shift<'_> {
    /// What paces the polls. With a seed it must not be the real time.
    fn poll_time(&self, now: i64) -> i64 {
        if self.seat.host.seed == 0 { now } else { self.seat.carrier.switches() as i64 * MICROSECOND }
    }

    /// Queues the threads whose descriptors are ready, and says whether any thread is ready.
    pub fn poll(&self, now: i64) -> bool {
        self.seat.carrier.poll(self.poll_time(now));
        self.seat.has_ready()
    }

    /// Takes the thread whose turn it is. `now` is the real time.
    #[inline]
    pub fn choose(&self, now: i64) -> Option<&'static Thread> {
        let Seat { host, carrier } = self.seat;
        carrier.queue.end_shortcut(carrier.token());
        carrier.gather(carrier.scheduler.virtual_now().unwrap_or(now));
        carrier.set_moment(now);
        carrier.poll_if_due(self.poll_time(now));
        let ranked = || carrier.take_ranked(carrier.queue.len() == 0);
        let pop = || carrier.pending.take().or_else(ranked).or_else(|| carrier.queue.pop(carrier.token()));
        if host.seed == 0 {
            return pop();
        }
        let mut hat = host.hat.borrow_mut();
        if hat.try_reserve(carrier.queue.len() + 1).is_err() {
            return pop().or_else(|| hat.pop());
        }
        let room = hat.capacity() - hat.len();
        hat.extend(std::iter::from_fn(pop).take(room));
        let count = hat.len();
        (count > 0).then(|| hat.swap_remove(carrier.dice().below(count)))
    }

    /// Runs `thread` until it parks, yields or ends. From `end` on, a checkpoint yields.
    #[inline]
    pub fn give_turn(&self, thread: &'static Thread, now: i64, end: i64) {
        let Seat { host, carrier } = self.seat;
        if thread.has(flag::JOB) {
            let (run, value) = (thread.entry.get().expect("a job has a function"), thread.value.get());
            thread::release(thread, Some(&carrier.blocks));
            return carrier.run_job((run, value));
        }
        host.slice_end.set(end.min(now + SLICE));
        // No watchdog marks a stall here, so every checkpoint is made to ask `is_slice_over`.
        carrier.stalled_at.store(carrier.switches(), Relaxed);
        // Turns follow one another, so threads and host need no lock for what they share. See `end_turn`.
        sanitizer::release(thread);
        if thread.has(flag::COMPACT) {
            return carrier.enter_compact(thread);
        }
        carrier.transfer(&carrier.home, thread);
    }

    /// Moves a virtual clock on until a timer fires. Returns false if none can.
    pub fn jump(&self) -> bool {
        let carrier = self.seat.carrier;
        while !self.seat.has_ready() && carrier.scheduler.can_jump() {
            carrier.scheduler.jump();
            carrier.gather(carrier.scheduler.now());
        }
        self.seat.has_ready()
    }

    /// Blocks until there may be work, `is_over` may hold, or it is `deadline`.
    pub fn idle(&self, deadline: i64, is_over: impl FnOnce() -> bool) {
        let carrier = self.seat.carrier;
        if self.seat.lie_down(is_over) {
            let doze = || {
                let (_, ready) = carrier.doze(deadline.min(self.seat.alarm()));
                carrier.scheduler.roster.rise(0, false);
                carrier.admit(ready);
            };
            carrier.outer().map_or_else(doze, |outer| outer.absent_for(doze));
        }
    }
}

impl Carrier {
    /// The carrier whose thread or job is running this one. Only for its own OS thread.
    pub(super) fn outer(&self) -> Option<&'static Self> {
        self.scheduler.host.as_ref()?.outer.get()
    }

    /// Tells ThreadSanitizer that what the running thread has done comes before what its host does next.
    pub(super) fn end_turn(&self) {
        if self.scheduler.host.is_some() {
            sanitizer::release(&self.home);
        }
    }

    /// For a carrier that [is stalled](Self::is_stalled).
    #[cold]
    pub fn is_slice_over(&self) -> bool {
        match &self.scheduler.host {
            None => true,
            Some(host) if host.seed == 0 => clock::now() >= host.slice_end.get(),
            Some(_) => self.dice().below(CHECKPOINT_ODDS) == 0,
        }
    }
}
