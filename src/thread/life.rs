//! The life word: a thread's handle, and what has been done with it.
//!
//! The handle is in the same word as the flags, so one compare-and-swap both checks it and acts on it.
//!
//! | Flag | Meaning |
//! | --- | --- |
//! | `LIVE` | The handle is valid. |
//! | `UNSTARTED` | Nobody has queued the thread yet. Whoever clears this must. |
//! | `CANCELLED` | Somebody has asked it to stop. |
//! | `DETACHED` | The thread releases its own block. |
//! | `JOINING` | A joiner has the sole right to release the block, and is in `joiner` or about to be. |
//! | `ENDED` | `value` holds the result. |
//! | `COMPACT` | A copy of the thread's flag, so that one test finds either this or a cancel. |

use super::{FRESH, Outcome, Thread};
use crate::sys::atomic::{AcqRel, Acquire, Relaxed, Release, SeqCst, spin_for, spin_until};
use crate::sys::{Errno, Result, sanitizer};
use std::ptr;

const LIVE: u64 = 1;
const UNSTARTED: u64 = 2;
const CANCELLED: u64 = 4;
const DETACHED: u64 = 8;
const JOINING: u64 = 16;
const ENDED: u64 = 32;
const COMPACT: u64 = 64;
const FLAG_BITS: u32 = 8;

pub(super) fn layout() -> serde_json::Value {
    serde_json::json!({"live": LIVE, "unstarted": UNSTARTED, "ended": ENDED, "handle_shift": FLAG_BITS})
}

/// A generation, above the block's index in the table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle(pub u64);

impl Handle {
    pub(super) const INDEX_BITS: u32 = 26;
    pub const MOST_THREADS: usize = 1 << Self::INDEX_BITS;
    const GENERATION: u64 = 1 << Self::INDEX_BITS;
    pub(super) const END: u64 = 1 << (u64::BITS - FLAG_BITS);

    pub(super) fn index(self) -> usize {
        (self.0 % Self::GENERATION) as usize
    }

    pub(super) fn word(self) -> u64 {
        self.0 << FLAG_BITS
    }

    pub(super) fn in_word(life: u64) -> Self {
        Self(life >> FLAG_BITS)
    }

    fn matches(self, life: u64) -> bool {
        life >> FLAG_BITS == self.0 && life & LIVE != 0
    }
}

/// What is left to do for a thread that has just ended.
pub enum Ending {
    Nothing,
    Release,
    Wake(&'static Thread),
}

pub enum Joining {
    /// The caller may take the result, and must release the block.
    Ended,
    /// The caller must arm itself and call [`Thread::set_joiner`].
    MustWait,
}

impl Thread {
    /// Gives a new block its first handle.
    pub fn number(&self, index: usize) {
        self.life.store(Handle(Handle::GENERATION + index as u64).word(), Relaxed);
    }

    #[inline(always)]
    pub fn handle(&self) -> Handle {
        Handle(self.life.load(Relaxed) >> FLAG_BITS)
    }

    /// What a lock knows its owner by: the handle, or for an OS thread a number that is no handle. It is not 0.
    #[inline(always)]
    pub fn identity(&self) -> u64 {
        match self.handle().0 {
            0 => Handle::END | ptr::from_ref(self) as u64,
            handle => handle,
        }
    }

    /// Gives an OS thread's block the [identity](Self::identity) of a thread that it stands in for, and no valid handle.
    pub fn succeed(&self, thread: &Self) {
        self.life.store(thread.handle().word(), Relaxed);
    }

    /// The handle, if it is valid.
    pub fn live_handle(&self) -> Option<Handle> {
        // Acquire: pairs with the Release in `transition_to_live`.
        let life = self.life.load(Acquire);
        (life & LIVE != 0).then_some(Handle(life >> FLAG_BITS))
    }

    #[inline(always)]
    pub fn is_cancelled(&self) -> bool {
        self.life.load(SeqCst) & CANCELLED != 0
    }

    #[inline(always)]
    pub fn is_cancelled_or_compact(&self) -> bool {
        self.life.load(SeqCst) & (CANCELLED | COMPACT) != 0
    }

    pub fn is_unstarted(&self) -> bool {
        self.life.load(Relaxed) & UNSTARTED != 0
    }

    pub fn has_ended(&self) -> bool {
        self.life.load(Relaxed) & ENDED != 0
    }

    /// Makes the handle valid, once the other fields are filled in.
    #[inline(always)]
    pub fn transition_to_live(&self, detached: bool, unstarted: bool) -> Handle {
        self.transition_to_live_as(detached, unstarted, false)
    }

    #[inline(always)]
    pub fn transition_to_live_as(&self, detached: bool, unstarted: bool, compact: bool) -> Handle {
        let handle = self.handle();
        let flags = LIVE | if detached { DETACHED } else { 0 } | if unstarted { UNSTARTED } else { 0 };
        self.context.store(FRESH, Relaxed);
        self.shields.set(0);
        self.life.store(handle.word() | flags | if compact { COMPACT } else { 0 }, Release);
        handle
    }

    /// Applies `change` to the word if `handle` is valid, and returns the old word.
    #[inline(always)]
    fn update(&self, handle: Handle, change: impl Fn(u64) -> Result<u64>) -> Result<u64> {
        let mut life = self.life.load(Acquire);
        loop {
            if !handle.matches(life) {
                return Err(Errno::SRCH);
            }
            match self.life.compare_exchange(life, change(life)?, SeqCst, Acquire) {
                Ok(_) => return Ok(life),
                Err(seen) => life = seen,
            }
        }
    }

    /// On success the caller must queue the thread.
    pub fn transition_to_started(&self, handle: Handle) -> Result {
        self.update(
            handle,
            |life| if life & UNSTARTED != 0 { Ok(life & !UNSTARTED) } else { Err(Errno::ALREADY) },
        )
        .map(drop)
    }

    /// Returns true if that ended a wait, in which case the caller must wake the thread.
    pub fn transition_to_cancelled(&self, handle: Handle) -> Result<bool> {
        sanitizer::release(self);
        self.update(handle, |life| Ok(life | CANCELLED))?;
        Ok(self.claim_for_cancel(handle))
    }

    /// Returns true if the thread has ended, in which case the caller must release the block.
    pub fn transition_to_detached(&self, handle: Handle) -> Result<bool> {
        Ok(self.update(handle, |life| unclaimed(life).map(|()| life | DETACHED))? & ENDED != 0)
    }

    /// Takes the sole right to the result. Unless `may_wait`, the thread must have ended.
    #[inline(always)]
    pub fn transition_to_joining(&self, handle: Handle, may_wait: bool) -> Result<Joining> {
        let life = self.update(handle, |life| {
            unclaimed(life)?;
            if may_wait || life & ENDED != 0 { Ok(life | JOINING) } else { Err(Errno::TIMEDOUT) }
        })?;
        Ok(if life & ENDED != 0 { Joining::Ended } else { Joining::MustWait })
    }

    #[inline(always)]
    pub fn set_joiner(&self, joiner: &'static Thread) {
        // Release: pairs with the Acquire in `transition_to_ended`, which then sees the joiner armed.
        self.joiner.store(ptr::from_ref(joiner).cast_mut(), Release);
    }

    /// Only for comparing. It is null without a joiner.
    pub fn joiner_address(&self) -> *const Thread {
        self.joiner.load(Relaxed)
    }

    /// Withdraws a joiner whose wait was ended by something else. Fails if the thread has ended meanwhile, and
    /// the join then goes ahead.
    pub fn abandon_join(&self, joiner: &'static Thread) -> bool {
        self.joiner.store(ptr::null_mut(), Relaxed);
        let give_up = |life| (life & ENDED == 0).then_some(life & !JOINING);
        if self.life.try_update(AcqRel, Acquire, give_up).is_ok() {
            return true;
        }
        // The thread is about to try a claim, which must not reach the joiner's next wait.
        self.set_joiner(joiner);
        spin_until(|| self.passed_over.load(Acquire));
        self.passed_over.store(false, Relaxed);
        false
    }

    /// Publishes `value` as the result. Unless told to release it, the caller must not touch the block again.
    #[inline(always)]
    pub fn transition_to_ended(&self) -> Ending {
        let life = self.life.fetch_add(ENDED, AcqRel);
        if life & DETACHED != 0 {
            return Ending::Release;
        }
        if life & JOINING != 0 {
            // SAFETY: the joiner waits until it is woken or passed over.
            let joiner = spin_for(|| unsafe { self.joiner.load(Acquire).as_ref() });
            if joiner.claim(Outcome::WOKEN) {
                return Ending::Wake(joiner);
            }
            // Release: pairs with the Acquire in `abandon_join`.
            self.passed_over.store(true, Release);
        }
        Ending::Nothing
    }

    /// Makes the handle stale. Returns false if the block has run out of generations, and must not be reused.
    #[inline(always)]
    pub(super) fn transition_to_free(&self) -> bool {
        let next = Handle(self.handle().0 + Handle::GENERATION);
        self.joiner.store(ptr::null_mut(), Relaxed);
        self.life.store(next.word(), Release);
        self.extras.clear();
        next.0 < Handle::END
    }
}

/// Fails if somebody already has the right to release the block.
#[inline(always)]
fn unclaimed(life: u64) -> Result {
    match life {
        _ if life & (DETACHED | JOINING) == 0 => Ok(()),
        // The handle is as good as stale.
        _ if life & ENDED != 0 => Err(Errno::SRCH),
        _ => Err(Errno::INVAL),
    }
}
