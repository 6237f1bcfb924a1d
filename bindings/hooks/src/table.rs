//! Queues of entries, found by a number. It costs one load to learn that a number has none.
//!
//! Nothing is allocated or freed under a bucket's lock, because an allocator's own locks lead back here.

use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst, fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

const BUCKETS: usize = 1024;

pub type Entries<T> = VecDeque<(usize, T)>;

pub struct Table<T>([Bucket<T>; BUCKETS]);

#[repr(align(64))]
struct Bucket<T> {
    /// A bit for each key that it may hold.
    summary: AtomicU64,
    /// Saves the child of a `fork` from copying the pages of the others.
    is_used: AtomicBool,
    entries: UnsafeCell<Mutex<Entries<T>>>,
}

// SAFETY: the cell is written only by `reset`.
unsafe impl<T: Send> Sync for Table<T> {}

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self(
            [const {
                Bucket {
                    summary: AtomicU64::new(0),
                    is_used: AtomicBool::new(false),
                    entries: UnsafeCell::new(Mutex::new(VecDeque::new())),
                }
            }; BUCKETS],
        )
    }

    #[inline(always)]
    fn locate(&self, key: usize) -> (&Bucket<T>, u64) {
        let hash = key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48;
        (&self.0[hash / 64], 1 << (hash % 64))
    }

    /// For after a system call or an atomic exchange. Either this sees an entry, or its owner sees that change.
    #[inline(always)]
    pub fn may_hold(&self, key: usize) -> bool {
        // Pairs with the fence in `insert`. On x86 the exchange is one.
        if !cfg!(target_arch = "x86_64") {
            fence(SeqCst);
        }
        let (bucket, bit) = self.locate(key);
        bucket.summary.load(Relaxed) & bit != 0
    }

    /// `add` adds one entry for `key`.
    pub fn insert<R>(&self, key: usize, add: impl FnOnce(&mut Entries<T>) -> R) -> R {
        let (bucket, bit) = self.locate(key);
        let mut spare = VecDeque::new();
        loop {
            let mut entries = bucket.lock();
            let len = entries.len();
            if len == entries.capacity() && len < spare.capacity() {
                spare.extend(entries.drain(..));
                std::mem::swap(&mut spare, &mut entries);
            }
            if len < entries.capacity() {
                bucket.summary.store(bucket.summary.load(Relaxed) | bit, Relaxed);
                fence(SeqCst);
                return add(&mut entries);
            }
            drop(entries);
            spare.reserve(2 * len + 1);
        }
    }

    /// `visit` sees other keys' entries too, and adds none.
    pub fn with<R>(&self, key: usize, visit: impl FnOnce(&mut Entries<T>) -> R) -> R {
        let bucket = self.locate(key).0;
        let mut entries = bucket.lock();
        let result = visit(&mut entries);
        if entries.is_empty() {
            bucket.summary.store(0, Relaxed);
        }
        result
    }

    /// Forgets the entries.
    ///
    /// # Safety
    /// The caller is the only thread in the child of a `fork`.
    pub unsafe fn reset(&self) {
        for bucket in self.0.iter().filter(|bucket| bucket.is_used.load(Relaxed)) {
            bucket.summary.store(0, Relaxed);
            // SAFETY: the caller's promise.
            unsafe { bucket.entries.get().write(Mutex::default()) };
        }
    }
}

impl<T> Bucket<T> {
    fn lock(&self) -> MutexGuard<'_, Entries<T>> {
        self.is_used.store(true, Relaxed);
        // SAFETY: see `Sync` above.
        unsafe { &*self.entries.get() }.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
