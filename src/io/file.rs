//! Files. The kernel has no readiness for them, so a thread that can park has a helper make each call.

use super::helpers;
use crate::base::try_copy;
use crate::sys::net::Descriptor;
use crate::sys::{Result, file};
use crate::thread::Reason;
use crate::wait::Caller;
use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;

fn offload<T: Send + 'static>(call: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    if Caller::current().blocks() { call() } else { helpers::run_as(Reason::File, call)? }
}

pub fn open(path: &CStr, flags: c_int, mode: u32) -> Result<Descriptor> {
    let path = path.to_owned();
    offload(move || file::open(&path, flags, mode))
}

/// Fills the buffer, unless the file ends first. The buffer is not used after the return.
pub fn read_at(file: Descriptor, buffer: &'static mut [MaybeUninit<u8>], offset: u64) -> Result<usize> {
    let fill = move |buffer: &mut [MaybeUninit<u8>]| {
        repeat(buffer.len(), |done| file::read_at(file, &mut buffer[done..], offset + done as u64))
    };
    let Some(mut copy) = copy_for_helper(buffer)? else { return offload(move || fill(buffer)) };
    let (count, copy) = offload(move || Ok((fill(&mut copy)?, copy)))?;
    buffer[..count].copy_from_slice(&copy[..count]);
    Ok(count)
}

/// The bytes are not used after the return.
pub fn write_at(file: Descriptor, bytes: &'static [u8], offset: u64) -> Result<usize> {
    let copy = copy_for_helper(bytes)?;
    offload(move || {
        let bytes = copy.as_deref().unwrap_or(bytes);
        repeat(bytes.len(), |done| file::write_at(file, &bytes[done..], offset + done as u64))
    })
}

/// A copy of a buffer that a compact caller has on its stack.
fn copy_for_helper<T: Copy>(buffer: &[T]) -> Result<Option<Vec<T>>> {
    Caller::current().thread().would_lose(buffer.as_ptr()).then(|| try_copy(buffer)).transpose()
}

/// `step` is told how much is done. An error after the first byte gives that count instead.
fn repeat(len: usize, mut step: impl FnMut(usize) -> Result<usize>) -> Result<usize> {
    let mut done = step(0)?;
    while (1..len).contains(&done) {
        let Ok(count @ 1..) = step(done) else { break };
        done += count;
    }
    Ok(done)
}

pub fn sync(file: Descriptor) -> Result {
    offload(move || file::sync(file))
}

/// # Safety
/// The caller owns the descriptor.
pub unsafe fn close(file: Descriptor) -> Result {
    // SAFETY: the caller's promise.
    let close = move || unsafe { file::close(file) };
    // Without a helper it is better to block than to leak.
    offload(move || Ok(close())).unwrap_or_else(|_| close())
}
