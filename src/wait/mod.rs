//! The one way to park, and the waits on threads themselves.
//!
//! Every wait has the same four steps, for virtual threads and OS threads alike:
//!
//! 1. [`Caller::arm`], and enlist with each source under that source's lock.
//! 2. [`Caller::park`], which adds the deadline and the cancel request as sources.
//! 3. One source wins [`Thread::claim`], and calls [`Caller::wake`] once it has released its lock.
//! 4. The thread withdraws from the sources that lost.

mod descriptors;
mod frames;
mod limit;
mod line;
mod quick;
mod threads;

pub use frames::Frames;
pub use limit::{Limit, Timeout};
pub use line::{Line, Wakes};
pub use quick::{Quick, Status};
pub use threads::{cancel, detach, start};

use crate::base::{Dice, Token};
use crate::scheduler::{self, Carrier, Place};
use crate::sys::clock::{self, NEVER};
use crate::sys::{Errno, Result, sanitizer};
use crate::thread::{Outcome, Reason, Thread, WaitMode, flag};
use std::cell::Cell;

/// Whoever is making the current call into weft. It must not be kept across a call into the program, which may
/// move the thread to another carrier.
pub struct Caller {
    thread: &'static Thread,
    carrier: Option<&'static Carrier>,
}

/// The control block with which the calling OS thread waits.
#[cfg(not(all(test, loom)))]
#[inline(never)]
fn own_block() -> &'static Thread {
    crate::sys::os_thread::lasting_local!(static BLOCK: Thread = Thread::new(flag::BLOCKS));
    // SAFETY: the block has no destructor, and others refer to it only while its OS thread waits.
    BLOCK.with(|block| unsafe { &*std::ptr::from_ref(block) })
}

#[cfg(all(test, loom))]
loom::thread_local!(static MODEL_BLOCK: std::cell::Cell<Option<&'static Thread>> = Default::default());

#[cfg(all(test, loom))]
fn own_block() -> &'static Thread {
    MODEL_BLOCK.with(std::cell::Cell::get).expect("the model has named its caller")
}

impl Caller {
    #[inline(always)]
    pub fn current() -> Self {
        let carrier = Carrier::current();
        Self { thread: carrier.and_then(Carrier::thread).unwrap_or_else(own_block), carrier }
    }

    /// It is also [`Self::current`] from now on.
    #[cfg(all(test, loom))]
    pub fn for_model(thread: &'static Thread) -> Self {
        MODEL_BLOCK.with(|block| block.set(Some(thread)));
        Self { thread, carrier: None }
    }

    #[inline(always)]
    pub fn thread(&self) -> &'static Thread {
        self.thread
    }

    #[inline(always)]
    pub fn carrier(&self) -> Option<&'static Carrier> {
        self.carrier
    }

    /// The carrier, if the caller is a virtual thread that can leave it.
    #[inline(always)]
    fn mounted_on(&self) -> Option<&'static Carrier> {
        self.carrier.filter(|_| !self.thread.has(flag::BLOCKS))
    }

    #[inline(always)]
    pub fn token(&self) -> Option<&'static Token> {
        self.carrier.and_then(Carrier::token)
    }

    /// Fails if a wait that can be cancelled must not begin.
    #[inline(always)]
    pub fn check_cancel(&self) -> Result {
        if !self.thread.is_cancelled() || self.thread.is_shielded() {
            return Ok(());
        }
        sanitizer::acquire(self.thread);
        Err(Errno::CANCELED)
    }

    /// Makes a thread that the caller has claimed ready. It runs here next, unless another carrier takes it.
    #[inline(always)]
    pub fn wake(&self, thread: &'static Thread) {
        sanitizer::release(thread);
        scheduler::wake(self.carrier, thread, Place::Next);
    }

    /// Marks a step of work that did not park.
    #[inline(always)]
    pub fn count_operation(&self) {
        if let Some(carrier) = self.carrier {
            carrier.count_operation();
        }
    }

    /// `bound` is not 0, and fits in 32 bits.
    #[inline(always)]
    pub fn random_below(&self, bound: usize) -> usize {
        thread_local!(static OUTSIDE: Dice = Dice::new(0));
        match self.carrier {
            Some(carrier) => carrier.dice().below(bound),
            // A model must take the same steps each time.
            None if cfg!(loom) => 0,
            None => OUTSIDE.with(|dice| dice.below(bound)),
        }
    }

    /// Begins a wait on one source. [`Self::park`] must follow.
    #[inline(always)]
    pub fn arm(&self, reason: Reason, limit: Limit) {
        let mode = match (limit.cancellable, limit.deadline) {
            (true, _) => WaitMode::Cancellable,
            (false, NEVER) => WaitMode::OneSource,
            (false, _) => WaitMode::Uncancellable,
        };
        self.arm_as(reason, mode);
    }

    /// [`Self::arm`] for a wait that several sources may try to end.
    #[inline(always)]
    fn arm_contested(&self, reason: Reason, limit: Limit) {
        self.arm_as(reason, if limit.cancellable { WaitMode::Cancellable } else { WaitMode::Uncancellable });
    }

    #[inline(always)]
    fn arm_as(&self, reason: Reason, mode: WaitMode) {
        if let Some(carrier) = self.carrier {
            self.thread.note_start_of_wait(carrier.moment());
        }
        self.thread.arm(reason, mode);
    }

    /// Returns when the wait has been claimed, by a source or by `limit`.
    #[inline(always)]
    pub fn park(&mut self, limit: Limit) -> Outcome {
        let thread = self.thread;
        if limit.cancellable && thread.is_cancelled() && thread.claim(Outcome::CANCELLED) {
            sanitizer::acquire(thread);
            return Outcome::CANCELLED;
        }
        match self.mounted_on() {
            Some(carrier) if limit.deadline == NEVER => self.carrier = Some(carrier.suspend(thread)),
            Some(carrier) => {
                let timers = carrier.set_timer(thread, limit.deadline);
                self.carrier = Some(carrier.suspend(thread));
                if thread.outcome() != Outcome::TIMED_OUT {
                    timers.cancel(self.token(), thread);
                }
            }
            None => block(thread, self.carrier, limit.deadline),
        }
        thread.outcome()
    }

    #[inline(always)]
    pub fn yield_now(&mut self) {
        match self.carrier {
            Some(carrier) if !self.thread.has(flag::BLOCKS | flag::RANKED) => {
                self.carrier = Some(carrier.yield_now(self.thread));
            }
            _ => self.carrier = yield_otherwise(self.thread, self.carrier),
        }
    }

    /// For a call that might have parked anyway.
    #[inline(always)]
    pub fn yield_if_tangled(&mut self) {
        if let Some(carrier) = self.mounted_on().filter(|carrier| carrier.suspects_a_tangle()) {
            self.carrier = Some(carrier.yield_by_rank(self.thread));
        }
    }

    /// Yields if the running thread has used up its slice, and says whether it did.
    #[inline(always)]
    pub fn checkpoint() -> bool {
        let Some(carrier) = Carrier::current().filter(|carrier| carrier.is_stalled()) else { return false };
        let thread = carrier.thread().filter(|thread| !thread.has(flag::BLOCKS) && carrier.is_slice_over());
        thread.map(|thread| carrier.yield_by_rank(thread)).is_some()
    }

    #[inline(always)]
    pub fn sleep(&mut self, duration: Timeout) -> Result {
        self.check_cancel()?;
        if duration.is_zero() {
            self.yield_now();
            return Ok(());
        }
        let limit = self.limit(duration);
        self.arm(Reason::Sleep, limit);
        if self.park(limit) == Outcome::CANCELLED { Err(Errno::CANCELED) } else { Ok(()) }
    }
}

#[cold]
#[inline(never)]
fn yield_otherwise(thread: &'static Thread, carrier: Option<&'static Carrier>) -> Option<&'static Carrier> {
    if thread.has(flag::BLOCKS) {
        std::thread::yield_now();
        return carrier;
    }
    carrier.map(|carrier| carrier.yield_by_rank(thread))
}

#[inline(never)]
fn block(thread: &Thread, carrier: Option<&Carrier>, deadline: i64) {
    block_in(thread, carrier, deadline, |deadline| await_signal(thread, deadline));
}

/// Has `wait` block the OS thread until `thread`'s wait has ended.
fn block_in(thread: &Thread, carrier: Option<&Carrier>, deadline: i64, wait: impl FnOnce(i64)) {
    scheduler::block_until(carrier, deadline, wait);
    // A thread that parks does this when it arrives on a carrier.
    sanitizer::acquire(thread);
}

/// An OS thread that sleeps costs its waker a system call, and falls so far behind that it soon has to sleep again.
fn spin_first(thread: &Thread) {
    const SPIN: i64 = 5 * clock::MICROSECOND;
    /// How many waits go without a spin after one that was in vain.
    const REST: u8 = 3;
    thread_local!(static RESTING: Cell<u8> = const { Cell::new(0) });
    RESTING.set(match RESTING.get() {
        0 if clock::spin_within(SPIN, || thread.signal.is_raised()) => 0,
        0 => REST,
        left => left - 1,
    });
}

fn await_signal(thread: &Thread, deadline: i64) {
    if !cfg!(loom) {
        spin_first(thread);
    }
    // A source that wins against the deadline is about to raise the signal, and must find the block still there.
    if !thread.signal.wait(deadline) && !thread.claim(Outcome::TIMED_OUT) {
        thread.signal.wait(NEVER);
    }
}
