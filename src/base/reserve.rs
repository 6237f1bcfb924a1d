//! A little memory for when the C library has none.
//!
//! Whatever grows with the program's demands is allocated fallibly. `std` ends the process if one of the small blocks
//! around those cannot be had, so they come from here, and the call gets as far as returning its error.

use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const SIZE: usize = 256 << 10;
const LARGEST: usize = 16 << 10;
const ONE_BLOCK: u64 = 1 << 32;

pub struct Reserve {
    /// How many blocks are out, above the offset of the first unused byte. The last block to return resets it.
    state: AtomicU64,
    bytes: UnsafeCell<[u8; SIZE]>,
}

// SAFETY: `state` gives each byte to one block at a time.
unsafe impl Sync for Reserve {}

impl Reserve {
    pub const fn new() -> Self {
        Self { state: AtomicU64::new(0), bytes: UnsafeCell::new([0; SIZE]) }
    }

    /// Null if it has no room.
    #[cold]
    pub fn take(&self, layout: Layout) -> *mut u8 {
        let need = layout.size() + layout.align() - 1;
        let used = |state: u64| (state % ONE_BLOCK) as usize;
        let grow =
            |state| (need <= LARGEST && used(state) + need <= SIZE).then(|| state + ONE_BLOCK + need as u64);
        self.state.try_update(SeqCst, SeqCst, grow).map_or(std::ptr::null_mut(), |state| {
            let start = self.bytes.get().cast::<u8>().wrapping_add(used(state));
            start.map_addr(|address| address.next_multiple_of(layout.align()))
        })
    }

    #[inline]
    pub fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.bytes.get().addr()) < SIZE
    }

    #[cold]
    pub fn give_back(&self) {
        self.state.update(SeqCst, SeqCst, |state| if state < 2 * ONE_BLOCK { 0 } else { state - ONE_BLOCK });
    }
}
