//! Waiting on the program's own descriptors, between attempts that it makes itself.

use super::convert::{array, status};
use super::descriptor::{descriptor, interest};
use crate::io::edges::{self, Wish};
use crate::sys::Errno;
use crate::wait::Timeout;
use std::ffi::c_int;

#[repr(C)]
pub struct weft_fd_edge {
    pub fd: c_int,
    /// WEFT_READABLE, WEFT_WRITABLE or both. Errors and hang-ups count as either, and urgent data as the first.
    pub events: c_int,
    /// Set by weft_edge_mark.
    pub mark: u64,
}

/// Notes in `edge->mark` what has happened to `edge->fd` so far. Call it before an attempt that does not block,
/// and weft_edge_wait if that fails. A loop of these costs less than one of weft_wait_fd. This call is
/// async-signal-safe.
///
/// Errors: -EINVAL; -EBADF if the number is negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_edge_mark(edge: *mut weft_fd_edge) -> c_int {
    status(|| {
        // SAFETY: the header's rules.
        let edge = unsafe { edge.as_mut() }.ok_or(Errno::INVAL)?;
        edge.mark = edges::mark(descriptor(edge.fd)?);
        Ok(())
    })
}

/// Waits until another attempt is worth making, because a descriptor may have become ready since its mark was
/// set. Descriptors may be closed between waits without notice.
///
/// Errors: -ETIMEDOUT; -ECANCELED; -EINVAL; -EBADF; -ENOMEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_edge_wait(edges: *const weft_fd_edge, count: usize, timeout_ns: i64) -> c_int {
    let wish = |edge: &weft_fd_edge| {
        Ok(Wish { descriptor: descriptor(edge.fd)?, interest: interest(edge.events)?, mark: edge.mark })
    };
    // SAFETY: the header's rules.
    status(|| edges::wait(unsafe { array(edges, count) }?.iter().map(wish), Timeout::new(timeout_ns)?))
}

/// Ends each weft_edge_wait whose mark for `fd` was set before this call.
///
/// Errors: -EBADF; -ENOMEM.
#[unsafe(no_mangle)]
pub extern "C" fn weft_edge_announce(fd: c_int) -> c_int {
    status(|| edges::announce(descriptor(fd)?))
}
