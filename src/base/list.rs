//! A doubly linked list through its items, so that queueing never allocates.
//!
//! Whoever holds a list has the sole right to its items' links. `Role` tells apart the lists that one item can
//! be in at the same time.

use std::{cell::Cell, marker::PhantomData};

pub struct Links<T: 'static> {
    previous: Cell<Option<&'static T>>,
    next: Cell<Option<&'static T>>,
}

// SAFETY: only the holder of the list that an item is in touches its links.
unsafe impl<T: Sync> Sync for Links<T> {}

impl<T> Links<T> {
    pub const fn new() -> Self {
        Self { previous: Cell::new(None), next: Cell::new(None) }
    }
}

impl<T> Default for Links<T> {
    fn default() -> Self {
        Self::new()
    }
}

pub trait Linked<Role>: Sized + 'static {
    fn links(&self) -> &Links<Self>;
}

/// All zero bytes are an empty list.
pub struct List<T: 'static, Role> {
    front: Option<&'static T>,
    back: Option<&'static T>,
    role: PhantomData<Role>,
}

impl<T: Linked<Role>, Role> Default for List<T, Role> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Linked<Role>, Role> List<T, Role> {
    pub const fn new() -> Self {
        Self { front: None, back: None, role: PhantomData }
    }

    pub fn is_empty(&self) -> bool {
        self.front.is_none()
    }

    pub fn front(&self) -> Option<&'static T> {
        self.front
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static T> {
        std::iter::successors(self.front, |item| item.links().next.get())
    }

    /// The item behind `item`, which is in this list.
    pub fn after(&self, item: &T) -> Option<&'static T> {
        item.links().next.get()
    }

    #[inline]
    pub fn push_back(&mut self, item: &'static T) {
        item.links().previous.set(self.back);
        item.links().next.set(None);
        match self.back.replace(item) {
            Some(back) => back.links().next.set(Some(item)),
            None => self.front = Some(item),
        }
    }

    #[inline]
    pub fn push_front(&mut self, item: &'static T) {
        item.links().next.set(self.front);
        match self.front.replace(item) {
            Some(front) => front.links().previous.set(Some(item)),
            None => self.back = Some(item),
        }
    }

    /// Leaves the next item's cache line alone: the front's `previous` link is never read.
    #[inline]
    pub fn pop_front(&mut self) -> Option<&'static T> {
        let item = self.front?;
        self.front = item.links().next.get();
        if self.front.is_none() {
            self.back = None;
        }
        Some(item)
    }

    /// Unlinks `item`, which is in this list.
    #[inline]
    pub fn remove(&mut self, item: &T) {
        if self.front.is_some_and(|front| std::ptr::eq(front, item)) {
            self.pop_front();
            return;
        }
        let (previous, next) = (item.links().previous.get(), item.links().next.get());
        if let Some(previous) = previous {
            previous.links().next.set(next);
        }
        match next {
            Some(next) => next.links().previous.set(previous),
            None => self.back = previous,
        }
    }

    pub fn append(&mut self, other: Self) {
        let Some(front) = other.front else { return };
        front.links().previous.set(self.back);
        match self.back {
            Some(back) => back.links().next.set(Some(front)),
            None => self.front = Some(front),
        }
        self.back = other.back;
    }
}
