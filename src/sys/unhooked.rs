//! Keeps the shared library's own calls away from libweft_hooks, which would park in the middle of weft.
//!
//! `std` makes these calls as well, so the linker redirects them: see `build.rs`. The hooks' suite checks that
//! the library imports nothing else that is hooked.

use std::ffi::{c_int, c_long, c_void};

/// Defines `weft_unhooked_NAME`, in assembly because Rust cannot give a symbol a fixed name and hide it.
macro_rules! unhooked {
    ($($name:ident = $call:expr;)*) => {$(
        std::arch::global_asm!(
            ".pushsection .text",
            ".balign 4",
            concat!(".globl weft_unhooked_", stringify!($name)),
            concat!(".hidden weft_unhooked_", stringify!($name)),
            concat!("weft_unhooked_", stringify!($name), ":"),
            #[cfg(target_arch = "x86_64")]
            "jmp {}",
            #[cfg(target_arch = "aarch64")]
            "b {}",
            ".popsection",
            sym $call,
        );
    )*};
}

unhooked! {
    clock_nanosleep = sleep;
    close = system_call::<{ libc::SYS_close }>;
    nanosleep = system_call::<{ libc::SYS_nanosleep }>;
    pthread_join = join;
    read = system_call::<{ libc::SYS_read }>;
    sched_yield = system_call::<{ libc::SYS_sched_yield }>;
    syscall = any_system_call;
    write = system_call::<{ libc::SYS_write }>;
    writev = system_call::<{ libc::SYS_writev }>;
}

/// C's `syscall`, whose variable arguments are passed as fixed ones would be.
unsafe extern "C" fn any_system_call(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    const ERRORS: std::ops::Range<c_long> = -4095..0;
    let result: c_long;
    // SAFETY: this is the kernel's convention, and the caller answers for the call.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("syscall", inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c,
            in("r10") d, in("r8") e, in("r9") f, lateout("rcx") _, lateout("r11") _, options(nostack));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("svc 0", in("x8") number, inlateout("x0") a => result, in("x1") b, in("x2") c,
            in("x3") d, in("x4") e, in("x5") f, options(nostack));
        if ERRORS.contains(&result) {
            *super::errno_location() = -result as c_int;
            return -1;
        }
    }
    result
}

unsafe extern "C" fn system_call<const NUMBER: c_long>(a: usize, b: usize, c: usize, d: usize) -> c_long {
    // SAFETY: the C function takes the same arguments as the system call, which ignores the other registers.
    unsafe { any_system_call(NUMBER, a, b, c, d, 0, 0) }
}

unsafe extern "C" fn join(id: libc::pthread_t, result: *mut *mut c_void) -> c_int {
    // SAFETY: without a time it is `pthread_join`.
    unsafe { libc::pthread_timedjoin_np(id, result, std::ptr::null()) }
}

unsafe extern "C" fn sleep(clock: usize, flags: usize, time: usize, left: usize) -> c_long {
    // SAFETY: as for `system_call`. This function returns its error instead of setting errno.
    unsafe {
        let failed = system_call::<{ libc::SYS_clock_nanosleep }>(clock, flags, time, left) != 0;
        if failed { (*super::errno_location()).into() } else { 0 }
    }
}
