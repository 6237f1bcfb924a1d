//! The numbers of the slots in Java's table of jobs.
//!
//! They are handed out here because this side knows the OS thread, and can keep a few for each without a lock. A
//! virtual thread has no cheap way to find its carrier.

use super::natives::SLOT_COUNT;
use crate::sys::{Errno, Result};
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

struct Cache(Vec<i32>);

impl Cache {
    #[cold]
    fn refill(&mut self) {
        let mut pool = pool();
        if pool.free.is_empty() {
            let end = SLOT_COUNT.min(pool.fresh + BATCH as i32);
            self.0.extend((std::mem::replace(&mut pool.fresh, end)..end).rev());
        } else {
            let kept = pool.free.len().saturating_sub(BATCH);
            self.0.extend(pool.free.drain(kept..));
        }
    }

    #[cold]
    fn spill(&mut self, count: usize) {
        pool().free.extend(self.0.drain(..count));
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.spill(self.0.len());
    }
}

#[inline]
fn with_cache<T>(f: impl Fn(&mut Cache) -> T) -> T {
    thread_local!(static CACHE: RefCell<Cache> = const { RefCell::new(Cache(Vec::new())) });
    // An OS thread can run Java code after its thread-locals are gone.
    CACHE.try_with(|cache| f(&mut cache.borrow_mut())).unwrap_or_else(|_| f(&mut Cache(Vec::new())))
}

#[inline]
pub fn take() -> Result<i32> {
    with_cache(|cache| {
        if cache.0.is_empty() {
            cache.refill();
        }
        cache.0.pop().ok_or(Errno::AGAIN)
    })
}

/// Java has cleared the slot.
#[inline]
pub fn give_back(slot: i32) {
    with_cache(|cache| {
        cache.0.push(slot);
        if cache.0.len() >= 2 * BATCH {
            cache.spill(BATCH);
        }
    });
}
