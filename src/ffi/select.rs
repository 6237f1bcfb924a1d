//! Select.

use super::chan::{ends, weft_chan};
use super::convert::{array, inner, status};
use super::future::weft_future;
use crate::io::{self, Socket};
use crate::sync::{self, Case, Side};
use crate::sys::{Errno, Result, poll::Interest};
use crate::thread::{Thread, Transit, flag};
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
/// `handle` is a weft_socket, and the case is ready when a read or an accept would not wait. It reads nothing.
pub const WEFT_CASE_READABLE: u32 = 4;
/// `handle` is a weft_socket, and the case is ready when it has room for a write.
pub const WEFT_CASE_WRITABLE: u32 = 5;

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

    /// # Safety
    /// The header's rules.
    unsafe fn source_or_socket<'a>(&self) -> Result<io::select::Case<Case<'a>>> {
        match self.kind {
            WEFT_CASE_READABLE => Ok(io::select::Case::Socket(Socket(self.handle), Interest::READ)),
            WEFT_CASE_WRITABLE => Ok(io::select::Case::Socket(Socket(self.handle), Interest::WRITE)),
            // SAFETY: the caller's promise.
            _ => unsafe { self.source() }.map(io::select::Case::Other),
        }
    }
}

/// It is apart, so that other selects pay nothing for sockets.
///
/// # Safety
/// The header's rules.
#[inline(never)]
unsafe fn select_with_sockets(all: &[weft_case], timeout: Timeout) -> Result<(usize, Result)> {
    // SAFETY: the caller's promise.
    let case = |index: usize| unsafe { all[index].source_or_socket() };
    (0..all.len()).try_for_each(|index| case(index).map(drop))?;
    io::select::select(
        all.len(),
        |index| case(index).unwrap_or(io::select::Case::Other(Case::Never)),
        timeout,
    )
}

/// For a compact thread: selects over a copy of the cases, whose items are not on its stack.
///
/// # Safety
/// The header's rules.
#[cold]
#[inline(never)]
unsafe fn select_off_stack(
    thread: &'static Thread,
    all: &[weft_case],
    timeout: Timeout,
) -> Result<(usize, Result)> {
    // SAFETY: the caller's promise, and the room holds every item that moves.
    unsafe {
        let moved_bytes = |case: &weft_case| match case.source() {
            Ok(Case::Channel(channel, _, item)) if thread.would_lose(item) => channel.item_size(),
            _ => 0,
        };
        let room_for = |case: &weft_case| moved_bytes(case).next_multiple_of(size_of::<usize>());
        let (mut room, mut copies) = (Transit::new(thread, all.iter().map(room_for).sum())?, Vec::new());
        copies.try_reserve_exact(all.len())?;
        let mut next = room.start().cast::<c_void>();
        for case in all {
            match case.kind {
                WEFT_CASE_FUTURE => thread.check_shareable(case.item)?,
                WEFT_CASE_SEND => next.copy_from(case.item, moved_bytes(case)),
                _ => {}
            }
            copies.push(match moved_bytes(case) {
                0 => weft_case { ..*case },
                bytes => weft_case { item: next, handle: bytes as u64, ..*case },
            });
            next = next.add(room_for(case));
        }
        let (index, result) = select_with_sockets(&copies, timeout)?;
        // A channel may be freed once it has served the caller, so the copy's `handle` has kept the size.
        let (chosen, copy) = (&all[index], &copies[index]);
        if result.is_ok() && chosen.kind == WEFT_CASE_RECV && copy.item != chosen.item {
            chosen.item.copy_from(copy.item, copy.handle as usize);
        }
        Ok((index, result))
    }
}

/// Waits until one of the cases can go ahead, does that one alone, and returns its index. Each of those that are
/// ready is equally likely. A closed channel is ready, with the result -EPIPE, and a closed socket with -EBADF.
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
        let timeout = Timeout::new(timeout_ns)?;
        let (mut caller, case) =
            (Caller::current(), |index: usize| all[index].source().unwrap_or(Case::Never));
        let (index, result) = if caller.thread().has(flag::COMPACT) {
            select_off_stack(caller.thread(), all, timeout)
        } else if all.iter().all(|case| case.source().is_ok()) {
            sync::select(&mut caller, count, case, Caller::park, timeout)
        } else {
            select_with_sockets(all, timeout)
        }?;
        (*cases.add(index)).result = status(|| result);
        Ok(index)
    })
}
