//! Running code that cannot stand a thread's stack, such as a JVM's.

use super::Carrier;
use crate::context;
use crate::sys::{atomic::Relaxed, stack};
use std::ptr;

/// Left free below the carrier's suspended frames, for the red zone and the saved registers.
const GAP: usize = 512;
/// The OS guards the real end of the stack, so the range only has to hold the switch's own frame.
const NOMINAL_SIZE: usize = 16 << 10;

/// Runs `f` on the stack that the OS gave the calling OS thread. Meanwhile the carrier is pinned, and `f` is like a
/// job: it is no thread, and its waits block.
#[inline(never)]
pub fn on_own_stack<T>(f: impl FnOnce() -> T) -> T {
    let Some((carrier, thread)) = Carrier::current().and_then(|carrier| Some((carrier, carrier.thread()?)))
    else {
        return f();
    };
    let top = (home_pointer() - GAP) & !15;
    let mut result = None;
    carrier.in_job.store(true, Relaxed);
    carrier.running.store(ptr::null_mut(), Relaxed);
    // SAFETY: that home is suspended while a thread runs, and uses nothing below its stack pointer. Only this continues
    // the caller.
    unsafe {
        context::leave(top - NOMINAL_SIZE..top, |caller| {
            result = Some(stack::as_part_of(home_pointer, f));
            (caller, 0)
        });
    }
    carrier.running.store(ptr::from_ref(thread).cast_mut(), Relaxed);
    carrier.in_job.store(false, Relaxed);
    result.expect("the body has run")
}

/// Where the OS thread's own stack is suspended. A hosted carrier's home is on the stack of its host, which may be
/// a thread of another carrier.
fn home_pointer() -> usize {
    let hosts = |carrier: &&Carrier| carrier.outer().filter(|outer| outer.thread().is_some());
    let outermost = std::iter::successors(Carrier::current(), hosts).last();
    outermost.expect("the caller is on a carrier").home.stack_pointer()
}
