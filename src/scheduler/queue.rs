//! One carrier's ready threads: a first-in, first-out line, and a slot for one thread that runs before it.
//!
//! A thread that is bound to the carrier waits in the line like any other, and thieves pass it over.

use super::mark::Mark;
use crate::base::{BiasedLock, Token};
use crate::sys::atomic::{AtomicU64, Relaxed};
use crate::sys::cpu;
use crate::thread::{Batch, Thread, flag};

/// How many threads move between queues at once.
pub const MOST_MOVED: usize = 256;
/// From this length on, the threads in the line are unlikely to be in the cache.
const LONG: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Runs next. A thread that was there goes to the back.
    Next,
    Back,
}

pub struct RunQueue {
    ready: BiasedLock<Ready>,
    /// The length, below the number of bound threads, for those who do not take the lock.
    counts: AtomicU64,
    /// What [`Thread::queued_on`] says of a thread that was spawned into the line or stolen for it.
    mark: Mark,
}

#[derive(Default)]
struct Ready {
    next: Option<&'static Thread>,
    line: Batch,
    bound: usize,
    line_moved: bool,
}

type Key = Option<&'static Token>;

impl Ready {
    #[inline(always)]
    fn push(&mut self, thread: &'static Thread, place: Place) {
        if thread.has(flag::BOUND) {
            self.bound += 1;
            self.line.push(thread);
        } else if place == Place::Back {
            self.line.push(thread);
        } else if let Some(displaced) = self.next.replace(thread) {
            self.line.push(displaced);
        }
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<&'static Thread> {
        if let Some(thread) = self.next.take() {
            return Some(thread);
        }
        let thread = self.line.pop()?;
        self.line_moved = true;
        thread.queued_on.store(0, Relaxed);
        if thread.has(flag::BOUND) {
            self.bound -= 1;
        }
        if self.line.len() >= LONG {
            self.prefetch();
        }
        Some(thread)
    }

    #[inline]
    fn prefetch(&self) {
        // Each step uses what the last call has fetched: a block leads to its stack, and to the next block.
        let after = |thread: &'static Thread| self.line.after(thread);
        let Some(second) = self.line.front().and_then(after) else { return };
        // The frames of a switch and of a wait, up to the return into the program.
        let frames = second.stack_pointer();
        (0..6).for_each(|line| cpu::prefetch(frames + 64 * line));
        if let Some(third) = after(second) {
            (0..3).for_each(|line| cpu::prefetch(std::ptr::from_ref(third) as usize + 64 * line));
        }
    }
}

impl RunQueue {
    pub fn new() -> Self {
        Self { ready: BiasedLock::private(Ready::default()), counts: AtomicU64::new(0), mark: Mark::new() }
    }

    #[inline(always)]
    fn with<R>(&self, key: Key, f: impl FnOnce(&mut Ready) -> R) -> R {
        self.ready.with(
            key,
            #[inline(always)]
            |ready| {
                let result = f(ready);
                let len = ready.line.len() + usize::from(ready.next.is_some());
                self.counts.store((ready.bound as u64) << 32 | len as u64, Relaxed);
                result
            },
        )
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.counts.load(Relaxed) as u32 as usize
    }

    /// How many threads another carrier could take.
    pub fn movable(&self) -> usize {
        let counts = self.counts.load(Relaxed);
        (counts as u32 - (counts >> 32) as u32) as usize
    }

    #[inline(always)]
    pub fn push(&self, key: Key, thread: &'static Thread, place: Place) {
        self.with(
            key,
            #[inline(always)]
            move |ready| ready.push(thread, place),
        );
    }

    /// Queues a thread that has not run, such that [`Self::promote`] can find it. Only for the owner.
    #[inline(always)]
    pub fn push_new(&self, key: Key, thread: &'static Thread) {
        thread.queued_on.store(self.mark.number(), Relaxed);
        self.with(key, |ready| ready.line.push(thread));
    }

    /// Queues threads that are not bound.
    pub fn append(&self, key: Key, threads: Batch) {
        self.with(key, |ready| ready.line.append(threads));
    }

    #[inline(always)]
    pub fn pop(&self, key: Key) -> Option<&'static Thread> {
        self.with(
            key,
            #[inline(always)]
            move |ready| ready.pop(),
        )
    }

    /// Puts `thread` at the back and takes the first, which may be the same.
    #[inline(always)]
    pub fn rotate(&self, key: Key, thread: &'static Thread) -> &'static Thread {
        self.with(
            key,
            #[inline(always)]
            |ready| {
                ready.push(thread, Place::Back);
                ready.pop().unwrap_or(thread)
            },
        )
    }

    /// Makes a thread run next, if it is marked as being in the line. Only for the owner.
    ///
    /// The block may have been reused anywhere. But only the owner sets this mark, and it is cleared under this lock.
    #[inline(always)]
    pub fn promote(&self, key: Key, thread: &'static Thread) {
        self.ready.with(key, |ready| {
            if self.mark.matches(thread.queued_on.load(Relaxed)) {
                thread.queued_on.store(0, Relaxed);
                ready.line.remove(thread);
                ready.push(thread, Place::Next);
            }
        });
    }

    /// Says whether the line has been kept waiting since the last call. If so and `overdue`, it goes first.
    pub fn check_line(&self, key: Key, overdue: bool) -> bool {
        self.ready.with(key, |ready| {
            let waiting = !std::mem::take(&mut ready.line_moved) && !ready.line.is_empty();
            if let Some(thread) = ready.next.take_if(|_| waiting && overdue) {
                ready.line.push(thread);
            }
            waiting
        })
    }

    /// Sends a thread in the slot to the back, unless it was promoted. Only for the owner.
    #[inline]
    pub fn end_shortcut(&self, key: Key) {
        self.ready.with(key, |ready| {
            if let Some(thread) = ready.next.take_if(|thread| !thread.is_fresh()) {
                ready.push(thread, Place::Back);
            }
        });
    }

    /// Takes up to `count` threads from the line, or else the one in the slot if `even_next`. The caller must
    /// [`Self::append`] them to `destination`, which it owns, before it does anything else with that.
    pub fn steal(&self, key: Key, destination: Option<&Self>, count: usize, even_next: bool) -> Batch {
        let mark = destination.map_or(0, |queue| queue.mark.number());
        let mut taken = Batch::new();
        self.with(key, |ready| {
            let count = count.min(MOST_MOVED).min(ready.line.len() - ready.bound);
            let mut cursor = ready.line.front();
            while let Some(thread) = cursor.filter(|_| taken.len() < count) {
                cursor = ready.line.after(thread);
                if !thread.has(flag::BOUND) {
                    ready.line.remove(thread);
                    // Only one that has not run is promoted.
                    thread.queued_on.store(if thread.is_fresh() { mark } else { 0 }, Relaxed);
                    taken.push(thread);
                }
            }
            if let Some(thread) = ready.next.take_if(|_| even_next && count == 0) {
                taken.push(thread);
            }
        });
        taken
    }
}
