//! Keeping a call on a `FILE` from blocking in the way of others.
//!
//! glibc's streams read and write without going through the hooks, and know a lock's holder by its OS thread. So a
//! call that may wait goes to a helper as a whole. Most are served by the buffer, and stay where they are.

use crate::call::Call;
use crate::descriptor::{may_block, probe};
use crate::lock::BRIEF;
use crate::pin::{ftrylockfile, funlockfile};
use crate::{errno, time, weft};
use libc::{CLOCK_MONOTONIC, FILE, POLLIN, POLLOUT};
use std::{cell::Cell, ffi::c_int, ptr};

// The stream that `call` holds locked. A format's handler may use it too, and no helper could lock it.
thread_local!(static LOCKED: Cell<*mut FILE> = const { Cell::new(ptr::null_mut()) });

/// What a call asks of a stream.
#[derive(Clone, Copy)]
pub enum Need {
    /// This many bytes, or fewer that end with the delimiter.
    Input(usize, Option<u8>),
    Output(usize),
    Flush,
}

/// The start of glibc's `FILE`, which its inline functions keep fixed. The pointers are into the buffer.
#[repr(C)]
struct Stream {
    _flags: c_int,
    next_input: *const u8,
    input_end: *const u8,
    _input_start: *const u8,
    output_start: usize,
    next_output: usize,
    /// Where a write must call the library. Only a fully buffered stream has it beyond `next_output`.
    output_end: usize,
    start: usize,
    end: usize,
}

impl Stream {
    fn may_block(&self, fd: c_int, need: Need) -> bool {
        let pending = self.next_output.saturating_sub(self.output_start);
        let size = self.end - self.start;
        let written = match need {
            Need::Input(count, delimiter) => {
                let input = self.input();
                let is_served = input.len() >= count || delimiter.is_some_and(|end| input.contains(&end));
                return !is_served && may_block(fd, POLLIN);
            }
            Need::Output(count) if count <= self.output_end.saturating_sub(self.next_output) => 0,
            Need::Output(count) if count < size && self.output_end == self.end => size,
            Need::Output(count) => pending.saturating_add(count),
            Need::Flush => pending,
        };
        let fits = || written <= libc::PIPE_BUF && probe(fd, POLLOUT) != 0;
        written > 0 && !fits() && may_block(fd, POLLOUT)
    }

    fn input(&self) -> &[u8] {
        match (self.input_end as usize).saturating_sub(self.next_input as usize) {
            0 => &[],
            // SAFETY: these bytes have been read, and the stream is locked.
            len => unsafe { std::slice::from_raw_parts(self.next_input, len) },
        }
    }
}

/// -1 for a stream that has none.
///
/// # Safety
/// It is a stream.
pub unsafe fn descriptor(file: *mut FILE) -> c_int {
    // SAFETY: the caller's promise.
    errno::kept(|| unsafe { libc::fileno(file) })
}

/// Makes a call on a stream.
///
/// # Safety
/// It is a stream, and `real` is a call of the C library's that asks no more of it than `need`.
#[inline(always)]
pub unsafe fn call<T>(file: *mut FILE, need: impl FnOnce() -> Need, real: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        if !weft::is_in_the_way() || descriptor(file) < 0 || LOCKED.get() == file {
            return real();
        }
        if !lock_if_ready(file, need) {
            return on_helper(real);
        }
        let outer = LOCKED.replace(file);
        let result = real();
        LOCKED.set(outer);
        funlockfile::real(file);
        result
    }
}

/// [`call`] for one that flushes the stream and frees it, with its lock.
///
/// # Safety
/// As for [`call`].
#[inline(always)]
pub unsafe fn finish<T>(file: *mut FILE, real: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        if weft::is_in_the_way() && descriptor(file) >= 0 {
            if !lock_if_ready(file, || Need::Flush) {
                return on_helper(real);
            }
            funlockfile::real(file);
        }
    }
    real()
}

/// Locks the stream, unless that or the call may take a wait.
unsafe fn lock_if_ready(file: *mut FILE, need: impl FnOnce() -> Need) -> bool {
    // SAFETY: the hook's argument, whose fields are read under its lock.
    errno::kept(|| unsafe {
        let (need, mut patience) = (need(), None);
        while ftrylockfile::real(file) != 0 {
            let now = time::now(CLOCK_MONOTONIC);
            if now > *patience.get_or_insert(now + BRIEF) {
                return false;
            }
            std::hint::spin_loop();
        }
        let may_block = (*file.cast::<Stream>()).may_block(descriptor(file), need);
        if may_block {
            funlockfile::real(file);
        }
        !may_block
    })
}

/// The carrier's locale goes along.
///
/// # Safety
/// `real` is a call of the C library's.
#[cold]
pub unsafe fn on_helper<T>(real: impl FnOnce() -> T) -> T {
    let mut call = Call::new();
    // SAFETY: the caller's promise. The locale is in use by the caller, who waits.
    unsafe {
        let locale = libc::uselocale(ptr::null_mut());
        let result = call.block_in_transfer(|| {
            let own = libc::uselocale(locale);
            let result = real();
            libc::uselocale(own);
            result
        });
        call.ending_with(result)
    }
}
