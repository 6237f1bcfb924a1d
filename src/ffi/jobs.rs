//! Many threads at a time.

use super::convert::status;
use super::runtime::choose;
use super::thread::{weft_fn, weft_spawn_options, weft_thread};
use super::versioned::read_options;
use crate::scheduler::{Carrier, Launch};
use crate::scope;
use crate::sys::{Errno, Result};
use crate::thread::Priority;
use std::ffi::{c_int, c_void};
use std::ptr;

/// One piece of a loop: the indexes from `begin` up to, but not including, `end`. A negative result stops the loop.
pub type weft_range_fn = Option<unsafe extern "C" fn(arg: *mut c_void, begin: usize, end: usize) -> c_int>;

/// Calls `body` on pieces that together cover the indexes from `begin` up to `end` once, on as many carriers as are
/// free, and waits for them all. A piece has `grain` indexes, or with 0 as many as balances the load.
///
/// Pieces run on threads of their own, as in a fail-fast scope. They may wait, even for each other: the rest go on
/// meanwhile. The first negative result cancels the others and is returned. So is -ECANCELED, if a cancel of the
/// caller reaches them. Some pieces may then have run, and some not.
///
/// Errors: those of weft_spawn; -ECANCELED; -EINVAL if `end` is below `begin`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_parallel_for(
    begin: usize,
    end: usize,
    grain: usize,
    body: weft_range_fn,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: the header's rules.
    unsafe { weft_parallel_for_with(begin, end, grain, body, arg, ptr::null()) }
}

/// weft_parallel_for with options for the threads that run the pieces, such as another runtime.
///
/// Errors: those of weft_parallel_for and weft_spawn_with; -EINVAL for WEFT_SPAWN_UNSTARTED or a name counter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_parallel_for_with(
    begin: usize,
    end: usize,
    grain: usize,
    body: weft_range_fn,
    arg: *mut c_void,
    options: *const weft_spawn_options,
) -> c_int {
    let call = || -> Result<c_int> {
        // SAFETY: the header's rules.
        unsafe {
            let (options, mut model) = (read_options(options)?, scope::launch(arg));
            options.apply(&mut model)?;
            let is_valid = begin <= end && !model.unstarted && options.name_counter.is_null();
            let body = body.filter(|_| is_valid).ok_or(Errno::INVAL)?;
            let runtime = choose(options.runtime, Carrier::current())?;
            scope::parallel_for(&runtime.scheduler, begin..end, grain, body, model)
        }
    };
    call().unwrap_or_else(Errno::code)
}

/// Starts `count` threads, or on failure none. Thread i runs `entry((char *)args + i * stride)`, and its handle is
/// `out[i]`. All of `out` is written before any can run. If it is NULL they are detached.
///
/// Errors: those of weft_spawn_with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_spawn_batch(
    out: *mut weft_thread,
    count: usize,
    entry: weft_fn,
    args: *mut c_void,
    stride: usize,
    options: *const weft_spawn_options,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        let (options, mut model) = (read_options(options)?, Launch::new(entry.ok_or(Errno::INVAL)?, args));
        model.detached = out.is_null();
        options.apply(&mut model)?;
        if model.detached && model.unstarted {
            return Err(Errno::INVAL);
        }
        let here = Carrier::current();
        choose(options.runtime, here)?.scheduler.spawn_batch(
            here,
            (count, stride),
            &model,
            |index, handle, extras| {
                if !out.is_null() {
                    out.add(index).write(handle.0);
                }
                extras.into_iter().for_each(|extras| options.number(extras));
            },
        )
    })
}

/// Ready threads of high priority run before the runtime's others, but a carrier gives those one turn in 9.
pub const WEFT_PRIORITY_HIGH: c_int = 1;
pub const WEFT_PRIORITY_NORMAL: c_int = 0;
/// Threads of low priority run when a carrier has nothing else to do, and otherwise get one turn in 33.
pub const WEFT_PRIORITY_LOW: c_int = -1;

pub(super) fn priority_from(number: i64) -> Result<Priority> {
    match number.try_into() {
        Ok(WEFT_PRIORITY_HIGH) => Ok(Priority::High),
        Ok(WEFT_PRIORITY_NORMAL) => Ok(Priority::Normal),
        Ok(WEFT_PRIORITY_LOW) => Ok(Priority::Low),
        _ => Err(Errno::INVAL),
    }
}

/// Changes the caller's priority to a WEFT_PRIORITY_* value, from its next wait or yield on.
///
/// Errors: -EINVAL; -EPERM on an OS thread.
#[unsafe(no_mangle)]
pub extern "C" fn weft_set_priority(priority: c_int) -> c_int {
    status(|| {
        let priority = priority_from(priority.into())?;
        Carrier::current()
            .and_then(Carrier::thread)
            .map(|thread| thread.set_priority(priority))
            .ok_or(Errno::PERM)
    })
}
