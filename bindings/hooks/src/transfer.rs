//! What reading and writing have in common: kinds of file, and buffers that are partly done.

use crate::call::{Call, Switch};
use crate::descriptor::{access_mode, device_may_block, has_read_timer, kind};
use crate::errno::{self, Result};
use crate::operation::Operation;
use crate::weft::READABLE;
use libc::{iovec, msghdr};
use std::ffi::{c_int, c_void};

pub fn buffer(start: *const c_void, len: usize) -> iovec {
    iovec { iov_base: start.cast_mut(), iov_len: len }
}

pub fn message(buffers: *const iovec, count: usize) -> msghdr {
    // SAFETY: zero bytes are an empty message.
    msghdr { msg_iov: buffers.cast_mut(), msg_iovlen: count, ..unsafe { std::mem::zeroed() } }
}

/// # Safety
/// The kernel has accepted the message.
pub unsafe fn buffers(message: &msghdr) -> &[iovec] {
    match message.msg_iovlen {
        0 => &[],
        // SAFETY: the caller's promise.
        count => unsafe { std::slice::from_raw_parts(message.msg_iov, count) },
    }
}

/// Whether the real function would return at once, with an error or with 0.
///
/// # Safety
/// `parts` is null or has that length.
pub unsafe fn is_void(parts: *const iovec, count: c_int) -> bool {
    parts.is_null()
        || !(1..=libc::UIO_MAXIOV).contains(&count)
        // SAFETY: the caller's promise.
        || unsafe { std::slice::from_raw_parts(parts, count as usize) }.iter().all(|part| part.iov_len == 0)
}

/// The most that Linux moves in one call.
pub const MOST: usize = 0x7FFF_F000;

pub fn total(buffers: &[iovec]) -> usize {
    buffers.iter().fold(0usize, |sum, buffer| sum.saturating_add(buffer.iov_len)).min(MOST)
}

/// Goes on with a transfer of which `done` bytes are done, until `enough` are or `step` gives 0 or an error.
/// `step` gets the buffers that are left. Returns the count, since an error must not hide the bytes before it.
pub fn complete(
    operation: &mut Operation,
    buffers: &[iovec],
    mut done: usize,
    enough: usize,
    mut step: impl FnMut(c_int, &[iovec]) -> Result<usize>,
) -> usize {
    let total = total(buffers);
    let mut attempt = |fd, done: usize| {
        let (mut index, mut skip) = (0, done);
        while skip >= buffers[index].iov_len {
            skip -= buffers[index].iov_len;
            index += 1;
        }
        let rest = buffer(
            buffers[index].iov_base.wrapping_add(skip),
            (buffers[index].iov_len - skip).min(total - done),
        );
        step(fd, if skip == 0 { &buffers[index..] } else { std::slice::from_ref(&rest) })
    };
    while done < total.min(enough) {
        match operation.retry(|fd| attempt(fd, done)) {
            Ok(count @ 1..) => done += count,
            _ => break,
        }
    }
    done
}

/// Reads or writes something that is not a socket. `without_waiting` uses RWF_NOWAIT.
///
/// # Safety
/// `real` does not mind which OS thread it runs on.
pub unsafe fn on_file(
    call: &mut Call,
    fd: c_int,
    events: c_int,
    without_waiting: impl FnOnce(&mut Operation) -> Result<usize>,
    real: impl Fn(c_int) -> isize,
) -> Result<usize> {
    let mut operation = Operation::new(call, fd, events);
    let (wanted, wrong_mode) =
        if events == READABLE { (libc::POLLIN, libc::O_WRONLY) } else { (libc::POLLOUT, libc::O_RDONLY) };
    let may_block = match kind(fd)? {
        // Pipes, and the likes of eventfd.
        libc::S_IFIFO | 0 => match without_waiting(&mut operation) {
            Err(libc::EOPNOTSUPP | libc::ENOSYS) => true,
            result => return result,
        },
        libc::S_IFCHR if events == READABLE && has_read_timer(fd) => {
            // SAFETY: the caller's promise.
            return unsafe { operation.on_helper(real) };
        }
        libc::S_IFCHR => device_may_block(fd, wanted),
        _ => false,
    };
    if may_block && access_mode(fd) != wrong_mode {
        // SAFETY: the caller's promise.
        unsafe { operation.when_ready(real) }
    } else {
        call.switch = Switch::Unexpected;
        errno::check(real(fd))
    }
}
