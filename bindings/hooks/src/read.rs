//! The `read` and `recv` families.

use crate::call::Call;
use crate::descriptor::{access_mode, has_failed, has_unread_bytes, is_at_urgent_mark, option, probe};
use crate::errno::{Result, check};
use crate::operation::Operation;
use crate::time::{self, Deadline, NEVER};
use crate::transfer::{MOST, buffer, buffers, complete, is_void, message, on_file, total};
use crate::weft::READABLE;
use libc::{EAGAIN, ENOTSOCK, EOPNOTSUPP, MSG_DONTWAIT, MSG_PEEK, MSG_WAITALL, MSG_WAITFORONE};
use libc::{iovec, mmsghdr, msghdr, off_t, sockaddr, socklen_t, timespec};
use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const NEVER_WAITS: c_int = MSG_DONTWAIT | libc::MSG_OOB | libc::MSG_ERRQUEUE;

/// Few programs ever set SO_RCVLOWAT, and the others need not ask for it at each read.
static USES_LOW_WATER: AtomicBool = AtomicBool::new(false);

hooks_for_all_threads! {
    fn setsockopt(fd: c_int, level: c_int, name: c_int, value: *const c_void, len: socklen_t) -> c_int {
        if (level, name) == (libc::SOL_SOCKET, libc::SO_RCVLOWAT) {
            USES_LOW_WATER.store(true, Relaxed);
        }
        setsockopt::real(fd, level, name, value, len)
    }
}

hooks! {
    fn read(fd: c_int, start: *mut c_void, len: usize) -> isize {
        if len == 0 {
            return read::real(fd, start, len);
        }
        Call::run(|call| match receive_from(call, fd, buffer(start, len), 0, null_mut(), null_mut()) {
            Err(ENOTSOCK) => read_file(call, fd, &buffer(start, len), 1, |fd| read::real(fd, start, len)),
            result => result,
        })
    }

    fn readv(fd: c_int, parts: *const iovec, count: c_int) -> isize {
        let mut message = message(parts, count as usize);
        if is_void(parts, count) {
            return readv::real(fd, parts, count);
        }
        Call::run(|call| match receive_message(call, fd, &mut message, 0) {
            Err(ENOTSOCK) => read_file(call, fd, parts, count, |fd| readv::real(fd, parts, count)),
            result => result,
        })
    }

    fn preadv2(fd: c_int, parts: *const iovec, count: c_int, offset: off_t, flags: c_int) -> isize {
        if (offset, flags) == (-1, 0) { readv(fd, parts, count) } else { preadv2::real(fd, parts, count, offset, flags) }
    }

    fn preadv64v2(fd: c_int, parts: *const iovec, count: c_int, offset: off_t, flags: c_int) -> isize {
        preadv2(fd, parts, count, offset, flags)
    }

    fn eventfd_read(fd: c_int, value: *mut u64) -> c_int {
        if read(fd, value.cast(), size_of::<u64>()) == size_of::<u64>() as isize { 0 } else { -1 }
    }

    fn recv(fd: c_int, start: *mut c_void, len: usize, flags: c_int) -> isize {
        Call::run(|call| receive_from(call, fd, buffer(start, len), flags, null_mut(), null_mut()))
    }

    fn recvfrom(fd: c_int, start: *mut c_void, len: usize, flags: c_int, from: *mut sockaddr, from_len: *mut socklen_t) -> isize {
        Call::run(|call| receive_from(call, fd, buffer(start, len), flags, from, from_len))
    }

    fn recvmsg(fd: c_int, message: *mut msghdr, flags: c_int) -> isize {
        Call::run(|call| receive_message(call, fd, message, flags))
    }

    fn recvmmsg(fd: c_int, messages: *mut mmsghdr, count: c_uint, flags: c_int, timeout: *mut timespec) -> c_int {
        if flags & NEVER_WAITS != 0 || count == 0 {
            return recvmmsg::real(fd, messages, count, flags, timeout);
        }
        Call::run(|call| {
            let span = timeout.as_ref().map_or(Ok(NEVER), time::span)?;
            let (deadline, count, mut done) = (Deadline::after(span), count.min(libc::UIO_MAXIOV as c_uint), 0);
            loop {
                let next = messages.wrapping_add(done as usize);
                let most = if span == 0 { 1 } else { count - done };
                let attempt = |fd| check(recvmmsg::real(fd, next, most, flags | MSG_DONTWAIT, null_mut()));
                match Operation::new(call, fd, READABLE).retry(attempt) {
                    Ok(received) => done += received as c_uint,
                    Err(error) if done == 0 => return Err(error),
                    Err(_) => break,
                }
                // Linux looks at the timeout only when a message has come.
                if let Some(timeout) = timeout.as_mut() {
                    *timeout = time::to_timespec(deadline.left());
                }
                if done == count || flags & MSG_WAITFORONE != 0 || deadline.left() == 0 {
                    break;
                }
            }
            Ok(done as usize)
        }) as c_int
    }
}

unsafe fn read_file(
    call: &mut Call,
    fd: c_int,
    parts: *const iovec,
    count: c_int,
    real: impl Fn(c_int) -> isize,
) -> Result<usize> {
    // SAFETY: the hook's arguments.
    unsafe {
        let attempt = |fd| match check(preadv2::real(fd, parts, count, -1, libc::RWF_NOWAIT)) {
            // A named pipe, or any pipe before Linux 6.4. On a writable descriptor this call would write.
            Err(EOPNOTSUPP) if access_mode(fd) == libc::O_RDONLY => {
                let result = check(libc::vmsplice(fd, parts, count as usize, libc::SPLICE_F_NONBLOCK));
                result.map_err(|error| if error == EAGAIN { EAGAIN } else { EOPNOTSUPP })
            }
            result => result,
        };
        on_file(call, fd, READABLE, |operation| operation.retry(attempt), real)
    }
}

unsafe fn receive_from(
    call: &mut Call,
    fd: c_int,
    part: iovec,
    flags: c_int,
    from: *mut sockaddr,
    from_len: *mut socklen_t,
) -> Result<usize> {
    let attempt = |fd| {
        // SAFETY: the hook's arguments.
        check(unsafe {
            recvfrom::real(fd, part.iov_base, part.iov_len, flags | MSG_DONTWAIT, from, from_len)
        })
    };
    if flags & NEVER_WAITS != 0 {
        return attempt(fd);
    }
    let mut operation = Operation::new(call, fd, READABLE);
    let count = operation.retry(attempt)?;
    Ok(if is_enough(flags) {
        count
    } else {
        // SAFETY: the kernel has accepted the buffer.
        unsafe { wait_for_more(&mut operation, &mut message(&part, 1), 0, flags, count) }
    })
}

unsafe fn receive_message(call: &mut Call, fd: c_int, message: *mut msghdr, flags: c_int) -> Result<usize> {
    // SAFETY: the hook's arguments.
    unsafe {
        let attempt = |fd| check(recvmsg::real(fd, message, flags | MSG_DONTWAIT));
        if flags & NEVER_WAITS != 0 || message.is_null() {
            return attempt(fd);
        }
        let (mut operation, room) = (Operation::new(call, fd, READABLE), (*message).msg_controllen);
        let count = operation.retry(attempt)?;
        Ok(if is_enough(flags) {
            count
        } else {
            wait_for_more(&mut operation, &mut *message, room, flags, count)
        })
    }
}

/// Whether any number of bytes is sure to end a receive.
fn is_enough(flags: c_int) -> bool {
    flags & MSG_WAITALL == 0 && !USES_LOW_WATER.load(Relaxed)
}

/// Finishes a receive whose first attempt gave `count`. `room` is the size of the control buffer.
unsafe fn wait_for_more(
    operation: &mut Operation,
    whole: &mut msghdr,
    room: usize,
    flags: c_int,
    count: usize,
) -> usize {
    let (fd, given) = (operation.fd(), *whole);
    // SAFETY: the kernel has accepted the message.
    let parts = unsafe { buffers(&given) };
    let low_water = || option::<c_int>(fd, libc::SO_RCVLOWAT).map_or(1, |mark| mark as usize);
    let enough = total(parts).min(if flags & MSG_WAITALL == 0 { low_water() } else { MOST });
    if count == 0 || count >= enough || option(fd, libc::SO_TYPE) != Ok(libc::SOCK_STREAM) {
        return count;
    }
    let is_local = option(fd, libc::SO_DOMAIN) == Ok(libc::AF_UNIX);
    let mut receive = |fd, parts: &[iovec]| {
        // SAFETY: the kernel has filled in the control buffer.
        if is_local && unsafe { has_descriptors(whole) } {
            return Ok(0);
        }
        let mut rest = msghdr {
            msg_control: given.msg_control,
            msg_controllen: room,
            ..message(parts.as_ptr(), parts.len())
        };
        // SAFETY: these are the hook's buffers.
        let count = check(unsafe { recvmsg::real(fd, &mut rest, flags | MSG_DONTWAIT) })?;
        whole.msg_controllen = rest.msg_controllen;
        whole.msg_flags |= rest.msg_flags;
        Ok(count)
    };
    if flags & MSG_PEEK == 0 {
        return complete(operation, parts, count, enough, |fd, rest| {
            if is_at_urgent_mark(fd) || (has_failed(fd) && !has_unread_bytes(fd)) {
                Ok(0)
            } else {
                receive(fd, rest)
            }
        });
    }
    // A peek begins at the start each time. On a local socket it returns what there is.
    let mut seen = count;
    if !is_local {
        _ = operation.retry(|fd| {
            let has_ended = probe(fd, libc::POLLRDHUP) != 0;
            seen = receive(fd, parts)?;
            if has_ended || seen >= enough { Ok(()) } else { Err(EAGAIN) }
        });
    }
    seen
}

/// A receive stops at the bytes that came with descriptors.
unsafe fn has_descriptors(message: &msghdr) -> bool {
    // SAFETY: the caller's control buffer is well formed.
    unsafe {
        let first = libc::CMSG_FIRSTHDR(message).as_ref();
        let mut all = std::iter::successors(first, |&header| libc::CMSG_NXTHDR(message, header).as_ref());
        message.msg_flags & libc::MSG_CTRUNC != 0 || all.any(|header| header.cmsg_type == libc::SCM_RIGHTS)
    }
}
