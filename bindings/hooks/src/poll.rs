//! Waiting for several descriptors. Every answer comes from the real function, asked not to wait.

use crate::call::{Call, Switch};
use crate::errno::{Result, check};
use crate::operation::Operation;
use crate::time::{self, Deadline, MICROSECOND, MILLISECOND, NEVER};
use crate::weft::{Edge, READABLE, WRITABLE, weft_yield};
use libc::{EAGAIN, EINTR, epoll_event, fd_set, nfds_t, pollfd, sigset_t, timespec, timeval};
use std::ffi::c_int;
use std::ptr::{null, null_mut};

const AT_ONCE: &timespec = &timespec { tv_sec: 0, tv_nsec: 0 };

hooks! {
    fn poll(entries: *mut pollfd, count: nfds_t, timeout: c_int) -> c_int {
        Call::run(|call| poll_for(call, entries, count, of_millis(timeout))) as c_int
    }

    fn ppoll(entries: *mut pollfd, count: nfds_t, timeout: *const timespec, mask: *const sigset_t) -> c_int {
        if !mask.is_null() {
            return with_mask(mask, span(timeout), |time| ppoll::real(entries, count, time, mask));
        }
        Call::run(|call| poll_for(call, entries, count, span(timeout)?)) as c_int
    }

    fn select(limit: c_int, reads: *mut fd_set, writes: *mut fd_set, others: *mut fd_set, timeout: *mut timeval) -> c_int {
        if timeout.as_ref().is_some_and(|timeout| timeout.tv_sec < 0 || timeout.tv_usec < 0) {
            return select::real(limit, reads, writes, others, timeout);
        }
        Call::run(|call| {
            let deadline = Deadline::after(timeout.as_ref().map_or(NEVER, time::of_timeval));
            let result = select_until(call, limit, [reads, writes, others], deadline);
            if let Some(timeout) = timeout.as_mut() {
                let left = time::to_timespec(deadline.left());
                *timeout = timeval { tv_sec: left.tv_sec, tv_usec: left.tv_nsec / MICROSECOND };
            }
            result
        }) as c_int
    }

    fn pselect(limit: c_int, reads: *mut fd_set, writes: *mut fd_set, others: *mut fd_set, timeout: *const timespec, mask: *const sigset_t) -> c_int {
        if !mask.is_null() {
            let sets = Sets::save(limit, [reads, writes, others]);
            return with_mask(mask, span(timeout), |time| sets.select(time, mask));
        }
        Call::run(|call| select_until(call, limit, [reads, writes, others], Deadline::after(span(timeout)?))) as c_int
    }

    fn epoll_wait(fd: c_int, events: *mut epoll_event, room: c_int, timeout: c_int) -> c_int {
        Call::run(|call| epoll_for(call, fd, events, room, of_millis(timeout))) as c_int
    }

    fn epoll_pwait(fd: c_int, events: *mut epoll_event, room: c_int, timeout: c_int, mask: *const sigset_t) -> c_int {
        if !mask.is_null() {
            return with_mask(mask, Ok(of_millis(timeout)), |time| {
                epoll_pwait::real(fd, events, room, if (time.tv_sec, time.tv_nsec) == (0, 0) { 0 } else { timeout }, mask)
            });
        }
        Call::run(|call| epoll_for(call, fd, events, room, of_millis(timeout))) as c_int
    }

    fn epoll_pwait2(fd: c_int, events: *mut epoll_event, room: c_int, timeout: *const timespec, mask: *const sigset_t) -> c_int {
        if !mask.is_null() {
            return with_mask(mask, span(timeout), |time| epoll_pwait2::real(fd, events, room, time, mask));
        }
        Call::run(|call| epoll_for(call, fd, events, room, span(timeout)?)) as c_int
    }
}

fn of_millis(timeout: c_int) -> i64 {
    if timeout < 0 { NEVER } else { i64::from(timeout) * MILLISECOND }
}

unsafe fn span(timeout: *const timespec) -> Result<i64> {
    // SAFETY: the hook's argument.
    unsafe { timeout.as_ref() }.map_or(Ok(NEVER), time::span)
}

/// Only an OS thread can wait with a signal mask. `real` takes the timeout.
unsafe fn with_mask(mask: *const sigset_t, span: Result<i64>, real: impl Fn(&timespec) -> c_int) -> c_int {
    Call::run(|call| {
        call.switch = Switch::Expected;
        let span = span?;
        match check(real(AT_ONCE)) {
            // SAFETY: the hook's argument, and `real` is a system call.
            Ok(0) if span > 0 => unsafe {
                // A signal may be pending for this OS thread alone.
                check(ppoll::real(null_mut(), 0, AT_ONCE, mask))?;
                call.block(|| check(real(&time::to_timespec(span))))
            },
            result => result,
        }
    }) as c_int
}

/// Repeats `attempt` until it finds something ready. `wanted` lists the descriptors and their directions.
fn repeat<I: Iterator<Item = (c_int, c_int)>>(
    call: &mut Call,
    deadline: Deadline,
    wanted: impl Fn() -> I,
    mut attempt: impl FnMut() -> c_int,
) -> Result<usize> {
    call.switch = Switch::Expected;
    let mut edges = None::<Vec<Edge>>;
    loop {
        let left = match check(attempt()) {
            Err(EINTR) => continue,
            Ok(0) => deadline.left(),
            result => return result,
        };
        if left == 0 {
            return Ok(0);
        }
        if !call.may_park() {
            call.wait(&[], left)?;
            continue;
        }
        match &edges {
            Some(edges) => call.wait(edges, left)?,
            // The first attempt has shown that the kernel accepts the arguments, but came before any mark. So a
            // second is due, and after the other threads' turns it may well succeed.
            None => weft_yield(),
        }
        let edges = edges.get_or_insert_default();
        edges.clear();
        edges.extend(wanted().map(|(fd, events)| Edge::after_now(fd, events)));
    }
}

unsafe fn poll_for(call: &mut Call, entries: *mut pollfd, count: nfds_t, span: i64) -> Result<usize> {
    const WRITING: i16 = libc::POLLOUT | libc::POLLWRNORM | libc::POLLWRBAND;
    let directions = |events: i16| match (events & WRITING, events & !WRITING) {
        (0, _) => READABLE,
        (_, 0) => WRITABLE,
        _ => READABLE | WRITABLE,
    };
    // SAFETY: the hook's arguments, which are read only after the kernel has accepted them.
    unsafe {
        let all = || (0..count as usize).map(|index| *entries.add(index)).filter(|entry| entry.fd >= 0);
        let wanted = || all().map(|entry| (entry.fd, directions(entry.events)));
        repeat(call, Deadline::after(span), wanted, || poll::real(entries, count, 0))
    }
}

/// Linux ignores the bits beyond its own table, and programs pass limits far beyond their sets.
fn used_limit(limit: c_int) -> usize {
    let table_size = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        status.lines().find_map(|line| line.strip_prefix("FDSize:"))?.trim().parse().ok()
    };
    let limit = limit.max(0) as usize;
    if limit <= libc::FD_SETSIZE { limit } else { limit.min(table_size().unwrap_or(limit)) }
}

/// The sets of a `select`, and what they held before the kernel wrote to them.
struct Sets {
    limit: c_int,
    used: usize,
    places: [*mut fd_set; 3],
    asked: [Vec<u64>; 3],
}

impl Sets {
    /// # Safety
    /// These are a hook's arguments, and the result does not outlive it.
    unsafe fn save(limit: c_int, places: [*mut fd_set; 3]) -> Self {
        let used = used_limit(limit);
        let copy = |set: *mut fd_set| {
            // SAFETY: a set has a bit for each number below the limit.
            let words = || unsafe { std::slice::from_raw_parts(set.cast::<u64>(), used.div_ceil(64)) };
            if set.is_null() { Vec::new() } else { words().to_vec() }
        };
        Self { limit, used, places, asked: places.map(copy) }
    }

    fn restore(&self) {
        for (place, asked) in self.places.iter().zip(&self.asked).filter(|(_, asked)| !asked.is_empty()) {
            // SAFETY: the words came from there.
            unsafe { place.cast::<u64>().copy_from_nonoverlapping(asked.as_ptr(), asked.len()) };
        }
    }

    /// # Safety
    /// `mask` is null or a set.
    unsafe fn select(&self, time: &timespec, mask: *const sigset_t) -> c_int {
        self.restore();
        let [reads, writes, others] = self.places;
        // SAFETY: the promise made to `save`, and the caller's.
        unsafe { pselect::real(self.limit, reads, writes, others, time, mask) }
    }

    fn wanted(&self) -> impl Iterator<Item = (c_int, c_int)> {
        let has = |set: usize, fd: usize| {
            self.asked[set].get(fd / 64).is_some_and(|word| word >> (fd % 64) & 1 != 0)
        };
        let directions =
            move |fd| c_int::from(has(0, fd) || has(2, fd)) * READABLE + c_int::from(has(1, fd)) * WRITABLE;
        (0..self.used).map(move |fd| (fd as c_int, directions(fd))).filter(|&(_, events)| events != 0)
    }
}

unsafe fn select_until(
    call: &mut Call,
    limit: c_int,
    places: [*mut fd_set; 3],
    deadline: Deadline,
) -> Result<usize> {
    // SAFETY: the hook's arguments.
    unsafe {
        let sets = Sets::save(limit, places);
        repeat(call, deadline, || sets.wanted(), || sets.select(AT_ONCE, null()))
            .inspect_err(|_| sets.restore())
    }
}

unsafe fn epoll_for(
    call: &mut Call,
    fd: c_int,
    events: *mut epoll_event,
    room: c_int,
    span: i64,
) -> Result<usize> {
    // SAFETY: the hook's arguments.
    let attempt = |fd| match check(unsafe { epoll_wait::real(fd, events, room, 0) }) {
        Ok(0) => Err(EAGAIN),
        result => result,
    };
    match Operation::new(call, fd, READABLE).until(Deadline::after(span)).retry(attempt) {
        Err(EAGAIN) => Ok(0),
        result => result,
    }
}
