//! The `write` and `send` families. A blocking write goes on until all of it is written.

use crate::call::Call;
use crate::descriptor::{access_mode, has_failed, option};
use crate::errno::{Result, check, to_c};
use crate::lease::Lease;
use crate::operation::Operation;
use crate::transfer::{MOST, buffer, buffers, complete, is_void, message, on_file, total};
use crate::weft::WRITABLE;
use libc::{EAGAIN, ENOTSOCK, MSG_DONTWAIT, iovec, mmsghdr, msghdr, off_t, sockaddr, socklen_t};
use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null;

hooks! {
    fn write(fd: c_int, start: *const c_void, len: usize) -> isize {
        let part = buffer(start, len);
        Call::run(|call| match send_to(call, fd, part, 0, null(), 0) {
            Err(ENOTSOCK) => write_file(call, fd, &message(&part, 1), |fd| write::real(fd, start, len)),
            result => result,
        })
    }

    fn writev(fd: c_int, parts: *const iovec, count: c_int) -> isize {
        if is_void(parts, count) {
            return writev::real(fd, parts, count);
        }
        let message = message(parts, count as usize);
        Call::run(|call| match send_message(call, fd, &message, 0) {
            Err(ENOTSOCK) => write_file(call, fd, &message, |fd| writev::real(fd, parts, count)),
            result => result,
        })
    }

    fn pwritev2(fd: c_int, parts: *const iovec, count: c_int, offset: off_t, flags: c_int) -> isize {
        if (offset, flags) == (-1, 0) { writev(fd, parts, count) } else { pwritev2::real(fd, parts, count, offset, flags) }
    }

    fn pwritev64v2(fd: c_int, parts: *const iovec, count: c_int, offset: off_t, flags: c_int) -> isize {
        pwritev2(fd, parts, count, offset, flags)
    }

    fn sendfile(fd: c_int, from: c_int, offset: *mut off_t, len: usize) -> isize {
        if len == 0 || access_mode(fd) == libc::O_RDONLY || from < 0 || from == fd {
            return sendfile::real(fd, from, offset, len);
        }
        Call::run(|call| {
            let source = call.may_park().then(|| Lease::new(from));
            Operation::new(call, fd, WRITABLE).when_ready(|fd| {
                let send = |from| check(sendfile::real(fd, from, offset, len));
                to_c(source.as_ref().map_or_else(|| send(from), |source| source.lend(send)))
            })
        })
    }

    fn sendfile64(fd: c_int, from: c_int, offset: *mut off_t, len: usize) -> isize {
        sendfile(fd, from, offset, len)
    }

    fn eventfd_write(fd: c_int, value: u64) -> c_int {
        if write(fd, (&raw const value).cast(), size_of::<u64>()) == size_of::<u64>() as isize { 0 } else { -1 }
    }

    fn send(fd: c_int, start: *const c_void, len: usize, flags: c_int) -> isize {
        Call::run(|call| send_to(call, fd, buffer(start, len), flags, null(), 0))
    }

    fn sendto(fd: c_int, start: *const c_void, len: usize, flags: c_int, to: *const sockaddr, to_len: socklen_t) -> isize {
        Call::run(|call| send_to(call, fd, buffer(start, len), flags, to, to_len))
    }

    fn sendmsg(fd: c_int, message: *const msghdr, flags: c_int) -> isize {
        Call::run(|call| send_message(call, fd, message, flags))
    }

    fn sendmmsg(fd: c_int, messages: *mut mmsghdr, count: c_uint, flags: c_int) -> c_int {
        if flags & MSG_DONTWAIT != 0 || count == 0 || messages.is_null() {
            return sendmmsg::real(fd, messages, count, flags);
        }
        Call::run(|call| {
            let messages = std::slice::from_raw_parts_mut(messages, count.min(libc::UIO_MAXIOV as c_uint) as usize);
            for (index, one) in messages.iter_mut().enumerate() {
                match send_message(call, fd, &one.msg_hdr, flags) {
                    Ok(sent) => one.msg_len = sent as c_uint,
                    Err(error) => return if index == 0 { Err(error) } else { Ok(index) },
                }
                if (one.msg_len as usize) < total(buffers(&one.msg_hdr)) {
                    return Ok(index + 1);
                }
            }
            Ok(messages.len())
        }) as c_int
    }
}

unsafe fn write_file(
    call: &mut Call,
    fd: c_int,
    whole: &msghdr,
    real: impl Fn(c_int) -> isize,
) -> Result<usize> {
    // SAFETY: the hook's arguments.
    unsafe {
        let attempt =
            |fd, parts, count: usize| check(pwritev2::real(fd, parts, count as c_int, -1, libc::RWF_NOWAIT));
        let without_waiting = |operation: &mut Operation| {
            let count = operation.retry(|fd| attempt(fd, whole.msg_iov, whole.msg_iovlen))?;
            Ok(complete(operation, buffers(whole), count, MOST, |fd, rest| {
                attempt(fd, rest.as_ptr(), rest.len())
            }))
        };
        on_file(call, fd, WRITABLE, without_waiting, real)
    }
}

unsafe fn send_to(
    call: &mut Call,
    fd: c_int,
    part: iovec,
    flags: c_int,
    to: *const sockaddr,
    to_len: socklen_t,
) -> Result<usize> {
    let whole = msghdr { msg_name: to.cast_mut().cast(), ..message(&part, 1) };
    // SAFETY: the hook's arguments.
    unsafe {
        send_all(call, fd, &whole, flags, |fd, flags| {
            sendto::real(fd, part.iov_base, part.iov_len, flags, to, to_len)
        })
    }
}

unsafe fn send_message(call: &mut Call, fd: c_int, whole: *const msghdr, flags: c_int) -> Result<usize> {
    // SAFETY: the hook's arguments.
    unsafe { send_all(call, fd, whole, flags, |fd, flags| sendmsg::real(fd, whole, flags)) }
}

/// `real` sends `whole` from its start, with the address and the control data.
unsafe fn send_all(
    call: &mut Call,
    fd: c_int,
    whole: *const msghdr,
    flags: c_int,
    real: impl Fn(c_int, c_int) -> isize,
) -> Result<usize> {
    if flags & MSG_DONTWAIT != 0 {
        return check(real(fd, flags));
    }
    // SAFETY: `whole` is read only after the kernel has accepted it, and `real` is a system call.
    unsafe {
        if flags & libc::MSG_FASTOPEN != 0 {
            return Operation::new(call, fd, WRITABLE).on_helper(|fd| real(fd, flags));
        }
        let mut operation = Operation::new(call, fd, WRITABLE);
        let attempt = |fd| check(real(fd, flags | MSG_DONTWAIT));
        let count = match attempt(fd) {
            Err(EAGAIN) => {
                // A local socket hears only of the receiver that it is connected to.
                operation.is_blind =
                    !(*whole).msg_name.is_null() && option(fd, libc::SO_DOMAIN) == Ok(libc::AF_UNIX);
                operation.wait()?;
                operation.retry(attempt)?
            }
            result => result?,
        };
        // A send that has made progress leaves the error, and the signal, to the next.
        let flags = flags | MSG_DONTWAIT | libc::MSG_NOSIGNAL;
        Ok(complete(&mut operation, buffers(&*whole), count, MOST, |fd, rest| {
            if has_failed(fd) {
                Ok(0)
            } else {
                check(sendmsg::real(fd, &message(rest.as_ptr(), rest.len()), flags))
            }
        }))
    }
}
