//! Describing threads: in a line, in a dump of them all, and in a trace.

mod census;
mod describe;
mod dump;
mod frames;
mod overflow;
mod roots;
mod text;
pub mod trace;

pub use census::{dismiss, enrol, has_not_switched};
pub use describe::{Label, Name, describe, with_name};
pub use dump::{Format, aside, dump, dump_on_signal};
pub use frames::{Frames, Symbols};
pub use overflow::report_overflows;
pub use roots::visit_roots;

/// # Safety
/// The caller is the only OS thread, in the child of a `fork`.
pub unsafe fn reset_after_fork() {
    // SAFETY: the caller's promise.
    unsafe {
        census::reset_after_fork();
        dump::reset_after_fork();
        trace::reset_after_fork();
    }
}
