//! A runtime's clock, which is the real one or a virtual one that moves only when it is told to.
//!
//! A deadline is always on the clock of the runtime whose thread waits for it.

use super::{Carrier, Scheduler};
use crate::sys::atomic::{AtomicI64, AtomicUsize, Relaxed, SeqCst};
use crate::sys::clock::{self, NEVER, SECOND};
use crate::sys::{Errno, Result};
use crate::thread::Thread;

/// Not 0, which as a scope's deadline means that there is none.
const EPOCH: i64 = SECOND;

pub(super) struct VirtualClock {
    now: AtomicI64,
    /// How many [`Errand`]s there are.
    errands: AtomicUsize,
}

impl VirtualClock {
    pub fn new() -> Self {
        Self { now: AtomicI64::new(EPOCH), errands: AtomicUsize::new(0) }
    }

    /// Begins or ends an errand on behalf of a ready thread. Only the host calls this.
    pub fn hold_for(&self, thread: &Thread, holds: bool) {
        match (thread.holds_clock.replace(holds), holds) {
            (false, true) => _ = self.errands.fetch_add(1, Relaxed),
            (true, false) => _ = self.errands.fetch_sub(1, Relaxed),
            _ => {}
        }
    }
}

/// While it lives, a virtual clock does not jump: work that takes real time must not lose to every timeout.
pub struct Errand(Option<&'static VirtualClock>);

impl Errand {
    pub fn begin(here: Option<&'static Carrier>) -> Self {
        let clock = here.and_then(|carrier| carrier.scheduler.virtual_clock.as_ref());
        clock.inspect(|clock| _ = clock.errands.fetch_add(1, Relaxed));
        Self(clock)
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        self.0.inspect(|clock| _ = clock.errands.fetch_sub(1, Relaxed));
    }
}

/// The time on the caller's clock.
#[inline]
pub fn now() -> i64 {
    Carrier::current().map_or_else(clock::now, |carrier| carrier.scheduler.now())
}

impl Scheduler {
    #[inline]
    pub fn now(&self) -> i64 {
        self.virtual_now().unwrap_or_else(clock::now)
    }

    #[inline]
    pub fn virtual_now(&self) -> Option<i64> {
        self.virtual_clock.as_ref().map(|clock| clock.now.load(SeqCst))
    }

    /// The time on this clock that is as far off as `deadline` is on the caller's.
    pub fn adopt_deadline(&self, here: Option<&Carrier>, deadline: i64) -> i64 {
        let theirs = here.and_then(|carrier| carrier.scheduler.virtual_now());
        if deadline == NEVER || theirs == self.virtual_now() {
            return deadline;
        }
        self.now().saturating_add((deadline - theirs.unwrap_or_else(clock::now)).max(0))
    }

    /// Moves a virtual clock on by `span`, and tells the host.
    pub fn advance(&self, span: i64) -> Result {
        let clock = self.virtual_clock.as_ref().filter(|_| span >= 0).ok_or(Errno::INVAL)?;
        let later = |now: i64| now.checked_add(span).filter(|&later| later < NEVER / 2);
        clock.now.try_update(SeqCst, SeqCst, later).map_err(|_| Errno::OVERFLOW)?;
        self.roster.hand_to(0, || ());
        Ok(())
    }

    /// Whether it has a virtual clock that no errand holds, and a timer to jump to.
    pub fn can_jump(&self) -> bool {
        self.virtual_clock.as_ref().is_some_and(|clock| clock.errands.load(Relaxed) == 0)
            && self.timers[0].next() != NEVER
    }

    /// Moves a virtual clock to when its timers are next due.
    pub(super) fn jump(&self) {
        self.virtual_clock.iter().for_each(|clock| _ = clock.now.fetch_max(self.timers[0].next(), SeqCst));
    }
}

/// Runs `wait`, which blocks the OS thread until the real time that it is given, while another carrier does the
/// caller's work. Nobody may be left to move a virtual clock meanwhile, so a wait that runs out moves it.
pub fn block_until(here: Option<&Carrier>, deadline: i64, wait: impl FnOnce(i64)) {
    let Some(carrier) = here else { return wait(deadline) };
    let Some(time) = carrier.scheduler.virtual_clock.as_ref().filter(|_| deadline != NEVER) else {
        return carrier.absent_for(|| wait(deadline));
    };
    let real = clock::now().saturating_add((deadline - time.now.load(SeqCst)).max(0));
    carrier.absent_for(|| wait(real));
    if clock::now() >= real {
        time.now.fetch_max(deadline, SeqCst);
    }
}
