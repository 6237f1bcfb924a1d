//! What one carrier owns.

use super::{
    Place, Scheduler, anchor::Anchor, observe::Watchers, queue::RunQueue, region::Regions, theft::Raids,
    upkeep::Pace, wake,
};
use crate::base::{Dice, Token};
use crate::context::{Ambient, OwnStack, StackCache};
use crate::driver::Timers;
use crate::sys::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Mutex, Relaxed, bump};
use crate::sys::{Result, clock, clock::NEVER, os_thread::OsThread, tls};
use crate::thread::{Batch, BlockCache, Moment, Thread, flag};
use std::{cell::Cell, ptr};

/// Each has one writer, its carrier.
#[derive(Default)]
pub struct Counters {
    /// How often a thread or job has given up the carrier.
    pub switches: AtomicU64,
    pub spawned: AtomicU64,
    /// Operations that could have parked and did not.
    pub operations: AtomicU64,
    pub ended: AtomicU64,
    pub steals: AtomicU64,
}

/// The cells, caches and stacks are for the carrier's own OS thread alone.
#[repr(C, align(128))]
pub struct Carrier {
    pub counters: Counters,
    /// The number of switches at which to go home. Anybody may lower it.
    pub(super) due: AtomicU64,
    /// Null at home.
    pub(super) running: AtomicPtr<Thread>,
    pub(super) anchor: Anchor,
    pub(super) queue: RunQueue,
    pub(super) scheduler: &'static Scheduler,
    pub(super) timers: &'static Timers,
    pub(super) index: usize,
    pub(super) ambient: Ambient,
    /// What a switch runs on between two threads.
    pub(super) relay: OwnStack,
    /// Taken from the queue by a thread that could not start it, for the carrier to start from home.
    pub(super) pending: Cell<Option<&'static Thread>>,
    pub(super) in_job: AtomicBool,
    /// A [`Moment`] that is kept roughly up to date, for waits that must not read the clock.
    moment: AtomicU32,
    pub(super) watchers: Watchers,
    pub(super) blocks: BlockCache,
    /// Holds the context of the carrier's own stack.
    pub(super) home: Thread,
    dice: Dice,
    pub(super) pace: Pace,
    pub(super) next_poll: Cell<i64>,
    pub(super) turns: super::priority::Turns,
    pub(super) lodging: super::compact::Lodging,
    pub(super) raids: Raids,
    pub(super) inflow: super::inflow::Inflow,
    /// How long its next search spins.
    pub(super) spin: Cell<i64>,
    /// How many threads are bound to it.
    pub(super) residents: Cell<usize>,
    /// The number of switches at which the watchdog last found it stalled.
    pub(super) stalled_at: AtomicU64,
    pub(super) regions: Regions,
    pub(super) os_thread: Mutex<Option<OsThread>>,
    pub(super) signal_stack: OwnStack,
    pub(super) stacks: StackCache,
}

// SAFETY: other OS threads use only the atomics, the locks and what never changes.
unsafe impl Sync for Carrier {}
// SAFETY: it is made and dropped while its OS thread is not running.
unsafe impl Send for Carrier {}

impl Carrier {
    pub(super) fn new(scheduler: &'static Scheduler, index: usize) -> Result<Self> {
        Ok(Self {
            counters: Counters::default(),
            due: AtomicU64::new(0),
            running: AtomicPtr::new(ptr::null_mut()),
            anchor: Anchor::new()?,
            queue: RunQueue::new(),
            scheduler,
            timers: &scheduler.timers[index % scheduler.width()],
            index,
            ambient: Ambient::new(),
            relay: OwnStack::new()?,
            pending: Cell::new(None),
            in_job: AtomicBool::new(false),
            moment: AtomicU32::new(Moment::of(clock::now()).0),
            watchers: Watchers::new(scheduler.observer),
            blocks: BlockCache::default(),
            home: Thread::new(0),
            dice: Dice::new(index as u64),
            pace: Pace::default(),
            next_poll: Cell::new(0),
            turns: Default::default(),
            lodging: Default::default(),
            raids: Raids::default(),
            inflow: Default::default(),
            spin: Cell::new(0),
            residents: Cell::new(0),
            stalled_at: AtomicU64::new(u64::MAX),
            regions: Regions::default(),
            os_thread: Mutex::new(None),
            signal_stack: OwnStack::new()?,
            stacks: StackCache::new()?,
        })
    }

    /// The carrier under the caller. It is another one after anything that can switch.
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        // SAFETY: the word is null, or the carrier that this OS thread is running.
        unsafe { tls::get().cast::<Self>().as_ref() }
    }

    /// The thread that is mounted. A job is not one.
    #[inline(always)]
    pub fn thread(&self) -> Option<&'static Thread> {
        // SAFETY: control blocks are never freed.
        unsafe { self.running.load(Relaxed).as_ref() }
    }

    /// How many threads are ready on it.
    #[inline(always)]
    pub fn backlog(&self) -> usize {
        self.queue.len()
    }

    pub fn index(&self) -> usize {
        self.index
    }

    #[inline(always)]
    pub fn scheduler(&self) -> &'static Scheduler {
        self.scheduler
    }

    /// Only for its own OS thread.
    #[inline(always)]
    pub fn token(&self) -> Option<&'static Token> {
        Some(self.anchor.token())
    }

    /// Only for its own OS thread.
    #[inline(always)]
    pub fn blocks(&self) -> &BlockCache {
        &self.blocks
    }

    /// Only for its own OS thread.
    #[inline(always)]
    pub fn dice(&self) -> &Dice {
        &self.dice
    }

    /// Tells thieves that the running thread works in small steps. Only for its own OS thread.
    #[inline(always)]
    pub fn count_operation(&self) {
        bump(&self.counters.operations, 1);
    }

    /// Sets a timer for the running thread, and returns the wheel that it is in.
    #[inline(always)]
    pub fn set_timer(&self, thread: &'static Thread, deadline: i64) -> &'static Timers {
        let is_earliest = self.timers.insert(self.token(), thread, deadline);
        if self.is_spare() && is_earliest {
            self.scheduler.roster.hand_to(self.index % self.scheduler.width(), || ());
        }
        self.timers
    }

    #[inline(always)]
    pub fn is_spare(&self) -> bool {
        self.index >= self.scheduler.width()
    }

    pub fn os_thread(&self) -> Option<OsThread> {
        *self.os_thread.lock()
    }

    #[inline(always)]
    pub fn switches(&self) -> u64 {
        self.counters.switches.load(Relaxed)
    }

    #[inline(always)]
    pub fn moment(&self) -> Moment {
        Moment(self.moment.load(Relaxed))
    }

    /// The carrier calls it when it has been idle, and the watchdog while it is not.
    pub fn set_moment(&self, now: i64) {
        self.moment.store(Moment::of(now).0, Relaxed);
    }

    /// Whether the program's code is running on it.
    pub fn is_occupied(&self) -> bool {
        self.thread().is_some() || self.in_job.load(Relaxed)
    }

    /// Has it go home at its next switch.
    pub fn summon(&self) {
        self.due.store(0, Relaxed);
    }

    /// Whether its thread has had it for a whole tick of the watchdog, or has stepped it aside.
    #[inline(always)]
    pub fn is_stalled(&self) -> bool {
        self.stalled_at.load(Relaxed) == self.switches()
    }

    pub(super) fn clear_stall(&self) -> bool {
        self.stalled_at.load(Relaxed) != u64::MAX && self.stalled_at.swap(u64::MAX, Relaxed) != u64::MAX
    }

    /// Opens its queue to carriers that have work of their own, and fires its timers. Returns when they are next
    /// due. This is for the watchdog, which has seen it stay at `switches`.
    pub fn relieve(&self, switches: u64, now: i64) -> i64 {
        self.stalled_at.store(switches, Relaxed);
        // With no other carrier to run them, firing some from here would only put the sleepers out of order.
        if self.scheduler.carrier_limit() == 1 {
            return NEVER;
        }
        if self.timers.next() <= now {
            self.give_away(self.timers.expire(None, now));
        }
        self.timers.next()
    }

    /// Wakes its claimed threads from outside. The usual ones cost the roster's lock once for all.
    fn give_away(&self, mut claimed: Batch) {
        let mut usual = Batch::new();
        while let Some(thread) = claimed.pop() {
            if thread.has(flag::BOUND | flag::RANKED) {
                wake(None, thread, Place::Back)
            } else {
                usual.push(thread)
            }
        }
        if !usual.is_empty() {
            self.scheduler.roster.share(usual);
        }
    }
}
