//! The process's sources, found by key. A key is a generation above an index, and the table only grows.

use super::readiness::{Kind, Source};
use crate::base::{Alone, Global, Lasting, try_array};
use crate::sys::net::Descriptor;
use crate::sys::{Errno, Result};
use crate::thread::Batch;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const GENERATION: u64 = 1 << 24;
const LAST_KEY: u64 = i64::MAX as u64;
const PER_CHUNK: usize = 512;
const MOST_CHUNKS: usize = GENERATION as usize / PER_CHUNK;

static CHUNKS: [Lasting<[Source; PER_CHUNK]>; MOST_CHUNKS] = [const { Lasting::new() }; MOST_CHUNKS];
static CHUNKS_USED: AtomicUsize = AtomicUsize::new(0);
/// The next key of each closed source. It has room for all of them.
static FREE: Global<Vec<u64>> = Global::new(Vec::new());

/// The source that `key` would refer to. The source's own methods check the generation.
#[inline]
pub fn find(key: u64) -> Result<&'static Source> {
    let index = (key % GENERATION) as usize;
    let chunk = CHUNKS[index / PER_CHUNK].get().filter(|_| key >= GENERATION).ok_or(Errno::BADF)?;
    Ok(&chunk[index % PER_CHUNK])
}

/// Returns the new source's key.
pub fn open(descriptor: Descriptor, kind: Kind) -> Result<u64> {
    let mut free = FREE.lock();
    if free.is_empty() {
        grow(&mut free)?;
    }
    let key = free.pop().ok_or(Errno::NOMEM)?;
    drop(free);
    find(key)?.open(key, descriptor, kind);
    Ok(key)
}

/// See [`Source::close`].
pub fn close(key: u64, wake: impl FnOnce(Batch)) -> Result<Descriptor> {
    let descriptor = find(key)?.close(key, wake)?;
    FREE.lock().extend(Some(key + GENERATION).filter(|&next| next <= LAST_KEY));
    Ok(descriptor)
}

#[cold]
fn grow(free: &mut Vec<u64>) -> Result {
    let used = CHUNKS_USED.load(Relaxed);
    let place = CHUNKS.get(used).ok_or(Errno::MFILE)?;
    let indexes = used * PER_CHUNK..(used + 1) * PER_CHUNK;
    free.try_reserve(indexes.end)?;
    let chunk = try_array(Source::new)?;
    CHUNKS_USED.store(used + 1, Relaxed);
    place.set(Box::leak(chunk));
    free.extend(indexes.rev().map(|index| GENERATION + index as u64));
    Ok(())
}

/// Makes every existing key stale. The descriptors stay open, and the parent's pollers are not touched.
pub fn reset_after_fork(alone: &Alone) {
    CHUNKS[..CHUNKS_USED.load(Relaxed)].iter().for_each(|chunk| chunk.reset(alone));
    FREE.reset(Vec::new(), alone);
}
