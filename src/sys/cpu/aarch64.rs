//! 64-bit Arm.

use super::Call;
use framehop::aarch64::{PtrAuthMask, UnwindRegsAarch64};
use std::arch::asm;

/// The floating-point environment: rounding, masks and the sticky flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FloatState {
    fpcr: u32,
    fpsr: u32,
}

impl FloatState {
    /// What a process starts with.
    pub const INITIAL: Self = Self { fpcr: 0, fpsr: 0 };

    #[inline(always)]
    pub fn read() -> Self {
        let (fpcr, fpsr);
        // SAFETY: it only reads registers, whose upper halves are unused.
        unsafe {
            asm!("mrs {:x}, fpcr", "mrs {:x}, fpsr", out(reg) fpcr, out(reg) fpsr, options(nostack, preserves_flags));
        }
        Self { fpcr, fpsr }
    }

    /// Makes this the CPU's state, given what the CPU holds now.
    #[inline(always)]
    pub fn replace(self, current: Self) {
        // SAFETY: each value was read from its register, or is `INITIAL`. weft itself does no arithmetic that
        // depends on them.
        unsafe {
            if self.fpcr != current.fpcr {
                asm!("msr fpcr, {}", in(reg) u64::from(self.fpcr), options(nostack, readonly));
            }
            if self.fpsr != current.fpsr {
                asm!("msr fpsr, {}", in(reg) u64::from(self.fpsr), options(nostack, readonly));
            }
        }
    }

    /// These modes with the sticky flags of `other`.
    #[inline(always)]
    pub fn with_flags_of(self, other: Self) -> Self {
        Self { fpcr: self.fpcr, fpsr: other.fpsr }
    }
}

#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch cannot fault.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) }
}

/// Makes unwinders stop at the calling function, which must not be inlined.
#[inline(always)]
pub fn mark_outermost_frame() {
    // SAFETY: this emits unwind information and no code. framehop would follow a frame pointer that was left in it.
    unsafe {
        asm!(
            ".cfi_def_cfa sp, 16",
            ".cfi_undefined x29",
            ".cfi_undefined x30",
            options(nostack, preserves_flags)
        );
    }
}

/// The program counter, the stack pointer and the frame pointer.
#[inline(always)]
pub(in crate::sys) fn position() -> (usize, usize, usize) {
    let (pc, sp, fp);
    // SAFETY: it only reads registers. Naming the link register makes the caller save that where a walk finds it.
    unsafe {
        asm!("mov x0, x29", "mov x1, sp", "adr x2, .",
            out("x0") fp, out("x1") sp, out("x2") pc, out("lr") _, options(nomem, nostack, preserves_flags));
    }
    (pc, sp, fp)
}

/// What corosensei leaves on a stack: `x29`, a return address, `x19` and padding.
pub(in crate::sys) const SUSPENDED_WORDS: usize = 4;

/// The link register is not known, so a walk cannot leave a function that has not saved it.
pub(in crate::sys) fn unwind_registers(_pc: usize, sp: usize, fp: usize) -> UnwindRegsAarch64 {
    let unsigned_bits = PtrAuthMask::from_max_known_address((1 << 48) - 1);
    UnwindRegsAarch64::new_with_ptr_auth_mask(unsigned_bits, 0, sp as u64, fp as u64)
}

pub(in crate::sys) fn frame_pointer(registers: &UnwindRegsAarch64) -> usize {
    registers.fp() as usize
}

/// The call, if any, that `code` ends with.
pub(in crate::sys) fn last_call([.., a, b, c, d]: [u8; 7]) -> Option<Call> {
    const BL: u32 = 0b100101;
    const BLR: u32 = 0xd63f_0000;
    const REGISTER: u32 = 0x1f << 5;
    let instruction = u32::from_le_bytes([a, b, c, d]);
    if instruction >> 26 == BL {
        // The low 26 bits count instructions from this one.
        return Some(Call::Direct(((instruction << 6) as i32 >> 4) as isize - 4));
    }
    (instruction & !REGISTER == BLR).then_some(Call::Indirect)
}

/// Valgrind's answer, or 0 without it.
pub(in crate::sys) fn ask_valgrind(request: [usize; 6]) -> usize {
    let answer;
    // SAFETY: a CPU rotates `x12` by two full turns. Valgrind recognizes that, and reads the request.
    unsafe {
        asm!("ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61", "orr x10, x10, x10",
            in("x4") std::ptr::from_ref(&request), inout("x3") 0usize => answer, options(nostack));
    }
    answer
}
