//! Waiting on the program's own descriptors.

use super::convert::{array, status};
use crate::base::try_collect;
use crate::io::descriptors::{self, Request};
use crate::sys::{Errno, Result, net::Descriptor, poll::Interest};
use crate::wait::Timeout;
use std::ffi::c_int;

/// A read or an accept would not block.
pub const WEFT_READABLE: c_int = 1;
/// A write would not block.
pub const WEFT_WRITABLE: c_int = 2;
const _: () =
    assert!(WEFT_READABLE == Interest::READ.0 as c_int && WEFT_WRITABLE == Interest::WRITE.0 as c_int);

#[repr(C)]
pub struct weft_fd_wait {
    pub fd: c_int,
    /// WEFT_READABLE, WEFT_WRITABLE or both.
    pub events: c_int,
    /// Set to those that are ready.
    pub ready: c_int,
}

pub(super) fn descriptor(fd: c_int) -> Result<Descriptor> {
    if fd >= 0 { Ok(fd) } else { Err(Errno::BADF) }
}

pub(super) fn interest(events: c_int) -> Result<Interest> {
    let is_valid = events != 0 && events & !(WEFT_READABLE | WEFT_WRITABLE) == 0;
    if is_valid { Ok(Interest(events as u8)) } else { Err(Errno::INVAL) }
}

fn request(fd: c_int, events: c_int) -> Result<Request> {
    Ok(Request { descriptor: descriptor(fd)?, interest: interest(events)?, ready: Interest::NONE })
}

/// Waits until a descriptor is ready for some of `events`, and returns those. After an error or a hang-up that is
/// all of them. As with poll, closing the descriptor does not end the wait.
///
/// Errors: -EBADF; -EINVAL if `events` is 0.
#[unsafe(no_mangle)]
pub extern "C" fn weft_wait_fd(fd: c_int, events: c_int, timeout_ns: i64) -> c_int {
    status(|| {
        let mut requests = [request(fd, events)?];
        descriptors::wait(&mut requests, Timeout::new(timeout_ns)?)?;
        Ok(usize::from(requests[0].ready.0))
    })
}

/// weft_wait_fd for several descriptors. It sets `ready` in each, and returns in how many that is not 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_wait_fds(fds: *mut weft_fd_wait, count: usize, timeout_ns: i64) -> c_int {
    status(|| {
        // SAFETY: the header's rules.
        let mut requests =
            try_collect(unsafe { array(fds, count) }?.iter().map(|one| request(one.fd, one.events)))?;
        let ready = descriptors::wait(&mut requests, Timeout::new(timeout_ns)?)?;
        for (index, request) in requests.iter().enumerate() {
            // SAFETY: the header's rules.
            unsafe { (*fds.add(index)).ready = request.ready.0.into() };
        }
        Ok(ready)
    })
}
