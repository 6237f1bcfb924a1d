//! What differs by CPU: the few instructions that Rust has no portable name for, and the shape of a call.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod native;

pub use native::*;

/// The instruction before a return address.
pub(super) enum Call {
    /// It has the distance from the return address to the target.
    Direct(isize),
    Indirect,
}
