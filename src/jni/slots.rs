//! The numbers of the slots in Java's table of jobs.
//!
//! They are handed out here because this side knows the OS thread, and can keep a few for each without a lock. A
//! virtual thread has no cheap way to find its carrier.

use super::natives::SLOT_COUNT;
use crate::sys::{Errno, Result};
use crate::thread::BlockCache;
use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many move between an OS thread and the pool at once.
const BATCH: usize = 128;

struct Pool {
    free: Vec<i32>,
    /// This one and those above it have never been used.
    fresh: i32,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), fresh: 0 });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Cache {
    slots: Vec<i32>,
    /// For the jobs of an OS thread that is no carrier.
    blocks: BlockCache,
}

impl Cache {
    #[cold]
    fn refill(&mut self) {
        let mut pool = pool();
        if pool.free.is_empty() {
            let end = SLOT_COUNT.min(pool.fresh + BATCH as i32);
            self.slots.extend((std::mem::replace(&mut pool.fresh, end)..end).rev());
        } else {
            let kept = pool.free.len().saturating_sub(BATCH);
            self.slots.extend(pool.free.drain(kept..));
        }
    }

    #[cold]
    fn spill(&mut self, count: usize) {
        pool().free.extend(self.slots.drain(..count));
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.spill(self.slots.len());
        self.blocks.flush();
    }
}

#[inline]
fn with_cache<T>(f: impl Fn(&mut Cache) -> T) -> T {
    thread_local!(static CACHE: RefCell<Cache> = RefCell::default());
    // An OS thread can run Java code after its thread-locals are gone.
    CACHE.try_with(|cache| f(&mut cache.borrow_mut())).unwrap_or_else(|_| f(&mut Cache::default()))
}

#[inline]
pub fn take() -> Result<i32> {
    with_cache(|cache| {
        if cache.slots.is_empty() {
            cache.refill();
        }
        cache.slots.pop().ok_or(Errno::AGAIN)
    })
}

/// Java has cleared the slot.
#[inline]
pub fn give_back(slot: i32) {
    with_cache(|cache| {
        cache.slots.push(slot);
        if cache.slots.len() >= 2 * BATCH {
            cache.spill(BATCH);
        }
    });
}

#[inline]
pub fn with_blocks<T>(f: impl Fn(&BlockCache) -> T) -> T {
    with_cache(|cache| f(&cache.blocks))
}
