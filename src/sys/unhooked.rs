//! Keeps the shared library's own calls away from libweft_hooks, which would park in the middle of weft.
//!
//! `std` makes these calls as well, so the linker redirects them: see `build.rs`. The hooks' suite checks that
//! the library imports nothing else that is hooked.

use std::ffi::c_long;

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {}"
    };
}

/// Defines `weft_unhooked_NAME`, in assembly because Rust cannot give a symbol a fixed name and hide it.
macro_rules! unhooked {
    ($($name:ident = $call:expr;)*) => {$(
        std::arch::global_asm!(
            ".pushsection .text",
            ".balign 4",
            concat!(".globl weft_unhooked_", stringify!($name)),
            concat!(".hidden weft_unhooked_", stringify!($name)),
            concat!("weft_unhooked_", stringify!($name), ":"),
            jump!(),
            ".popsection",
            sym $call,
        );
    )*};
}

unhooked! {
    clock_nanosleep = sleep;
    close = system_call::<{ libc::SYS_close }>;
    nanosleep = system_call::<{ libc::SYS_nanosleep }>;
    read = system_call::<{ libc::SYS_read }>;
    sched_yield = system_call::<{ libc::SYS_sched_yield }>;
    write = system_call::<{ libc::SYS_write }>;
    writev = system_call::<{ libc::SYS_writev }>;
}

unsafe extern "C" fn system_call<const NUMBER: c_long>(a: usize, b: usize, c: usize, d: usize) -> c_long {
    // SAFETY: the C function takes the same arguments as the system call, which ignores the other registers.
    unsafe { libc::syscall(NUMBER, a, b, c, d) }
}

unsafe extern "C" fn sleep(clock: usize, flags: usize, time: usize, left: usize) -> c_long {
    // SAFETY: as for `system_call`. This function returns its error instead of setting errno.
    unsafe {
        let failed = system_call::<{ libc::SYS_clock_nanosleep }>(clock, flags, time, left) != 0;
        if failed { (*super::errno_location()).into() } else { 0 }
    }
}
