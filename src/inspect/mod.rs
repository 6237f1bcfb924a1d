//! Describing threads: in a line, in a dump of them all, and in a trace.

mod census;
mod describe;
mod dump;
mod frames;
mod overflow;
mod roots;
mod text;
pub mod trace;

pub use census::{dismiss, enrol, for_each_scheduler, has_not_switched};
pub use describe::{Label, Name, describe, with_name};
pub use dump::{Format, aside, dump, dump_on_signal};
pub use frames::{Frames, Symbols};
pub use overflow::report_overflows;
pub use roots::visit_roots;

use crate::base::Alone;

pub fn reset_after_fork(alone: &Alone) {
    census::reset_after_fork(alone);
    dump::reset_after_fork(alone);
    trace::reset_after_fork(alone);
}
