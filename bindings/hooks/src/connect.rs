//! `connect` and `accept`, neither of which has a flag that keeps one call from blocking.

use crate::call::Call;
use crate::descriptor::{blocks, option, probe};
use crate::errno::{Result, check};
use crate::operation::Operation;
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
    let result = operation.retry(|fd| if pending == EAGAIN { attempt(fd) } else { outcome(fd, &attempt) });
    result.map_err(|error| if error == EAGAIN { pending } else { error })
}

/// How a connection under way has ended, or EAGAIN. It leaves the socket as a blocking `connect` would have.
fn outcome(fd: c_int, attempt: impl Fn(c_int) -> Result<usize>) -> Result<usize> {
    match probe(fd, libc::POLLOUT) {
        0 => Err(EAGAIN),
        // After a `shutdown`, another attempt would begin a new connection.
        events if events & libc::POLLHUP != 0 => {
            let error = option(fd, libc::SO_ERROR)?;
            let nowhere = sockaddr { sa_family: libc::AF_UNSPEC as libc::sa_family_t, sa_data: [0; 14] };
            // SAFETY: the address has that length.
            unsafe { connect::real(fd, &nowhere, size_of::<sockaddr>() as socklen_t) };
            Err(if error == 0 { libc::ECONNABORTED } else { error })
        }
        _ => match attempt(fd) {
            Err(EINPROGRESS | EALREADY) => Err(EAGAIN),
            Err(libc::EISCONN) => Ok(0),
            result => result,
        },
    }
}

unsafe fn take_connection(fd: c_int, real: impl Fn(c_int) -> c_int) -> c_int {
    Call::run(|call| {
        if option(fd, libc::SO_ACCEPTCONN) != Ok(1) {
            return check(real(fd));
        }
        // SAFETY: `real` is a system call.
        unsafe { Operation::new(call, fd, READABLE).when_ready(|fd| real(fd) as isize) }
    }) as c_int
}
