//! A carrier's own supply of stacks and reservations, so that it seldom needs the pool's lock.

use super::pool;
use super::stack::{SizeClass, Stack};
use crate::base::try_array;
use crate::sys::{Result, sanitizer};
use std::cell::Cell;

const MOST_STACKS: usize = 64;
const MOST_BYTES: usize = 16 << 20;

struct Shelf {
    reservations: Cell<usize>,
    len: Cell<usize>,
    /// How many stacks, or reservations, move to or from the pool at once.
    batch: usize,
    stacks: [Cell<Option<&'static Stack>>; MOST_STACKS],
}

fn batch_of(class: SizeClass) -> usize {
    (MOST_BYTES / class.bytes()).clamp(2, MOST_STACKS) / 2
}

/// The most stacks, and the most reservations, that one cache keeps.
pub(super) fn most_kept(class: SizeClass) -> (usize, usize) {
    let batch = batch_of(class);
    (2 * batch, 2 * batch * batch.div_ceil(8) + batch)
}

pub struct StackCache(Box<[Shelf; SizeClass::COUNT]>);

impl StackCache {
    pub fn new() -> Result<Self> {
        let mut classes = SizeClass::all();
        try_array(|| Shelf {
            reservations: Cell::new(0),
            len: Cell::new(0),
            batch: classes.next().map_or(1, batch_of),
            stacks: [const { Cell::new(None) }; MOST_STACKS],
        })
        .map(Self)
    }

    #[inline]
    pub fn reserve(&self, class: SizeClass) -> Result {
        let shelf = &self.0[class.index()];
        let count = match shelf.reservations.get() {
            0 => pool::reserve(class, shelf.batch * shelf.batch.div_ceil(8))?,
            count => count,
        };
        shelf.reservations.set(count - 1);
        Ok(())
    }

    /// Takes over a reservation that its thread did not need.
    #[inline]
    pub fn unreserve(&self, class: SizeClass) {
        let shelf = &self.0[class.index()];
        let keep = shelf.batch * shelf.batch.div_ceil(8);
        if shelf.reservations.replace(shelf.reservations.get() + 1) == 2 * keep {
            pool::unreserve(class, shelf.reservations.replace(keep) - keep);
        }
    }

    /// Exchanges a reservation for a stack.
    #[inline]
    pub fn redeem(&self, class: SizeClass) -> &'static Stack {
        let shelf = &self.0[class.index()];
        self.unreserve(class);
        if shelf.len.get() == 0 {
            shelf.fill(class);
        }
        shelf.len.set(shelf.len.get() - 1);
        shelf.stacks[shelf.len.get()].get().expect("the shelf is filled up to its length")
    }

    /// The caller may go on running on `stack` until it next uses this cache.
    #[inline]
    pub fn put(&self, stack: &'static Stack) {
        let shelf = &self.0[stack.class.index()];
        if shelf.len.get() == 2 * shelf.batch {
            shelf.shrink_to(shelf.batch, stack.class);
        }
        shelf.stacks[shelf.len.replace(shelf.len.get() + 1)].set(Some(stack));
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|shelf| shelf.len.get() == 0 && shelf.reservations.get() == 0)
    }

    pub fn flush(&self) {
        for (class, shelf) in SizeClass::all().zip(self.0.iter()) {
            if shelf.len.get() + shelf.reservations.get() > 0 {
                shelf.shrink_to(0, class);
                pool::unreserve(class, shelf.reservations.take());
            }
        }
    }
}

impl Shelf {
    #[cold]
    fn fill(&self, class: SizeClass) {
        let held = self.reservations.get();
        // More reservations only make the batch larger, so it does not matter if there are none to be had.
        let held = held + if held < self.batch { pool::reserve(class, self.batch).unwrap_or(0) } else { 0 };
        let mut taken = [None; MOST_STACKS / 2];
        let taken = &mut taken[..held.min(self.batch)];
        pool::redeem(class, taken);
        sanitizer::unseen(|| self.stacks.iter().zip(&*taken).for_each(|(place, &stack)| place.set(stack)));
        self.reservations.set(held - taken.len());
        self.len.set(taken.len());
    }

    #[cold]
    fn shrink_to(&self, len: usize, class: SizeClass) {
        let stacks = self.stacks.each_ref().map(Cell::get);
        pool::give_back(class, &stacks[len..self.len.replace(len)]);
    }
}
