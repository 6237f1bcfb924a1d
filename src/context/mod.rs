//! Stacks, and switching between them.

mod ambient;
mod cache;
mod guard;
mod image;
mod pool;
mod slab;
mod stack;
mod switch;

pub use ambient::{Ambient, Saved};
pub use cache::StackCache;
pub use image::{Image, Patterns};
pub use pool::{
    redeem_for_good, release_idle_stacks, reserve, reserve_all, set_aside, stack_usage, trim, unreserve,
};
pub use stack::{OwnStack, SizeClass, Stack};
pub use switch::{Context, leave};

use crate::base::Alone;

pub fn reset_after_fork(alone: &Alone) {
    pool::reset_after_fork(alone);
    guard::reset_after_fork(alone);
}
