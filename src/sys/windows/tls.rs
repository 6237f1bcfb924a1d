//! The word is a slot of the OS's.

use std::sync::OnceLock;
use windows_sys::Win32::System::Threading::{TLS_OUT_OF_INDEXES, TlsAlloc, TlsGetValue, TlsSetValue};

static SLOT: OnceLock<u32> = OnceLock::new();

#[inline(always)]
pub fn get() -> *const () {
    /// An OS thread's environment block holds this many slots itself.
    const INLINE_SLOTS: u32 = 64;
    match SLOT.get() {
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

pub fn set(value: *const ()) {
    // SAFETY: the calls have no preconditions.
    let slot = *SLOT.get_or_init(|| unsafe { TlsAlloc() });
    // SAFETY: as above.
    let is_set = slot != TLS_OUT_OF_INDEXES && unsafe { TlsSetValue(slot, value.cast()) } != 0;
    assert!(is_set, "the process has a thread-local slot left");
}
