//! What an outsider can see of a thread that goes on running. Every answer can be out of date at once.
//!
//! A wait keeps its notes in fields that are idle meanwhile: its start in `outcome`, and its lock in `value`.

use super::{Handle, Reason, Thread};
use crate::sys::{atomic::Acquire, atomic::Relaxed, peek};

/// A time to about a millisecond, which wraps after 52 days.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Moment(pub u32);

impl Moment {
    const SHIFT: u32 = 20;

    #[inline(always)]
    pub fn of(time: i64) -> Self {
        Self((time >> Self::SHIFT) as u32)
    }

    pub fn elapsed(self, now: i64) -> i64 {
        i64::from(Self::of(now).0.wrapping_sub(self.0)) << Self::SHIFT
    }
}

/// Reads a word that its owner may be writing, or may have freed.
fn glimpse<T>(place: *const T) -> Option<u64> {
    peek::array(place as usize).map(u64::from_ne_bytes)
}

impl Thread {
    /// Must come before [`Self::arm`].
    #[inline(always)]
    pub fn note_start_of_wait(&self, start: Moment) {
        self.outcome.store(start.0, Relaxed);
    }

    /// Says where the lock that it is about to wait for keeps its owner's [identity](Self::identity).
    #[inline(always)]
    pub fn note_lock(&self, owner: &u64) {
        self.value.set(std::ptr::from_ref(owner).cast_mut().cast());
    }

    pub fn waiting_since(&self) -> Option<Moment> {
        self.waits_for()?;
        let since = Moment(self.outcome.load(Acquire));
        self.waits_for().map(|_| since)
    }

    /// The handle of whoever holds the lock that it waits for, or 0 for an OS thread.
    pub fn lock_owner(&self) -> Option<u64> {
        self.waits_for().filter(|reason| matches!(reason, Reason::Mutex | Reason::RwLock))?;
        let owner = glimpse(glimpse(self.value.as_ptr())? as *const u64).filter(|&owner| owner != 0)?;
        Some(if owner < Handle::END { owner } else { 0 })
    }

    /// The thread that waits for its end. An OS thread is none, and its block may be gone.
    pub fn joiner(&self) -> Option<Handle> {
        let joiner =
            Some(self.joiner.load(Acquire)).filter(|joiner| !joiner.is_null() && !self.has_ended())?;
        let life = glimpse(joiner.wrapping_byte_add(std::mem::offset_of!(Self, life)))?;
        Some(Handle::in_word(life)).filter(|handle| handle.0 != 0)
    }

    pub fn entry_address(&self) -> Option<usize> {
        glimpse(self.entry.as_ptr()).map(|entry| entry as usize)
    }
}
