//! `syscall`, which is how the C++ library waits for futures, atomics, latches and barriers.

use crate::call::out_of_the_way;
use crate::caller::{self, Site};
use crate::read::{read, readv, recvfrom, recvmsg};
use crate::weft;
use crate::write::{sendmsg, sendto, write, writev};
use std::ffi::{c_int, c_long};

hooks_with_site! { |site|
    /// Its variable arguments are passed as fixed ones would be.
    fn syscall(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
        let real = || syscall::real(number, a, b, c, d, e, f);
        if !weft::is_in_the_way() || site.is_in_hooks() || site.may_be_allocator() {
            return real();
        }
        (match number {
            libc::SYS_futex if is_wait(b as c_int) && is_common(a, site) => return out_of_the_way(real),
            libc::SYS_read => read(a as _, b as _, c),
            libc::SYS_readv => readv(a as _, b as _, c as _),
            libc::SYS_recvfrom => recvfrom(a as _, b as _, c, d as _, e as _, f as _),
            libc::SYS_recvmsg => recvmsg(a as _, b as _, c as _),
            libc::SYS_write => write(a as _, b as _, c),
            libc::SYS_writev => writev(a as _, b as _, c as _),
            libc::SYS_sendto => sendto(a as _, b as _, c, d as _, e as _, f as _),
            libc::SYS_sendmsg => sendmsg(a as _, b as _, c as _),
            _ => return real(),
        }) as c_long
    }
}

fn is_wait(operation: c_int) -> bool {
    matches!(operation & libc::FUTEX_CMD_MASK, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET)
}

/// Whether a futex is known not to belong to the OS thread. Many libraries, Rust's and Abseil among them, give each
/// OS thread one word to wait on, and a second waiter on the same carrier would corrupt it.
fn is_common(word: usize, site: Site) -> bool {
    let (mut low, mut high) = (0, 0);
    let is_local = weft::weft_stack_bounds(&mut low, &mut high) == 0 && (low..high).contains(&word);
    is_local || caller::is_static(word) || site.is_cpp_library()
}
