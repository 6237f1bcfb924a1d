//! The semaphore, the wait group, the event, the barrier and the parker.

use super::convert::{opaque, with};
use crate::sync::{Barrier, Event, Parker, Semaphore, WaitGroup};
use crate::wait::Timeout;
use std::ffi::c_int;

/// A semaphore, with no permits when zeroed. Waiters are served strictly in order, so a large request holds up
/// smaller ones behind it and never starves.
#[repr(C)]
pub struct weft_sem {
    opaque: [u64; 8],
}

/// Counts work that is not done. When the count reaches 0, every waiter is woken.
#[repr(C)]
pub struct weft_waitgroup {
    opaque: [u64; 8],
}

/// A flag that threads can wait for. It is not set when zeroed.
#[repr(C)]
pub struct weft_event {
    opaque: [u64; 8],
}

/// A meeting point for a number of threads, which can be used again and again.
#[repr(C)]
pub struct weft_barrier {
    opaque: [u64; 8],
}

/// Holds at most one permit, for building other primitives. It has none when zeroed. Waiters are served in order.
#[repr(C)]
pub struct weft_parker {
    opaque: [u64; 8],
}

opaque!(weft_sem => Semaphore, weft_waitgroup => WaitGroup, weft_event => Event, weft_barrier => Barrier, weft_parker => Parker);

/// Takes all of `permits`, or none.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_sem_acquire(sem: *mut weft_sem, permits: u32, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            sem,
            #[inline(always)]
            |sem, caller| sem.acquire(caller, permits, Timeout::new(timeout_ns)?),
        )
    }
}

/// Errors: -EOVERFLOW if it would hold more than UINT32_MAX; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_sem_release(sem: *mut weft_sem, permits: u32) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            sem,
            #[inline(always)]
            |sem, caller| sem.release(caller, permits),
        )
    }
}

/// Errors: -EOVERFLOW if the count would pass UINT32_MAX; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_waitgroup_add(group: *mut weft_waitgroup, count: u32) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            group,
            #[inline(always)]
            |group, caller| group.add(caller, count),
        )
    }
}

/// Takes one off the count.
///
/// Errors: -EINVAL, also if the count is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_waitgroup_done(group: *mut weft_waitgroup) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            group,
            #[inline(always)]
            |group, caller| group.done(caller),
        )
    }
}

/// Waits until the count is 0.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_waitgroup_wait(group: *mut weft_waitgroup, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            group,
            #[inline(always)]
            |group, caller| group.pass(caller, 0, Timeout::new(timeout_ns)?),
        )
    }
}

/// Sets the event, and wakes every waiter, even if it is reset at once.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_event_set(event: *mut weft_event) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(event, |event, caller| {
            event.set(caller, true);
            Ok(())
        })
    }
}

/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_event_reset(event: *mut weft_event) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(event, |event, caller| {
            event.set(caller, false);
            Ok(())
        })
    }
}

/// Returns 1 if it is set, and otherwise 0.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_event_is_set(event: *mut weft_event) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(event, |event, caller| Ok(event.is_set(caller))) }
}

/// Waits until it is set.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_event_wait(event: *mut weft_event, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(event, |event, caller| event.pass(caller, 0, Timeout::new(timeout_ns)?)) }
}

/// Waits until `parties` threads are here. Returns 1 in the last to come, and 0 in the others. A thread whose
/// wait fails does not count, and the others go on waiting.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EINVAL, also if `parties` is 0 or differs from that of those who wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_barrier_wait(
    barrier: *mut weft_barrier,
    parties: u32,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(barrier, |barrier, caller| barrier.wait(caller, parties, Timeout::new(timeout_ns)?)) }
}

/// Waits for the permit, and takes it. It never returns spuriously.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_park(parker: *mut weft_parker, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            parker,
            #[inline(always)]
            |parker, caller| parker.pass(caller, 0, Timeout::new(timeout_ns)?),
        )
    }
}

/// Gives the permit. Permits do not add up.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_unpark(parker: *mut weft_parker) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            parker,
            #[inline(always)]
            |parker, caller| {
                parker.unpark(caller);
                Ok(())
            },
        )
    }
}
