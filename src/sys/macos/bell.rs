//! A bell is a kqueue.

pub use super::kqueue::{light as ring, with_lamp as open};
use crate::sys::net::OwnedDescriptor;

pub fn await_ring(bell: &OwnedDescriptor) {
    super::kqueue::take(bell, true);
}
