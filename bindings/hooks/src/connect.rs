//! `connect` and `accept`, neither of which has a flag that keeps one call from blocking.

use crate::call::Call;
use crate::errno::{Result, check};
use crate::operation::{Operation, blocks, option, probe};
use crate::weft::{READABLE, WRITABLE};
use libc::{EAGAIN, EALREADY, EINPROGRESS, sockaddr, socklen_t};
use std::ffi::c_int;

hooks! {
    fn connect(fd: c_int, to: *const sockaddr, len: socklen_t) -> c_int {
        Call::run(|call| {
            let real = |fd| check(connect::real(fd, to, len));
            let may_wait = matches!(option(fd, libc::SO_TYPE), Ok(libc::SOCK_STREAM | libc::SOCK_SEQPACKET));
            if may_wait && blocks(fd) { establish(call, fd, |fd| without_blocking(fd, real)) } else { real(fd) }
        }) as c_int
    }

    fn accept(fd: c_int, from: *mut sockaddr, len: *mut socklen_t) -> c_int {
        take_connection(fd, |fd| accept::real(fd, from, len))
    }

    fn accept4(fd: c_int, from: *mut sockaddr, len: *mut socklen_t, flags: c_int) -> c_int {
        if flags & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK) != 0 {
            return accept4::real(fd, from, len, flags);
        }
        take_connection(fd, |fd| accept4::real(fd, from, len, flags))
    }
}

/// The one place where a descriptor's flags are changed, for the length of one system call.
fn without_blocking(fd: c_int, real: impl FnOnce(c_int) -> Result<usize>) -> Result<usize> {
    // SAFETY: the request reads an int.
    let set = |on: c_int| unsafe { libc::ioctl(fd, libc::FIONBIO, &on) };
    set(1);
    let result = real(fd);
    set(0);
    result
}

fn establish(call: &mut Call, fd: c_int, attempt: impl Fn(c_int) -> Result<usize>) -> Result<usize> {
    let mut operation = Operation::new(call, fd, WRITABLE);
    let pending = match attempt(fd) {
        Err(error @ (EINPROGRESS | EALREADY)) => error,
        // The listener's backlog is full.
        Err(EAGAIN) if option(fd, libc::SO_DOMAIN) == Ok(libc::AF_UNIX) => EAGAIN,
        result => return result,
    };
    operation.is_blind = pending == EAGAIN;
    // A second `connect` reports the outcome, and leaves the socket as a blocking one would have.
    let result = operation.retry(|fd| match (probe(fd, libc::POLLOUT) != 0).then(|| attempt(fd)) {
        None | Some(Err(EINPROGRESS | EALREADY)) => Err(EAGAIN),
        Some(Err(libc::EISCONN)) => Ok(0),
        Some(result) => result,
    });
    result.map_err(|error| if error == EAGAIN { pending } else { error })
}

unsafe fn take_connection(fd: c_int, real: impl FnOnce(c_int) -> c_int) -> c_int {
    Call::run(|call| {
        if option(fd, libc::SO_ACCEPTCONN) != Ok(1) {
            return check(real(fd));
        }
        // SAFETY: `real` is a system call.
        unsafe { Operation::new(call, fd, READABLE).when_ready(|fd| real(fd) as isize) }
    }) as c_int
}
