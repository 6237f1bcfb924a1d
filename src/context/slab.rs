//! One mapping: a header page, and up to 64 stacks of one size.

use super::guard::UNGUARDED;
use super::stack::{GUARD_SIZE, SizeClass, Stack};
use crate::base::Links;
use crate::sys::memory::{Pages, page_size};
use crate::sys::{Result, valgrind::KnownStack};
use std::{cell::Cell, sync::atomic::AtomicU8};

const MOST_STACKS: usize = u64::BITS as usize;
const USUAL_BYTES: usize = 32 << 20;

/// The masks have one bit for each free stack, and belong to whoever holds the pool's lock.
pub(super) struct Slab {
    pages: Pages,
    class: SizeClass,
    /// Without memory behind it.
    pub clean: Cell<u64>,
    /// With memory behind it.
    pub dirty: Cell<u64>,
    /// Dirty, and unused since the last sweep.
    pub cold: Cell<u64>,
    pub links: [Links<Slab>; 3],
    stacks: [Stack; MOST_STACKS],
}

const _: () = assert!(size_of::<Slab>() <= 4096);

// SAFETY: the cells are only used under the pool's lock.
unsafe impl Sync for Slab {}

impl Slab {
    pub fn capacity(class: SizeClass) -> usize {
        (USUAL_BYTES / class.stride()).clamp(1, MOST_STACKS)
    }

    /// The slab is valid until [`Self::unmap`].
    pub fn map(class: SizeClass) -> Result<&'static Self> {
        let (count, stride) = (Self::capacity(class), class.stride());
        let pages = Pages::map_sparse(page_size() + count * stride)?;
        let slab = pages.start as *mut Self;
        // SAFETY: the header fits in the first page, which is zeroed. Zero is an empty mask and an unlinked link.
        // Each field is written in place, since a whole header would not fit on the smallest stack with ease.
        unsafe {
            (&raw mut (*slab).pages).write(pages);
            (&raw mut (*slab).class).write(class);
            (&raw mut (*slab).clean).write(Cell::new(u64::MAX >> (MOST_STACKS - count)));
            for position in 0..MOST_STACKS {
                let start = pages.start + page_size() + position * stride;
                (&raw mut (*slab).stacks[position]).write(Stack {
                    top: start + stride - position % 32 * 64,
                    limit: start + GUARD_SIZE,
                    slab,
                    position: position as u8,
                    class,
                    guard_state: AtomicU8::new(UNGUARDED),
                    known: KnownStack::register(Pages {
                        start,
                        len: if position < count { stride } else { 0 },
                    }),
                    guard_links: Links::new(),
                });
            }
            Ok(&*slab)
        }
    }

    /// Takes the lowest stack out of `mask`, which is one of this slab's and not empty.
    pub fn take(&'static self, mask: &Cell<u64>) -> &'static Stack {
        let position = mask.get().trailing_zeros();
        mask.set(mask.get() & !(1 << position));
        self.cold.set(self.cold.get() & !(1 << position));
        &self.stacks[position as usize]
    }

    /// Whether every stack is free, and has been for a while.
    pub fn is_abandoned(&self) -> bool {
        (self.clean.get() | self.cold.get()).count_ones() as usize == Self::capacity(self.class)
    }

    /// Gives the memory of the cold stacks back to the OS.
    pub fn discard_cold(&self) {
        let mut rest = self.cold.take();
        self.dirty.set(self.dirty.get() & !rest);
        self.clean.set(self.clean.get() | rest);
        while rest != 0 {
            let first = rest.trailing_zeros();
            let count = (rest >> first).trailing_ones();
            rest &= u64::MAX.checked_shl(first + count).unwrap_or(0);
            let start = self.stacks[first as usize].guard().start;
            // SAFETY: these stacks are free.
            unsafe { Pages { start, len: count as usize * self.class.stride() }.discard() };
        }
    }

    /// # Safety
    /// Every stack is free, and the slab is in no list. Unless this fails, it is not used again.
    pub unsafe fn unmap(&'static self) -> Result {
        self.stacks.iter().for_each(Stack::forget_guard);
        let known = self.stacks.each_ref().map(|stack| stack.known);
        // SAFETY: the caller's promise.
        unsafe { self.pages.unmap() }.inspect(|()| known.into_iter().for_each(KnownStack::forget))
    }
}
