//! Regions and checkpoints.

use super::convert::status;
use crate::scheduler::{Carrier, Region};
use crate::wait::Caller;
use std::ffi::c_int;

#[inline(always)]
fn enter(region: Region) -> c_int {
    status(|| Carrier::current().map_or(Ok(()), |carrier| carrier.enter(region)))
}

#[inline(always)]
fn leave(region: Region) -> c_int {
    status(|| Carrier::current().map_or(Ok(()), |carrier| carrier.leave(region)))
}

/// Begins a stay region, in which the caller parks as usual but always resumes on the same OS thread. Other
/// threads use that OS thread meanwhile, and the caller waits whenever one of them pins it.
///
/// Regions of every kind nest, end with their thread at the latest, and do nothing on an OS thread.
///
/// Errors: -EAGAIN at a depth of 65,535.
#[unsafe(no_mangle)]
pub extern "C" fn weft_stay_enter() -> c_int {
    enter(Region::Stay)
}

/// Errors: -EPERM outside a stay region.
#[unsafe(no_mangle)]
pub extern "C" fn weft_stay_leave() -> c_int {
    leave(Region::Stay)
}

/// Returns how many other threads can resume only on the caller's OS thread, and so would wait if the caller blocked
/// it. That is a reason to make a call through weft_blocking. It is 0 on an OS thread and in a pin region, where
/// the caller cannot make way for them.
#[unsafe(no_mangle)]
pub extern "C" fn weft_stay_count() -> c_int {
    status(|| Ok(Carrier::current().map_or(0, Carrier::neighbours)))
}

/// Begins a pin region, in which the caller has its OS thread to itself, as it must while it holds an OS lock.
/// A wait blocks the OS thread, and a spare works in its place. Timeouts and cancels work as usual.
///
/// Errors: -EAGAIN at a depth of 65,535.
#[unsafe(no_mangle)]
pub extern "C" fn weft_pin_enter() -> c_int {
    enter(Region::Pin)
}

/// Errors: -EPERM outside a pin region.
#[unsafe(no_mangle)]
pub extern "C" fn weft_pin_leave() -> c_int {
    leave(Region::Pin)
}

/// Begins a blocking region: a pin region that announces a blocking call. The carrier is replaced at once, and
/// no pin is reported.
///
/// Errors: -EAGAIN at a depth of 65,535.
#[unsafe(no_mangle)]
pub extern "C" fn weft_blocking_enter() -> c_int {
    enter(Region::Blocking)
}

/// Errors: -EPERM outside a blocking region.
#[unsafe(no_mangle)]
pub extern "C" fn weft_blocking_leave() -> c_int {
    leave(Region::Blocking)
}

/// Yields if the caller has had its carrier for a whole slice, which is 1 to 4 ms, and is not in a pin region.
/// Returns 1 if it yielded, and otherwise 0. It reads no clock, so an inner loop can call it.
///
/// In a hosted runtime it does read the clock, and also yields once the budget is spent. With a seed, the seed decides.
#[unsafe(no_mangle)]
pub extern "C" fn weft_checkpoint() -> c_int {
    Caller::checkpoint().into()
}
