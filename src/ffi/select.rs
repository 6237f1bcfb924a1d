//! Select.

use super::chan::{ends, weft_chan};
use super::convert::{array, inner, status};
use super::future::weft_future;
use crate::sync::{self, Case, Side};
use crate::sys::{Errno, Result};
use crate::wait::{Caller, Timeout};
use std::ffi::{c_int, c_void};

/// The case is never ready, which switches it off without moving the others.
pub const WEFT_CASE_NONE: u32 = 0;
/// Sends `item` on `chan`.
pub const WEFT_CASE_SEND: u32 = 1;
/// Receives from `chan` into `item`.
pub const WEFT_CASE_RECV: u32 = 2;
/// `item` is a weft_future, and the case is ready once that is finished.
pub const WEFT_CASE_FUTURE: u32 = 3;

/// One operation of a select. Fields that its kind does not use are ignored.
#[repr(C)]
pub struct weft_case {
    /// WEFT_CASE_*.
    pub kind: u32,
    /// Set in the chosen case to what the operation alone would have returned, such as 0 or -EPIPE.
    pub result: c_int,
    pub chan: *mut weft_chan,
    pub item: *mut c_void,
    /// For a kind whose object is a handle.
    pub handle: u64,
}

impl weft_case {
    /// # Safety
    /// The header's rules.
    #[inline(always)]
    unsafe fn source<'a>(&self) -> Result<Case<'a>> {
        // SAFETY: the caller's promise.
        let on_channel =
            |side| unsafe { ends(self.chan, self.item) }.map(|(chan, item)| Case::Channel(chan, side, item));
        match self.kind {
            WEFT_CASE_NONE => Ok(Case::Never),
            WEFT_CASE_SEND => on_channel(Side::Send),
            WEFT_CASE_RECV => on_channel(Side::Receive),
            // SAFETY: the caller's promise.
            WEFT_CASE_FUTURE => unsafe { inner(self.item.cast::<weft_future>()) }.map(Case::Future),
            _ => Err(Errno::INVAL),
        }
    }
}

/// Waits until one of the cases can go ahead, does that one alone, and returns its index. Each of those that are
/// ready is equally likely. A closed channel is ready, with the result -EPIPE.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -ENOMEM; -EINVAL, also for more than 65,536 cases.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_select(cases: *mut weft_case, count: usize, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        if count > sync::MOST_CASES {
            return Err(Errno::INVAL);
        }
        let all = array(cases, count)?;
        all.iter().try_for_each(|case| case.source().map(drop))?;
        let case = |index: usize| all[index].source().unwrap_or(Case::Never);
        let (index, result) = sync::select(&mut Caller::current(), count, case, Timeout::new(timeout_ns)?)?;
        (*cases.add(index)).result = status(|| result);
        Ok(index)
    })
}
