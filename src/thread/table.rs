//! The process's control blocks, found by the index in a handle. The table only grows.

use super::{Batch, Handle, Thread};
use crate::base::Global;
use crate::sys::memory::Pages;
use crate::sys::{Errno, Result, sanitizer};
use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

const CHUNK_BYTES: usize = 2 << 20;
const PER_CHUNK: usize = CHUNK_BYTES / size_of::<Thread>();
const CHUNK_COUNT: usize = (1 << Handle::INDEX_BITS) / PER_CHUNK;
/// How many blocks move between a carrier and the table at once.
const BATCH: usize = 128;
/// The most in each half of a carrier's cache.
const CACHED: usize = 4 * BATCH;

static CHUNKS: [AtomicPtr<Thread>; CHUNK_COUNT] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; CHUNK_COUNT];
/// Blocks below this index are the parent's, in the child of a `fork`.
static FIRST: AtomicUsize = AtomicUsize::new(0);
/// Blocks below this index are initialized.
static END: AtomicUsize = AtomicUsize::new(0);
static FREE: Global<Batch> = Global::new(Batch::new());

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

fn take(count: usize) -> Result<Batch> {
    let mut free = FREE.lock();
    if free.is_empty() {
        grow(&mut free)?;
    }
    Ok(free.take(count))
}

/// Makes sure that `count` blocks are free, and what the caches of `carriers` can keep besides.
pub fn set_aside(count: usize, carriers: usize) -> Result {
    let mut free = FREE.lock();
    while free.len() < count + carriers * 2 * CACHED {
        grow(&mut free)?;
    }
    Ok(())
}

fn grow(free: &mut Batch) -> Result {
    let start = END.load(Relaxed);
    let chunk = CHUNKS.get(start / PER_CHUNK).ok_or(Errno::AGAIN)?;
    if chunk.load(Relaxed).is_null() {
        // A program with few threads should not pay for a huge page.
        let pages = if start == 0 { Pages::map_sparse(CHUNK_BYTES) } else { Pages::map_dense(CHUNK_BYTES) }?;
        sanitizer::add_root(pages.start..pages.end());
        chunk.store(pages.start as *mut Thread, Relaxed);
    }
    let end = (start + BATCH).min((start + 1).next_multiple_of(PER_CHUNK));
    for index in start..end {
        // SAFETY: the place is in a mapped chunk, and nobody can find it yet.
        let thread = unsafe {
            place(index).write(Thread::new(0));
            &*place(index)
        };
        thread.number(index);
        free.push(thread);
    }
    END.store(end, Release);
    Ok(())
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

    pub fn flush(&self) {
        self.with(|current, previous| [current, previous].into_iter().for_each(give_back));
    }
}

#[cold]
fn give_back(blocks: &mut Batch) {
    let mut free = FREE.lock();
    blocks.append(std::mem::take(&mut *free));
    *free = std::mem::take(blocks);
}

#[inline(always)]
pub fn allocate(cache: Option<&BlockCache>) -> Result<&'static Thread> {
    #[cold]
    fn refill(current: &mut Batch, previous: &mut Batch) -> Result {
        *current = if previous.is_empty() { take(BATCH)? } else { std::mem::take(previous) };
        Ok(())
    }
    let block = match cache {
        Some(cache) => cache.with(|current, previous| {
            if current.is_empty() {
                refill(current, previous)?;
            }
            Ok::<_, Errno>(current.pop())
        })?,
        None => take(1)?.pop(),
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
///
/// # Safety
/// As for [`Global::reset`].
pub unsafe fn reset_after_fork() {
    FIRST.store(END.load(Relaxed), Relaxed);
    // SAFETY: the caller's promise.
    unsafe { FREE.reset(Batch::new()) }
}
