//! Carriers, run queues, stealing and idling.
//!
//! A *carrier* is an OS thread that runs threads from its own [`queue`]. One thread switches straight to the
//! next ([`dispatch`]). Now and then, and whenever the queue is empty, the carrier goes *home* to its own stack,
//! where it does its [`upkeep`] or a [`search`] for work. An *outsider* is any OS thread that is not one of this
//! scheduler's carriers. It puts threads in the *shared queue*, which the [`roster`] keeps together with the
//! list of sleeping carriers. A *spare* is a carrier that stands in for one that is *excused* because it is
//! pinned. A *job* is a function that runs at home, and has no stack of its own.
//!
//! No ready thread is forgotten:
//!
//! - A carrier sleeps only with its own queue empty. Others add to that queue only under the roster's lock.
//! - The shared queue and the sleepers are under that one lock. Whoever adds to the queue wakes a sleeper, unless
//!   a carrier is searching. The last one to stop searching looks at the queue afterwards.
//! - A carrier that is awake takes from the shared queue at each upkeep.
//!
//! A carrier that adds to its own queue also calls for help, but without a fence, so the call can be missed. That
//! only matters if the carrier then stalls, and the watchdog repeats the call for a stalled carrier.

mod alarm;
mod anchor;
pub mod berth;
mod caps;
mod careful;
mod carrier;
mod compact;
mod crew;
mod dispatch;
#[cfg(all(test, loom))]
mod for_models;
mod hop;
mod hosted;
mod inflow;
mod mark;
mod observe;
mod outfit;
mod own_stack;
mod poll;
mod priority;
pub mod queue;
mod region;
pub mod roster;
mod search;
mod settings;
mod spawn;
mod switch_hooks;
mod theft;
mod time;
mod upkeep;

pub use caps::Caps;
pub use carrier::{Carrier, Counters};
pub use hosted::{Seat, Shift, is_only_host_of, needs_a_host};
pub use observe::{Observer, Passage};
pub use outfit::Outfit;
pub use own_stack::on_own_stack;
pub use queue::Place;
pub use region::{Absence, Region};
pub use spawn::{Launch, wake, wake_all};
pub use switch_hooks::SwitchHooks;
pub use time::{Errand, block_until, now};
pub use upkeep::next_job;

use crate::base::{Alone, Signal, try_collect};
use crate::driver::{Poller, Timers};
use crate::sys::Result;
use crate::sys::atomic::{Acquire, AtomicBool, AtomicU64, Relaxed, SeqCst};
use crate::thread::Thread;
use anchor::Anchor;
use crew::Crew;
use crossbeam_utils::CachePadded;
use roster::Roster;
use std::sync::{Arc, OnceLock};

pub struct Scheduler {
    roster: Roster,
    crew: Crew,
    /// One wheel for each regular carrier. Spares borrow them, and so can retire at any time.
    timers: Box<[CachePadded<Timers>]>,
    poller: OnceLock<Arc<Poller>>,
    closing: AtomicBool,
    /// Sends every spawn the [`careful`] way.
    needs_care: AtomicBool,
    outfit: Outfit,
    spawned_outside: CachePadded<AtomicU64>,
    watchdog: Anchor,
    observer: Option<Observer>,
    /// How many of its threads are in another runtime, and how many have ended there or were cancelled alarms.
    away: CachePadded<AtomicU64>,
    ended_away: CachePadded<AtomicU64>,
    host: Option<hosted::Host>,
    virtual_clock: Option<time::VirtualClock>,
}

impl Scheduler {
    pub fn new(carriers: usize, max_spares: usize) -> Result<Self> {
        let watchdog = Anchor::new()?;
        let timers = try_collect((0..carriers).map(|_| Timers::new().map(CachePadded::new)))?;
        Ok(Self {
            roster: Roster::new(carriers, max_spares, watchdog.signal())?,
            crew: Crew::new(carriers + max_spares)?,
            timers: timers.into(),
            poller: OnceLock::new(),
            closing: AtomicBool::new(false),
            needs_care: AtomicBool::new(settings::fix()),
            outfit: Outfit::default(),
            spawned_outside: CachePadded::new(AtomicU64::new(0)),
            watchdog,
            observer: None,
            away: CachePadded::default(),
            ended_away: CachePadded::default(),
            host: None,
            virtual_clock: None,
        })
    }

    /// Has `observer` told of every switch.
    pub fn observed_by(self, observer: Option<Observer>) -> Self {
        Self { observer, ..self }
    }

    pub fn with_outfit(self, outfit: Outfit) -> Self {
        Self { outfit, ..self }
    }

    /// How many carriers it has when none is pinned.
    pub fn width(&self) -> usize {
        self.timers.len()
    }

    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// Raised when a carrier wakes after [`Roster::let_watchdog_rest`].
    pub fn watchdog_signal(&self) -> &Signal {
        self.watchdog.signal()
    }

    #[inline(always)]
    pub fn owns(&self, thread: &Thread) -> bool {
        std::ptr::eq(thread.scheduler.load(Relaxed).cast(), self)
    }

    /// Makes every later spawn fail.
    pub fn refuse_spawns(&self) {
        self.closing.store(true, SeqCst);
        self.needs_care.store(true, SeqCst);
    }

    pub fn sum(&self, counter: impl Fn(&Counters) -> &AtomicU64) -> u64 {
        // Acquire: pairs with the Release in `bump`.
        self.carriers().map(|carrier| counter(&carrier.counters).load(Acquire)).sum()
    }

    pub fn spawned(&self) -> u64 {
        self.spawned_outside.load(SeqCst) + self.sum(|counters| &counters.spawned)
    }

    /// Threads and jobs that have not ended. It is never too low: whoever is seen to end was seen to spawn.
    pub fn live(&self) -> u64 {
        let ended = self.sum(|counters| &counters.ended) + self.ended_away.load(SeqCst);
        self.spawned() - ended
    }

    /// Wakes a carrier if there is work that it could take and nobody is looking.
    pub fn call_for_help(&self) {
        if !self.roster.call_for_shared()
            && self.roster.has_idle_hands()
            && self.carriers().any(|carrier| carrier.queue.movable() > 0)
        {
            self.roster.wake_thief();
        }
    }
}

pub fn reset_after_fork(alone: &Alone) {
    berth::reset_after_fork(alone);
    Caps::reset_after_fork(alone);
    anchor::reset_after_fork(alone);
}
