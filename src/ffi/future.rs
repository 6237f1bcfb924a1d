//! Futures.

use super::convert::{array, inner, opaque, status, store, with};
use crate::sync::{self, Case, Future};
use crate::sys::{Errno, Result};
use crate::wait::{Caller, Timeout};
use std::ffi::{c_int, c_void};

/// A result that is given once, from any thread, and wakes every waiter. It is unfinished when zeroed, and must
/// stay valid until the calls that wait for it have returned.
#[repr(C)]
pub struct weft_future {
    opaque: [u64; 8],
}

opaque!(weft_future => Future);

/// Errors: -EALREADY if it is finished; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_future_complete(future: *mut weft_future, value: *mut c_void) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(future, |future, caller| future.finish(caller, Ok(value))) }
}

/// Finishes it with `error`, which must be negative.
///
/// Errors: -EALREADY if it is finished; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_future_fail(future: *mut weft_future, error: c_int) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(future, |future, caller| {
            let error = error.checked_neg().filter(|&code| code > 0).ok_or(Errno::INVAL)?;
            future.finish(caller, Err(Errno(error)))
        })
    }
}

/// Returns 1 if it has been completed or failed, and otherwise 0.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_future_is_done(future: *mut weft_future) -> c_int {
    // SAFETY: the header's rules.
    unsafe { with(future, |future, caller| Ok(future.peek(caller).is_some())) }
}

/// Waits until it is finished, and stores its value unless `value` is NULL.
///
/// Errors: the one that it was failed with; -ETIMEDOUT; -ECANCELED; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_future_wait(
    future: *mut weft_future,
    value: *mut *mut c_void,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        with(future, |future, caller| {
            future.wait(caller, Timeout::new(timeout_ns)?).map(|result| store(value, result))
        })
    }
}

/// # Safety
/// The header's rules.
unsafe fn all<'a>(futures: *const *mut weft_future, count: usize) -> Result<&'a [&'a Future]> {
    // SAFETY: the caller's promise. A pointer that is not null has the layout of a reference.
    unsafe {
        let own = Caller::current().thread();
        array(futures, count)?
            .iter()
            .try_for_each(|&future| inner(future).and(own.check_shareable(future)))?;
        array(futures.cast(), count)
    }
}

/// Waits until one is finished, in whichever way, and returns its index.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -ENOMEM; -EINVAL, also for no futures or more than 65,536.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_future_wait_any(
    futures: *const *mut weft_future,
    count: usize,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        status(|| {
            let futures = Some(all(futures, count)?).filter(|all| !all.is_empty()).ok_or(Errno::INVAL)?;
            let case = |index: usize| Case::Future(futures[index]);
            Ok(sync::select(&mut Caller::current(), count, case, Caller::park, Timeout::new(timeout_ns)?)?.0)
        })
    }
}

/// Waits until every one is finished, in whichever way.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_future_wait_all(
    futures: *const *mut weft_future,
    count: usize,
    timeout_ns: i64,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        status(|| {
            Future::wait_all(
                &mut Caller::current(),
                all(futures, count)?.iter().copied(),
                Timeout::new(timeout_ns)?,
            )
        })
    }
}
