//! Channels.

use super::convert::{object, status};
use crate::base::try_box;
use crate::sync::Channel;
use crate::sys::{Errno, Result};
use crate::wait::{Caller, Timeout};
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

/// A queue of items of one size, which are copied in and out. Senders are served in the order in which they
/// came, and so are receivers.
pub struct weft_chan(Channel);

/// The channel, and the place of an item for it. Only an item of no size may be NULL.
///
/// # Safety
/// The header's rules.
#[inline(always)]
pub(crate) unsafe fn ends<'a>(chan: *const weft_chan, item: *const c_void) -> Result<(&'a Channel, *mut u8)> {
    // SAFETY: the caller's promise.
    let channel = &unsafe { object(chan) }?.0;
    match NonNull::new(item.cast_mut().cast()) {
        Some(item) => Ok((channel, item.as_ptr())),
        None if channel.item_size() == 0 => Ok((channel, NonNull::dangling().as_ptr())),
        None => Err(Errno::INVAL),
    }
}

unsafe fn create(out: *mut *mut weft_chan, item_size: usize, capacity: Option<usize>) -> Result {
    let out = NonNull::new(out).ok_or(Errno::INVAL)?;
    let chan = try_box(weft_chan(Channel::new(item_size, capacity)?))?;
    // SAFETY: the header's rules.
    unsafe { out.write(Box::into_raw(chan)) };
    Ok(())
}

#[inline(always)]
unsafe fn exchange<const SEND: bool>(chan: *mut weft_chan, item: *const c_void, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe {
        match (ends(chan, item), Timeout::new(timeout_ns)) {
            (Ok((channel, item)), Ok(timeout)) => channel.call::<SEND>(item, timeout).0,
            (Err(error), _) | (_, Err(error)) => error.code(),
        }
    }
}

/// Makes a channel that holds up to `capacity` items. With 0, each send waits for its receiver.
///
/// Errors: -ENOMEM; -EINVAL, also if the buffer's size overflows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_chan_new(out: *mut *mut weft_chan, item_size: usize, capacity: usize) -> c_int {
    // SAFETY: the header's rules.
    unsafe { status(|| create(out, item_size, Some(capacity))) }
}

/// Makes a channel whose buffer grows, so that a send never waits.
///
/// Errors: -ENOMEM; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_chan_new_unbounded(out: *mut *mut weft_chan, item_size: usize) -> c_int {
    // SAFETY: the header's rules.
    unsafe { status(|| create(out, item_size, None)) }
}

/// Errors: -EPIPE once it is closed; -ETIMEDOUT; -ECANCELED; -ENOMEM if an unbounded one cannot grow; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_chan_send(chan: *mut weft_chan, item: *const c_void, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe { exchange::<true>(chan, item, timeout_ns) }
}

/// Errors: -EPIPE once it is closed and empty; -ETIMEDOUT; -ECANCELED; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_chan_recv(chan: *mut weft_chan, item: *mut c_void, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    unsafe { exchange::<false>(chan, item, timeout_ns) }
}

/// Returns how many items it holds, or INT_MAX if there are more.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_chan_len(chan: *mut weft_chan) -> c_int {
    // SAFETY: the header's rules.
    unsafe { status(|| Ok(object(chan)?.0.len(&Caller::current()))) }
}

/// Makes every send fail, those that wait included. The items that it holds can still be received.
///
/// Errors: -EPIPE if it is closed already; -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_chan_close(chan: *mut weft_chan) -> c_int {
    // SAFETY: the header's rules.
    unsafe { status(|| object(chan)?.0.close(&Caller::current())) }
}

/// Frees a channel that nobody waits on, with any items in it. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_chan_free(chan: *mut weft_chan) {
    if !chan.is_null() {
        // SAFETY: it came from a box in `create`.
        drop(unsafe { Box::from_raw(chan) });
    }
}
