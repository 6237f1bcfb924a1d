//! What Windows must know of a stack that it did not make.
//!
//! Each OS thread's environment block holds the bounds of its stack. The kernel needs them to report an overflow,
//! and exceptions are dispatched only to frames inside them. corosensei keeps them with each suspended stack:
//!
//! ```text
//!   sp -> | rbp | return address | rbx | handler list | base | limit | end | guarantee | return address |
//! ```

use super::memory::page_size;
use corosensei::stack::StackTebFields;
use std::{arch::asm, cell::Cell, ffi::c_void, ops::Range};
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_EXECUTE_HANDLER, EXCEPTION_POINTERS, EXCEPTION_RECORD,
    UnhandledExceptionFilter,
};
use windows_sys::Win32::System::Kernel::{
    EXCEPTION_DISPOSITION, ExceptionContinueExecution, ExceptionContinueSearch,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// How many words a suspended stack has for the OS, above those for the CPU.
pub const SAVED_WORDS: usize = 6;

/// Windows's own libraries count on this much, since it never makes a smaller stack.
pub const LEAST_BYTES: usize = 64 << 10;

/// For a stack that is committed down to its guard.
#[inline(always)]
pub fn bounds(stack: &Range<usize>, guard_size: usize) -> StackTebFields {
    StackTebFields {
        StackBase: stack.end,
        StackLimit: stack.start,
        DeallocationStack: stack.start - guard_size,
        GuaranteedStackBytes: guard_size - page_size(),
    }
}

/// Returns the stack pointer in `link`, and makes unwinders stop instead of following it.
///
/// # Safety
/// `link` is corosensei's, on a stack whose coroutine never returns.
#[inline(always)]
pub unsafe fn cut(link: &Cell<usize>) -> usize {
    const WORD: usize = size_of::<usize>();
    const SUSPENDED_WORDS: usize = crate::sys::cpu::SUSPENDED_WORDS + SAVED_WORDS;
    // The unwinder pops a suspended stack's words from there. So it ends at the base, with a return address of 0.
    let base = link.as_ptr() as usize + 4 * WORD;
    // SAFETY: the last word is only used when a coroutine returns.
    unsafe { ((base - WORD) as *mut usize).write(0) };
    link.replace(base - SUSPENDED_WORDS * WORD)
}

/// Gives the calling function, which must not be inlined, the handler that an OS thread's first frame has. Crash
/// reporters and `std::terminate` depend on it.
#[inline(always)]
pub fn mark_outermost_frame() {
    // SAFETY: this emits unwind information and no code.
    unsafe { asm!(".seh_handler {}, @except", sym unhandled, options(nostack, preserves_flags)) }
}

unsafe extern "system" fn unhandled(
    record: *mut EXCEPTION_RECORD,
    _frame: *mut c_void,
    context: *mut CONTEXT,
    _dispatcher: *mut c_void,
) -> EXCEPTION_DISPOSITION {
    // SAFETY: Windows passes valid records.
    unsafe {
        match UnhandledExceptionFilter(&EXCEPTION_POINTERS {
            ExceptionRecord: record,
            ContextRecord: context,
        }) {
            EXCEPTION_CONTINUE_EXECUTION => return ExceptionContinueExecution,
            EXCEPTION_EXECUTE_HANDLER => {
                _ = TerminateProcess(GetCurrentProcess(), (*record).ExceptionCode as u32)
            }
            _ => {}
        }
    }
    ExceptionContinueSearch
}

/// Runs `f` with the bounds of the stack that is suspended at `sp`, which the kernel may extend meanwhile.
///
/// # Safety
/// The caller runs on that stack, below `sp`, and switches away after this.
pub unsafe fn as_part_of<T>(sp: impl FnOnce() -> usize, f: impl FnOnce() -> T) -> T {
    let saved = (sp() as *mut usize).wrapping_add(4).cast::<[usize; 4]>();
    // SAFETY: the caller's promise. The offsets are those of the fields in the environment block.
    unsafe {
        let [base, limit, end, guarantee] = *saved;
        asm!("mov gs:[0x8], {}", "mov gs:[0x10], {}", "mov gs:[0x1478], {}", "mov gs:[0x1748], {}",
            in(reg) base, in(reg) limit, in(reg) end, in(reg) guarantee, options(nostack, preserves_flags));
        let result = f();
        asm!("mov {}, gs:[0x10]", out(reg)(*saved)[1], options(nostack, preserves_flags));
        result
    }
}
