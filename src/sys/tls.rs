//! One word per OS thread, whose address is worked out again at every use.
//!
//! Compilers assume that a function stays on one OS thread, and keep the address of an ordinary thread-local
//! across a switch.

#[cfg(all(target_arch = "x86_64", target_os = "linux", not(loom)))]
mod word {
    use std::arch::{asm, global_asm};
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    global_asm!(
        ".pushsection .tbss.weft_tls_word,\"awT\",@nobits",
        ".balign 8",
        ".globl weft_tls_word",
        ".hidden weft_tls_word",
        ".type weft_tls_word,@object",
        ".size weft_tls_word,8",
        "weft_tls_word:",
        ".zero 8",
        ".popsection",
    );

    /// The word's offset from the thread pointer, if it is the same in every OS thread. Otherwise 0.
    static FIXED_OFFSET: AtomicUsize = AtomicUsize::new(0);

    /// Returns the word's TLS descriptor and its offset. Unlike the initial-exec model, a descriptor cannot make
    /// `dlopen` fail. A static link replaces both with the offset.
    #[inline(always)]
    fn resolve() -> (usize, usize) {
        let (descriptor, offset);
        // SAFETY: this is the ABI's descriptor sequence. It keeps the integer registers, but glibc before
        // 2.40 may change the vector ones.
        unsafe {
            asm!(
                "leaq weft_tls_word@tlsdesc(%rip), %rax",
                "movq %rax, {descriptor}",
                "call *weft_tls_word@tlscall(%rax)",
                descriptor = out(reg) descriptor,
                out("rax") offset,
                out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
                out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
                out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
                out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
                options(att_syntax),
            );
        }
        (descriptor, offset)
    }

    #[inline(always)]
    pub fn get() -> *const () {
        let offset = match FIXED_OFFSET.load(Relaxed) {
            0 => resolve().1,
            offset => offset,
        };
        let value;
        // SAFETY: the offset is that of this OS thread's word.
        unsafe { asm!("mov {}, fs:[{}]", lateout(reg) value, in(reg) offset, options(nostack, readonly)) };
        value
    }

    pub fn set(value: *const ()) {
        let (descriptor, offset) = resolve();
        // SAFETY: a descriptor is a function and its argument. For static TLS the argument is the offset.
        if descriptor == offset || unsafe { *(descriptor as *const usize).add(1) } == offset {
            FIXED_OFFSET.store(offset, Relaxed);
        }
        // SAFETY: as in `get`.
        unsafe { asm!("mov fs:[{}], {}", in(reg) offset, in(reg) value, options(nostack)) };
    }
}

#[cfg(windows)]
use super::os::tls as word;

#[cfg(all(unix, not(all(target_arch = "x86_64", target_os = "linux", not(loom)))))]
mod word {
    #[cfg(loom)]
    use loom::thread_local;
    use std::cell::Cell;

    thread_local!(static WORD: Cell<*const ()> = Cell::default());

    #[inline(never)]
    pub fn get() -> *const () {
        // SAFETY: it is empty. It keeps the compiler from treating the function as pure.
        unsafe { std::arch::asm!("", options(nostack, preserves_flags)) };
        WORD.with(Cell::get)
    }

    #[inline(never)]
    pub fn set(value: *const ()) {
        WORD.with(|word| word.set(value));
    }
}

pub use word::{get, set};
