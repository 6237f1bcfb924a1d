//! What is different about a compact thread's control block.
//!
//! While its frames are away, `context` holds the address of their [`Image`], with [`AWAY`] set. That changes back
//! under the lock of its extras, so that an outsider can read the image.

use super::{Thread, flag};
use crate::base::try_vec;
use crate::context::{Context, Image};
use crate::sys::atomic::{Acquire, Release};
use crate::sys::{Errno, Result};
use std::sync::atomic::AtomicPtr;
use std::{ptr, slice};

pub(super) const AWAY: usize = 2;
const WORD: usize = size_of::<usize>();

impl Context {
    /// What stands for a context whose frames are in `image`.
    pub fn away_in(image: Image) -> Self {
        Self(image.address() | AWAY)
    }
}

impl Thread {
    /// Whether `pointer` leads into frames that move away when this thread parks. Only for the thread itself.
    #[inline(always)]
    pub fn would_lose<T>(&self, pointer: *const T) -> bool {
        self.has(flag::COMPACT) && self.stack_holds(pointer as usize)
    }

    #[cold]
    #[inline(never)]
    fn stack_holds(&self, address: usize) -> bool {
        self.stack.get().is_some_and(|stack| stack.range().contains(&address))
    }

    /// Refuses a pointer that others would follow while this thread is parked. Only for the thread itself.
    #[inline(always)]
    pub fn check_shareable<T>(&self, pointer: *const T) -> Result {
        if self.would_lose(pointer) { Err(Errno::INVAL) } else { Ok(()) }
    }

    /// # Safety
    /// The thread is not resumed while the result is in use.
    pub unsafe fn image(&self) -> Option<Image> {
        // Acquire: pairs with the Release in `transition_to_suspended`.
        let context = self.context.load(Acquire);
        // SAFETY: the caller's promise.
        (context & AWAY != 0).then(|| unsafe { Image::at(context & !AWAY) })
    }

    /// Says that the frames are back at `context`. Nobody reads the image after this.
    pub fn transition_to_unfolded(&self, context: Context) {
        // Release: a collector that stops this carrier here must find the frames in place.
        self.lock_extras(|| self.context.store(context.0, Release));
    }

    /// Lets anybody copy the frames, if they are away. Returns their address too.
    pub fn copy_of_image(&self) -> Option<(usize, Vec<usize>)> {
        self.lock_extras(|| {
            // SAFETY: the lock holds off `transition_to_unfolded`.
            let image = unsafe { self.image() }?;
            let mut frames = vec![0; image.len()];
            image.unfold(&mut frames);
            Some((self.stack.get()?.range().end - frames.len() * WORD, frames))
        })
    }
}

/// Room outside a compact thread's stack for the items of one wait, where a collector can find them.
pub struct Transit {
    thread: &'static Thread,
    /// The first word is the length. It is empty for a single word, which borrows the block's `value`.
    words: Vec<usize>,
}

impl Transit {
    /// `thread` is the caller.
    pub fn new(thread: &'static Thread, bytes: usize) -> Result<Self> {
        let mut words = Vec::new();
        if bytes > WORD {
            let len = 1 + bytes.div_ceil(WORD);
            words = try_vec(len, || 0)?;
            words[0] = len;
            // SAFETY: this is the thread itself. Release pairs with the Acquire in `words_at`.
            unsafe { thread.ensure_extras() }?.transit.store(words.as_mut_ptr(), Release);
        }
        Ok(Self { thread, words })
    }

    pub fn start(&mut self) -> *mut u8 {
        match self.words.len() {
            0 => self.thread.value.as_ptr().cast(),
            _ => self.words.as_mut_ptr().wrapping_add(1).cast(),
        }
    }

    /// # Safety
    /// The thread that `shown` belongs to does not run while the result is in use.
    pub unsafe fn words_at(shown: &AtomicPtr<usize>) -> &[usize] {
        let words = shown.load(Acquire);
        // SAFETY: the caller's promise.
        unsafe { words.as_ref().map_or(&[], |&len| slice::from_raw_parts(words, len)) }
    }
}

impl Drop for Transit {
    fn drop(&mut self) {
        if !self.words.is_empty() {
            // SAFETY: this is the thread itself.
            unsafe { self.thread.extras() }.inspect(|extras| extras.transit.store(ptr::null_mut(), Release));
        }
    }
}
