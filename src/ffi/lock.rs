//! Mutexes, the condition variable, the read-write lock and once.

use super::convert::{inner, opaque, with, with_shortcut};
use super::thread::weft_fn;
use crate::sync::{Cond, Mutex, Once, RwLock};
use crate::sys::Errno;
use crate::wait::{Caller, Timeout};
use std::ffi::{c_int, c_void};

/// A lock that its owner may hold across any wait. Like every struct with an `opaque` field, it is ready when
/// zeroed, needs no destroy call, and must not be moved while in use. A thread that it has woken may free it at once.
///
/// Waiters are woken in order. A running thread may overtake the first, but after four such losses the first is
/// handed the mutex.
#[repr(C)]
pub struct weft_mutex {
    opaque: [u64; 8],
}

/// A weft_mutex that its owner may lock again, and must unlock as often.
#[repr(C)]
pub struct weft_reentrant_mutex {
    opaque: [u64; 8],
}

/// A condition variable. It wakes threads in the order in which they began to wait, and never spuriously.
#[repr(C)]
pub struct weft_cond {
    opaque: [u64; 8],
}

/// A lock for many readers or one writer. They are served in the order in which they came, so neither side
/// starves, and a reader that locks again can deadlock with a writer that came in between.
#[repr(C)]
pub struct weft_rwlock {
    opaque: [u64; 8],
}

/// Lets one thread do something while all others who need it wait, as they would for a weft_mutex.
#[repr(C)]
pub struct weft_once {
    opaque: [u64; 8],
}

opaque!(weft_mutex => Mutex, weft_reentrant_mutex => Mutex, weft_cond => Cond, weft_rwlock => RwLock, weft_once => Once);

/// Locks the mutex. A cancel does not interrupt it.
///
/// Errors: -EDEADLK if the caller holds it; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_mutex_lock(mutex: *mut weft_mutex) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with_shortcut(mutex, Mutex::lock_quickly, |mutex, caller| mutex.lock(caller, Timeout::UNINTERRUPTED))
    }
}

/// Locks the mutex, within a time.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EDEADLK if the caller holds it; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_mutex_lock_for(mutex: *mut weft_mutex, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            mutex,
            #[inline(always)]
            |mutex, caller| mutex.lock(caller, Timeout::new(timeout_ns)?),
        )
    }
}

/// Errors: -EPERM if the caller does not hold it; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_mutex_unlock(mutex: *mut weft_mutex) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with_shortcut(mutex, Mutex::unlock_quickly, |mutex, caller| mutex.unlock(caller)) }
}

/// Locks the mutex, or locks it again. A cancel does not interrupt it.
///
/// Errors: -EOVERFLOW past 2^32 levels; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_reentrant_mutex_lock(mutex: *mut weft_reentrant_mutex) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(mutex, |mutex, caller| mutex.lock_reentrant(caller, Timeout::UNINTERRUPTED)) }
}

/// Errors: -ETIMEDOUT; -ECANCELED; -EOVERFLOW past 2^32 levels; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_reentrant_mutex_lock_for(
    mutex: *mut weft_reentrant_mutex,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(mutex, |mutex, caller| mutex.lock_reentrant(caller, Timeout::new(timeout_ns)?)) }
}

/// Undoes one lock.
///
/// Errors: -EPERM if the caller does not hold it; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_reentrant_mutex_unlock(mutex: *mut weft_reentrant_mutex) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(mutex, |mutex, caller| mutex.unlock_reentrant(caller)) }
}

/// Unlocks `mutex` and waits for a signal. The caller holds the mutex again on every return. A wait that fails
/// has not used up a signal.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EPERM if the caller does not hold the mutex; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_cond_wait(
    cond: *mut weft_cond,
    mutex: *mut weft_mutex,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(cond, |cond, caller| cond.wait(caller, inner(mutex)?, Timeout::new(timeout_ns)?)) }
}

/// Wakes the thread that has waited longest, if there is one.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_cond_signal(cond: *mut weft_cond) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with_shortcut(cond, Cond::signal_quickly, |cond, caller| {
            cond.signal(caller);
            Ok(())
        })
    }
}

/// Wakes every thread that waits.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_cond_broadcast(cond: *mut weft_cond) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(cond, |cond, caller| {
            cond.broadcast(caller);
            Ok(())
        })
    }
}

/// Locks for reading. A cancel does not interrupt it.
///
/// Errors: -EDEADLK if the caller is the writer; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_rwlock_read(lock: *mut weft_rwlock) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            lock,
            #[inline(always)]
            |lock, caller| lock.read(caller, Timeout::UNINTERRUPTED),
        )
    }
}

/// Errors: -ETIMEDOUT; -ECANCELED; -EDEADLK if the caller is the writer; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_rwlock_read_for(lock: *mut weft_rwlock, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            lock,
            #[inline(always)]
            |lock, caller| lock.read(caller, Timeout::new(timeout_ns)?),
        )
    }
}

/// Errors: -EPERM if there is no reader; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_rwlock_read_unlock(lock: *mut weft_rwlock) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            lock,
            #[inline(always)]
            |lock, caller| lock.unlock_read(caller),
        )
    }
}

/// Locks for writing. A cancel does not interrupt it.
///
/// Errors: -EDEADLK if the caller is the writer; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_rwlock_write(lock: *mut weft_rwlock) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            lock,
            #[inline(always)]
            |lock, caller| lock.write(caller, Timeout::UNINTERRUPTED),
        )
    }
}

/// Errors: -ETIMEDOUT; -ECANCELED; -EDEADLK if the caller is the writer; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_rwlock_write_for(lock: *mut weft_rwlock, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            lock,
            #[inline(always)]
            |lock, caller| lock.write(caller, Timeout::new(timeout_ns)?),
        )
    }
}

/// Errors: -EPERM if the caller is not the writer; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_rwlock_write_unlock(lock: *mut weft_rwlock) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(
            lock,
            #[inline(always)]
            |lock, caller| lock.unlock_write(caller),
        )
    }
}

/// Returns 0 once the work is done, or 1 if it falls to the caller, who must then call weft_once_leave.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EDEADLK from inside the work; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_once_enter(once: *mut weft_once, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(once, |once, caller| once.enter(caller, Timeout::new(timeout_ns)?)) }
}

/// Ends the caller's turn. If `done` is 0, the work falls to the next thread that enters.
///
/// Errors: -EPERM if it is not the caller's turn; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_once_leave(once: *mut weft_once, done: c_int) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(once, |once, caller| once.leave(caller, done != 0)) }
}

/// Calls `work(arg)` unless it has been done, and returns when it has. A cancel does not interrupt it.
///
/// Errors: -EDEADLK from inside `work`; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_once_run(once: *mut weft_once, work: weft_fn, arg: *mut c_void) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(once, |once, caller| {
            let work = work.ok_or(Errno::INVAL)?;
            if once.enter(caller, Timeout::UNINTERRUPTED)? {
                work(arg);
                once.leave(&Caller::current(), true)?;
            }
            Ok(())
        })
    }
}
