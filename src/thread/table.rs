//! The process's control blocks, found by the index in a handle. The table only grows.

use super::{Batch, Handle, Thread};
use crate::base::{Alone, Global};
use crate::sys::memory::Pages;
use crate::sys::{Errno, Result, cpu, sanitizer};
use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

const CHUNK_BYTES: usize = 2 << 20;
const PER_CHUNK: usize = CHUNK_BYTES / size_of::<Thread>();
const CHUNK_COUNT: usize = (1 << Handle::INDEX_BITS) / PER_CHUNK;
/// How many blocks the table grows by, and the fewest that make a whole batch.
const BATCH: usize = if cfg!(loom) { 1 } else { 128 };
/// The most in each half of a carrier's cache.
const CACHED: usize = 4 * BATCH;

static CHUNKS: [AtomicPtr<Thread>; CHUNK_COUNT] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; CHUNK_COUNT];
/// Blocks below this index are the parent's, in the child of a `fork`.
static FIRST: AtomicUsize = AtomicUsize::new(0);
/// Blocks below this index are initialized.
static END: AtomicUsize = AtomicUsize::new(0);
static FREE: Global<Free> = Global::new(Free::NONE);

/// Whole batches come and go without being walked, which would miss the cache at each block with the lock held.
struct Free {
    /// Each has [`BATCH`] blocks or more. It has room for all that there can be.
    batches: Vec<Batch>,
    loose: Batch,
}

impl Free {
    const NONE: Self = Self { batches: Vec::new(), loose: Batch::new() };

    fn len(&self) -> usize {
        self.loose.len() + self.batches.iter().map(Batch::len).sum::<usize>()
    }

    fn put(&mut self, mut blocks: Batch) {
        if blocks.len() >= BATCH {
            return self.batches.push(blocks);
        }
        if self.loose.len() >= BATCH {
            self.batches.push(std::mem::take(&mut self.loose));
        }
        blocks.append(std::mem::take(&mut self.loose));
        self.loose = blocks;
    }

    fn take_batch(&mut self) -> Result<Batch> {
        if self.batches.is_empty() && self.loose.is_empty() {
            grow(self)?;
        }
        Ok(self.batches.pop().unwrap_or_else(|| std::mem::take(&mut self.loose)))
    }

    fn take_one(&mut self) -> Result<Option<&'static Thread>> {
        if self.loose.is_empty() {
            self.loose = self.take_batch()?;
        }
        Ok(self.loose.pop())
    }
}

pub(super) fn layout() -> serde_json::Value {
    let (chunks, first, end) = (CHUNKS.as_ptr() as usize, FIRST.as_ptr() as usize, END.as_ptr() as usize);
    serde_json::json!({"chunks": chunks, "first": first, "end": end, "per_chunk": PER_CHUNK})
}

#[inline(always)]
fn place(index: usize) -> *mut Thread {
    CHUNKS[index / PER_CHUNK].load(Relaxed).wrapping_add(index % PER_CHUNK)
}

fn indexes() -> std::ops::Range<usize> {
    // Acquire: pairs with the Release in `grow`.
    FIRST.load(Relaxed)..END.load(Acquire)
}

/// The block that `handle` would refer to. The block's own methods check the generation.
#[inline(always)]
pub fn find(handle: Handle) -> Result<&'static Thread> {
    // SAFETY: the block is initialized, and is never freed.
    indexes().contains(&handle.index()).then(|| unsafe { &*place(handle.index()) }).ok_or(Errno::SRCH)
}

/// Every thread that has a valid handle, without stopping any.
pub fn all() -> impl Iterator<Item = (Handle, &'static Thread)> {
    // SAFETY: as in `find`.
    indexes()
        .map(|index| unsafe { &*place(index) })
        .filter_map(|thread| Some((thread.live_handle()?, thread)))
}

/// Makes sure that `count` blocks are free, and what the caches of `carriers` can keep besides.
pub fn set_aside(count: usize, carriers: usize) -> Result {
    let mut free = FREE.lock();
    let mut len = free.len();
    while len < count + carriers * 2 * (CACHED + BATCH) {
        len += grow(&mut free)?;
    }
    Ok(())
}

/// Returns how many blocks it has added.
fn grow(free: &mut Free) -> Result<usize> {
    let start = END.load(Relaxed);
    let chunk = CHUNKS.get(start / PER_CHUNK).ok_or(Errno::AGAIN)?;
    if chunk.load(Relaxed).is_null() {
        // A program with few threads should not pay for a huge page.
        let pages = if start == 0 { Pages::map_sparse(CHUNK_BYTES) } else { Pages::map_dense(CHUNK_BYTES) }?;
        sanitizer::add_root(pages.start..pages.end());
        chunk.store(pages.start as *mut Thread, Relaxed);
    }
    let end = (start + BATCH).min((start + 1).next_multiple_of(PER_CHUNK));
    free.batches.try_reserve((end - FIRST.load(Relaxed)) / BATCH + 1 - free.batches.len())?;
    let mut blocks = Batch::new();
    for index in start..end {
        // SAFETY: the place is in a mapped chunk, and nobody can find it yet.
        let thread = unsafe {
            place(index).write(Thread::new(0));
            &*place(index)
        };
        thread.number(index);
        blocks.push(thread);
    }
    END.store(end, Release);
    free.put(blocks);
    Ok(end - start)
}

/// A carrier's own free blocks. The most recently used comes first.
#[derive(Default)]
pub struct BlockCache {
    current: UnsafeCell<Batch>,
    /// Empty, or a full batch. With it, a whole batch goes back to the table without being walked.
    previous: UnsafeCell<Batch>,
}

impl BlockCache {
    #[inline(always)]
    fn with<R>(&self, f: impl FnOnce(&mut Batch, &mut Batch) -> R) -> R {
        // SAFETY: the type is not `Sync`, and no `f` in this file comes back here.
        unsafe { f(&mut *self.current.get(), &mut *self.previous.get()) }
    }

    /// For a cache whose blocks were last used on another core.
    pub fn prefetch(&self) {
        let next = self.with(|current, _| current.front()).map(|block| std::ptr::from_ref(block).addr());
        next.inspect(|start| (0..2).for_each(|line| cpu::prefetch(start + 64 * line)));
    }

    pub fn flush(&self) {
        self.with(|current, previous| [current, previous].into_iter().for_each(give_back));
    }
}

#[cold]
fn give_back(blocks: &mut Batch) {
    if !blocks.is_empty() {
        FREE.lock().put(std::mem::take(blocks));
    }
}

#[inline(always)]
pub fn allocate(cache: Option<&BlockCache>) -> Result<&'static Thread> {
    #[cold]
    fn refill(current: &mut Batch, previous: &mut Batch) -> Result {
        *current = if previous.is_empty() { FREE.lock().take_batch()? } else { std::mem::take(previous) };
        Ok(())
    }
    let block = match cache {
        Some(cache) => cache.with(|current, previous| {
            if current.is_empty() {
                refill(current, previous)?;
            }
            Ok::<_, Errno>(current.pop())
        })?,
        None => FREE.lock().take_one()?,
    };
    block.ok_or(Errno::NOMEM)
}

/// Makes the block's handle stale, and the block free.
#[inline(always)]
pub fn release(thread: &'static Thread, cache: Option<&BlockCache>) {
    if !thread.transition_to_free() {
        return;
    }
    match cache {
        Some(cache) => cache.with(|current, previous| {
            if current.len() >= CACHED {
                give_back(previous);
                std::mem::swap(current, previous);
            }
            current.push_front(thread);
        }),
        None => give_back(&mut Batch::of(thread)),
    }
}

/// Makes every existing handle stale.
pub fn reset_after_fork(alone: &Alone) {
    FIRST.store(END.load(Relaxed), Relaxed);
    FREE.reset(Free::NONE, alone);
}
