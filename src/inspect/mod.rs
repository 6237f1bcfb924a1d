//! Describing threads and counting what they do.

mod describe;
mod overflow;

pub use describe::{Label, describe, with_name};
pub use overflow::report_overflows;
