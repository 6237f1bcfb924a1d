//! What `_FORTIFY_SOURCE` turns calls into. glibc's versions do not go through the hooks, and are left to report an
//! overflow.

use crate::poll::{poll, ppoll};
use crate::read::{read, recv, recvfrom};
use libc::{nfds_t, pollfd, sigset_t, sockaddr, socklen_t, timespec};
use std::ffi::{c_int, c_void};

hooks! {
    fn __read_chk(fd: c_int, start: *mut c_void, len: usize, room: usize) -> isize {
        if len <= room { read(fd, start, len) } else { __read_chk::real(fd, start, len, room) }
    }

    fn __recv_chk(fd: c_int, start: *mut c_void, len: usize, room: usize, flags: c_int) -> isize {
        if len <= room { recv(fd, start, len, flags) } else { __recv_chk::real(fd, start, len, room, flags) }
    }

    fn __recvfrom_chk(fd: c_int, start: *mut c_void, len: usize, room: usize, flags: c_int, from: *mut sockaddr, from_len: *mut socklen_t) -> isize {
        if len > room {
            return __recvfrom_chk::real(fd, start, len, room, flags, from, from_len);
        }
        recvfrom(fd, start, len, flags, from, from_len)
    }

    fn __poll_chk(entries: *mut pollfd, count: nfds_t, timeout: c_int, room: usize) -> c_int {
        if fits(count, room) { poll(entries, count, timeout) } else { __poll_chk::real(entries, count, timeout, room) }
    }

    fn __ppoll_chk(entries: *mut pollfd, count: nfds_t, timeout: *const timespec, mask: *const sigset_t, room: usize) -> c_int {
        if !fits(count, room) {
            return __ppoll_chk::real(entries, count, timeout, mask, room);
        }
        ppoll(entries, count, timeout, mask)
    }
}

fn fits(count: nfds_t, room: usize) -> bool {
    count as usize <= room / size_of::<pollfd>()
}
