//! Questions to the kernel about a descriptor. None of them waits.

use crate::errno::{self, Result};
use crate::time;
use libc::{POLLERR, POLLHUP};
use std::ffi::{c_int, c_short};

/// The value of a socket's option, for which zero bytes must be valid.
pub fn option<T: Copy>(fd: c_int, name: c_int) -> Result<T> {
    let mut len = size_of::<T>() as libc::socklen_t;
    // SAFETY: the options in use are plain numbers, and the place has that length.
    unsafe {
        let mut value: T = std::mem::zeroed();
        errno::check(libc::getsockopt(fd, libc::SOL_SOCKET, name, (&raw mut value).cast(), &mut len))?;
        Ok(value)
    }
}

fn flags(fd: c_int) -> c_int {
    // SAFETY: the call takes only numbers.
    unsafe { libc::fcntl(fd, libc::F_GETFL) }
}

pub fn access_mode(fd: c_int) -> c_int {
    flags(fd) & libc::O_ACCMODE
}

/// False also for a descriptor that is not open.
pub fn blocks(fd: c_int) -> bool {
    flags(fd) & libc::O_NONBLOCK == 0
}

/// What `poll` reports at this moment.
pub fn probe(fd: c_int, events: c_short) -> c_short {
    let mut entry = libc::pollfd { fd, events, revents: 0 };
    // SAFETY: it is an array of one, and the time is readable.
    unsafe {
        libc::syscall(libc::SYS_ppoll, &raw mut entry, 1usize, &mut time::to_timespec(0), 0usize, 0usize)
    };
    if fd < 0 { libc::POLLNVAL } else { entry.revents }
}

/// Whether a connection has failed. Any attempt would use up the error.
pub fn has_failed(fd: c_int) -> bool {
    probe(fd, 0) == POLLERR | POLLHUP
}

fn count(fd: c_int, request: libc::Ioctl) -> c_int {
    let mut count = 0;
    // SAFETY: the requests in use store an int.
    unsafe { libc::ioctl(fd, request, &mut count) };
    count
}

pub fn has_unread_bytes(fd: c_int) -> bool {
    count(fd, libc::FIONREAD) > 0
}

pub fn is_at_urgent_mark(fd: c_int) -> bool {
    const SIOCATMARK: libc::Ioctl = 0x8905;
    count(fd, SIOCATMARK) != 0
}

/// Whether it is a terminal whose reads return by themselves when nothing is typed.
pub fn has_read_timer(fd: c_int) -> bool {
    // SAFETY: zero bytes are valid settings, and the call only fills them in.
    unsafe {
        let mut mode: libc::termios = std::mem::zeroed();
        libc::tcgetattr(fd, &mut mode) == 0 && mode.c_lflag & libc::ICANON == 0 && mode.c_cc[libc::VMIN] == 0
    }
}

/// One of the `S_IF` values.
pub fn kind(fd: c_int) -> Result<libc::mode_t> {
    // SAFETY: zero bytes are a valid status, and the call only fills it in.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        errno::check(libc::fstat(fd, &mut status)).map(|_| status.st_mode & libc::S_IFMT)
    }
}

/// For a character device. Most have no waits, such as `/dev/null`.
pub fn device_may_block(fd: c_int, events: c_short) -> bool {
    // SAFETY: the call takes only a number.
    let is_terminal = unsafe { libc::isatty(fd) } == 1;
    is_terminal || probe(fd, events) == 0
}

/// Whether a transfer in that direction can wait for somebody else.
pub fn may_block(fd: c_int, events: c_short) -> bool {
    match kind(fd) {
        Ok(libc::S_IFIFO | libc::S_IFSOCK | 0) => blocks(fd),
        Ok(libc::S_IFCHR) => blocks(fd) && device_may_block(fd, events),
        _ => false,
    }
}

/// Whether anybody has a record lock on its file. A process loses its own when it closes any descriptor of the file.
pub fn has_record_locks(fd: c_int) -> bool {
    let mut whole = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    // SAFETY: the request takes this struct.
    unsafe { libc::fcntl(fd, libc::F_OFD_GETLK, &mut whole) == 0 && whole.l_type != libc::F_UNLCK as c_short }
}
