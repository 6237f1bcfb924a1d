//! The frames of a compact thread, while they are away from its stack.
//!
//! Threads that wait at the same place on the same stack have nearly the same frames: return addresses and pointers
//! to locals all agree. So a stack keeps a few *patterns*, one for each depth, and an image holds only the words
//! that differ from its pattern.
//!
//! ```text
//!   | header | a bit for each word of the frames | the words whose bit is set |
//! ```
//!
//! Frames that have no pattern have no bits, and are kept whole.

use std::alloc::{self, Layout};
use std::cell::{Cell, UnsafeCell};
use std::{ptr::NonNull, slice};

const BITS: usize = usize::BITS as usize;
const PATTERNS: usize = 8;
/// Deeper frames get no pattern, which bounds what a stack keeps for threads that have gone.
const MOST_WORDS: usize = 512;

#[derive(Default)]
struct Pattern {
    /// They do not change while it has users.
    words: UnsafeCell<Vec<usize>>,
    users: Cell<usize>,
}

impl Pattern {
    fn words(&self) -> &[usize] {
        // SAFETY: only `Patterns::choose` writes them, when nobody has a use for them.
        unsafe { &*self.words.get() }
    }
}

/// They belong to whoever is using their stack.
#[derive(Default)]
pub struct Patterns([Pattern; PATTERNS]);

impl Patterns {
    fn choose(&self, frames: &[usize]) -> Option<&Pattern> {
        let fits = |pattern: &&Pattern| pattern.users.get() > 0 && pattern.words().len() == frames.len();
        self.0.iter().find(fits).or_else(|| {
            let unused =
                self.0.iter().find(|pattern| pattern.users.get() == 0 && frames.len() <= MOST_WORDS)?;
            // SAFETY: no image refers to it.
            let words = unsafe { &mut *unused.words.get() };
            words.clear();
            words.try_reserve_exact(frames.len()).ok()?;
            words.extend_from_slice(frames);
            Some(unused)
        })
    }
}

struct Header {
    pattern: Option<&'static Pattern>,
    /// In words: the frames, and all that follows the header.
    len: u32,
    tail_len: u32,
}

#[derive(Clone, Copy)]
pub struct Image(NonNull<Header>);

fn layout(tail_len: usize) -> Layout {
    Layout::array::<usize>(size_of::<Header>() / size_of::<usize>() + tail_len).expect("a stack is smaller")
}

/// The positions of the bits that are set.
fn positions(masks: &[usize], mut each: impl FnMut(usize)) {
    for (index, mut mask) in masks.iter().copied().enumerate() {
        while mask != 0 {
            each(index * BITS + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
}

impl Image {
    /// Returns `None` if there is no memory for it.
    pub fn take(frames: &[usize], patterns: &'static Patterns) -> Option<Self> {
        let pattern = patterns.choose(frames);
        let mut masks = [0; MOST_WORDS / BITS];
        let masks = &mut masks[..pattern.map_or(0, |_| frames.len().div_ceil(BITS))];
        let mut kept = frames.len();
        if let Some(pattern) = pattern {
            for (mask, (own, usual)) in
                masks.iter_mut().zip(frames.chunks(BITS).zip(pattern.words().chunks(BITS)))
            {
                *mask = own.iter().zip(usual).rev().fold(0, |mask, (a, b)| mask << 1 | usize::from(a != b));
            }
            kept = masks.iter().map(|mask| mask.count_ones() as usize).sum();
        }
        let tail_len = masks.len() + kept;
        // SAFETY: the block holds the header, the masks and one word for each of their bits, or else the frames.
        unsafe {
            let header = NonNull::new(alloc::alloc(layout(tail_len)))?.cast::<Header>();
            header.write(Header { pattern, len: frames.len() as u32, tail_len: tail_len as u32 });
            let whole = if pattern.is_some() { &*masks } else { frames };
            let mut next = header.add(1).cast::<usize>();
            next.as_ptr().copy_from_nonoverlapping(whole.as_ptr(), whole.len());
            next = next.add(whole.len());
            positions(masks, |position| {
                next.write(frames[position]);
                next = next.add(1);
            });
            pattern.inspect(|pattern| pattern.users.set(pattern.users.get() + 1));
            Some(Self(header))
        }
    }

    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    /// # Safety
    /// `address` is that of an image, which is not freed while the result is in use.
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonNull::new_unchecked(address as *mut Header) })
    }

    fn header(&self) -> &Header {
        // SAFETY: an image is valid until `free`.
        unsafe { self.0.as_ref() }
    }

    /// How many words the frames have.
    pub fn len(self) -> usize {
        self.header().len as usize
    }

    /// The pattern, the masks, and the words that are kept.
    pub fn parts(&self) -> [&[usize]; 3] {
        let header = self.header();
        // SAFETY: `take` wrote that many words after the header.
        let tail = unsafe { slice::from_raw_parts(self.0.add(1).cast().as_ptr(), header.tail_len as usize) };
        let usual = header.pattern.map_or(&[][..], Pattern::words);
        let (masks, kept) = tail.split_at(usual.len().div_ceil(BITS));
        [usual, masks, kept]
    }

    /// `frames` has [`Self::len`] words.
    pub fn unfold(self, frames: &mut [usize]) {
        let [usual, masks, kept] = self.parts();
        frames.copy_from_slice(if masks.is_empty() { kept } else { usual });
        let mut kept = kept.iter();
        positions(masks, |position| frames[position] = *kept.next().expect("each bit has a word"));
    }

    /// # Safety
    /// The caller is using the image's stack, and nobody uses the image again.
    pub unsafe fn free(self) {
        let Header { pattern, tail_len, .. } = *self.header();
        pattern.inspect(|pattern| pattern.users.set(pattern.users.get() - 1));
        // SAFETY: `take` allocated it with this layout.
        unsafe { alloc::dealloc(self.0.as_ptr().cast(), layout(tail_len as usize)) }
    }
}
