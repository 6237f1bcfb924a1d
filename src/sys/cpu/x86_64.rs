//! x86-64.

use super::Call;
use framehop::x86_64::UnwindRegsX86_64;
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
#[cfg(unix)]
#[inline(always)]
pub fn mark_outermost_frame() {
    // SAFETY: this emits unwind information and no code.
    unsafe { asm!(".cfi_undefined rip", options(nostack, preserves_flags)) }
}

/// The program counter, the stack pointer and the frame pointer.
#[inline(always)]
pub(in crate::sys) fn position() -> (usize, usize, usize) {
    let (pc, sp, fp);
    // SAFETY: it only reads registers.
    unsafe {
        asm!("mov rax, rbp", "mov rcx, rsp", "lea rdx, [rip]",
            out("rax") fp, out("rcx") sp, out("rdx") pc, options(nomem, nostack, preserves_flags));
    }
    (pc, sp, fp)
}

/// What corosensei leaves on a stack: `rbp`, a return address and `rbx`.
pub(in crate::sys) const SUSPENDED_WORDS: usize = 3;

pub(in crate::sys) fn unwind_registers(pc: usize, sp: usize, fp: usize) -> UnwindRegsX86_64 {
    UnwindRegsX86_64::new(pc as u64, sp as u64, fp as u64)
}

pub(in crate::sys) fn frame_pointer(registers: &UnwindRegsX86_64) -> usize {
    registers.bp() as usize
}

/// The call, if any, that `code` may end with.
pub(in crate::sys) fn last_call(code: [u8; 7]) -> Option<Call> {
    const DIRECT_CALL: u8 = 0xe8;
    const INDIRECT_CALL: u8 = 0xff;
    if let [.., DIRECT_CALL, a, b, c, d] = code {
        return Some(Call::Direct(i32::from_le_bytes([a, b, c, d]) as isize));
    }
    code.windows(2).any(|pair| pair[0] == INDIRECT_CALL && pair[1] >> 3 & 7 == 2).then_some(Call::Indirect)
}

/// Valgrind's answer, or 0 without it.
pub(in crate::sys) fn ask_valgrind(request: [usize; 6]) -> usize {
    let answer;
    // SAFETY: a CPU rotates `rdi` by two full turns. Valgrind recognizes that, and reads the request.
    unsafe {
        asm!("rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") std::ptr::from_ref(&request), inout("rdx") 0usize => answer, options(nostack));
    }
    answer
}
