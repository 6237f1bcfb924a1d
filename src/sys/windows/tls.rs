//! A word for each OS thread is a slot of the OS's.

use std::sync::OnceLock;
use windows_sys::Win32::System::Threading::{TLS_OUT_OF_INDEXES, TlsAlloc, TlsGetValue, TlsSetValue};

pub struct Slot(OnceLock<u32>);

impl Slot {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline(always)]
    pub fn get(&self) -> *const () {
        /// An OS thread's environment block holds this many slots itself.
        const INLINE_SLOTS: u32 = 64;
        match self.0.get() {
            None => std::ptr::null(),
            Some(&slot @ ..INLINE_SLOTS) => {
                let value;
                // SAFETY: that is where the block has them.
                unsafe {
                    std::arch::asm!("mov {}, gs:[0x1480 + 8 * {}]", lateout(reg) value, in(reg) slot as usize,
                        options(nostack, readonly, preserves_flags));
                }
                value
            }
            // SAFETY: the slot has been allocated.
            Some(&slot) => unsafe { TlsGetValue(slot) }.cast(),
        }
    }

    pub fn replace(&self, value: *const ()) -> *const () {
        // SAFETY: the calls have no preconditions.
        let (slot, before) = (*self.0.get_or_init(|| unsafe { TlsAlloc() }), self.get());
        // SAFETY: as above.
        let is_set = slot != TLS_OUT_OF_INDEXES && unsafe { TlsSetValue(slot, value.cast()) } != 0;
        assert!(is_set, "the process has a thread-local slot left");
        before
    }
}

static WORD: Slot = Slot::new();

#[inline(always)]
pub fn get() -> *const () {
    WORD.get()
}

pub fn set(value: *const ()) {
    WORD.replace(value);
}
