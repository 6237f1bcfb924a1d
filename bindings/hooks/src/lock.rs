//! Waiting for one of the C library's locks.
//!
//! The real lock does the excluding, so OS threads and other processes take part as ever. A virtual thread only
//! tries it, and waits in a [`line`] between tries. Each hooked unlock wakes the first in the line.
//!
//! Some unlocks are not hooked: those of other processes, and the one inside an OS thread's `pthread_cond_wait`.
//! So the first in a line also tries again now and then. If it leaves the line without the lock, or with a lock that
//! others can share, it wakes the next.

use crate::call::Call;
use crate::errno::Result;
use crate::line::{self, Place};
use crate::time::{self, Backoff, Deadline, MICROSECOND};
use crate::{caller::Site, weft};
use libc::{EBUSY, ETIMEDOUT, timespec};
use std::ffi::c_int;

/// Most holders are running, and let go within this time. Not parking for those keeps other threads away from
/// the thread-local state of code that never expected to wait.
pub const BRIEF: i64 = 100 * MICROSECOND;

/// The methods return what the C functions do.
pub trait Lock {
    fn address(&self) -> usize;
    fn try_lock(&self) -> c_int;
    /// Blocks the OS thread. It is not used while [`Self::may_have_parked_holder`].
    fn block_until(&self, time: &timespec) -> c_int;
    /// It is true at least when a thread that is parked on this carrier could be taken for the caller.
    fn may_have_parked_holder(&self) -> bool;
    fn is_shared(&self) -> bool {
        false
    }
}

/// A bad deadline matters only if there is a wait.
#[inline(always)]
pub fn acquire(lock: &impl Lock, site: Site, deadline: impl FnOnce() -> Result<Deadline>) -> c_int {
    match lock.try_lock() {
        EBUSY => deadline().map_or_else(|error| error, |deadline| contend(lock, site, deadline)),
        result => result,
    }
}

#[cold]
fn contend(lock: &impl Lock, site: Site, deadline: Deadline) -> c_int {
    let mut call = Call::new();
    while !lock.may_have_parked_holder() {
        let until = time::now(libc::CLOCK_REALTIME) + BRIEF.min(deadline.left());
        match lock.block_until(&time::to_timespec(until)) {
            ETIMEDOUT if deadline.left() > 0 => {}
            result => return result,
        }
        if !site.may_be_allocator() && call.may_park() {
            break;
        }
    }
    call.may_park();
    let (mut place, mut backoff) = (Place::at_back(lock.address()), Backoff::new());
    let result = loop {
        let left = match (lock.try_lock(), deadline.left()) {
            (EBUSY, 0) => break ETIMEDOUT,
            (EBUSY, left) => left,
            (result, _) => break result,
        };
        if place.wait(if place.is_first { left.min(backoff.pause()) } else { left }) {
            place.return_to_front();
            backoff = Backoff::new();
        }
    };
    place.leave();
    if result != 0 || lock.is_shared() {
        line::wake_first(lock.address());
    }
    result
}

/// For after the real unlock.
#[inline(always)]
pub fn pass_on(address: usize) {
    /// A waiter on this carrier would never get a lock that the caller takes again at once.
    #[cold]
    fn let_it_run() {
        let mut call = Call::new();
        if weft::is_virtual() && call.may_park() {
            weft::weft_yield();
        }
    }
    if line::wake_first(address) {
        let_it_run();
    }
}
