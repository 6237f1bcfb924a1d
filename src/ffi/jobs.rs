//! Many threads at a time.

use super::convert::read_options;
use super::runtime::choose;
use super::thread::weft_spawn_options;
use crate::scheduler::Carrier;
use crate::scope;
use crate::sys::{Errno, Result};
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
    call().unwrap_or_else(|error| -error.0)
}
