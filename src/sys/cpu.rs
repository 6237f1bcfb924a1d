//! The few instructions that Rust has no portable name for.

use std::arch::asm;

/// The floating-point environment: rounding, masks and, where one register holds both, the sticky flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FloatState {
    mxcsr: u32,
    x87: u16,
}

impl FloatState {
    /// What a process starts with.
    pub const INITIAL: Self = Self { mxcsr: 0x1f80, x87: 0x37f };
    const FLAGS: u32 = 0x3f;

    #[inline(always)]
    pub fn read() -> Self {
        let mut state = std::mem::MaybeUninit::<Self>::uninit();
        let at = state.as_mut_ptr();
        // SAFETY: the two stores fill the two fields.
        unsafe {
            asm!("stmxcsr [{}]", in(reg) &raw mut (*at).mxcsr, options(nostack, preserves_flags));
            asm!("fnstcw [{}]", in(reg) &raw mut (*at).x87, options(nostack, preserves_flags));
            state.assume_init()
        }
    }

    /// Makes this the CPU's state, given what the CPU holds now.
    #[inline(always)]
    pub fn replace(self, current: Self) {
        // SAFETY: each value was read from its register, or is `INITIAL`. weft itself does no arithmetic that
        // depends on them.
        unsafe {
            if self.mxcsr != current.mxcsr {
                asm!("ldmxcsr [{}]", in(reg) &{ self.mxcsr }, options(nostack, readonly));
            }
            if self.x87 != current.x87 {
                // Another thread's pending exception must not trap when this one's mask is loaded.
                asm!("fnclex", "fldcw [{}]", in(reg) &{ self.x87 }, options(nostack, readonly));
            }
        }
    }

    /// These modes with the sticky flags of `other`.
    #[inline(always)]
    pub fn with_flags_of(self, other: Self) -> Self {
        Self { mxcsr: self.mxcsr & !Self::FLAGS | other.mxcsr & Self::FLAGS, x87: self.x87 }
    }
}

#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch cannot fault.
    unsafe { asm!("prefetcht0 [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) }
}

/// Makes unwinders stop at the calling function, which must not be inlined.
#[inline(always)]
pub fn mark_outermost_frame() {
    // SAFETY: this emits unwind information and no code.
    unsafe { asm!(".cfi_undefined rip", options(nostack, preserves_flags)) }
}
