//! Threads on their way to a run queue, or in one, and free blocks.

use super::{Queued, Thread};
use crate::base::List;

/// A queue of threads that knows its length.
#[derive(Default)]
pub struct Batch {
    list: List<Thread, Queued>,
    len: usize,
}

impl Batch {
    pub const fn new() -> Self {
        Self { list: List::new(), len: 0 }
    }

    pub fn of(thread: &'static Thread) -> Self {
        let mut batch = Self::new();
        batch.push(thread);
        batch
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn front(&self) -> Option<&'static Thread> {
        self.list.front()
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static Thread> {
        self.list.iter()
    }

    pub fn after(&self, thread: &Thread) -> Option<&'static Thread> {
        self.list.after(thread)
    }

    #[inline]
    pub fn push(&mut self, thread: &'static Thread) {
        self.list.push_back(thread);
        self.len += 1;
    }

    #[inline]
    pub fn push_front(&mut self, thread: &'static Thread) {
        self.list.push_front(thread);
        self.len += 1;
    }

    #[inline]
    pub fn pop(&mut self) -> Option<&'static Thread> {
        self.list.pop_front().inspect(|_| self.len -= 1)
    }

    #[inline]
    pub fn remove(&mut self, thread: &Thread) {
        self.list.remove(thread);
        self.len -= 1;
    }

    pub fn append(&mut self, other: Self) {
        self.list.append(other.list);
        self.len += other.len;
    }

    /// Splits off the first `count` threads, or all if there are fewer.
    pub fn take(&mut self, count: usize) -> Self {
        if count >= self.len {
            return std::mem::take(self);
        }
        let mut taken = Self::new();
        std::iter::from_fn(|| self.pop()).take(count).for_each(|thread| taken.push(thread));
        taken
    }
}
