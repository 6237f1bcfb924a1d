//! A bell is an eventfd.

use crate::sys::Result;
use crate::sys::net::{Descriptor, OwnedDescriptor, borrow};
use rustix::event::{EventfdFlags, eventfd};

pub fn open() -> Result<OwnedDescriptor> {
    Ok(eventfd(0, EventfdFlags::CLOEXEC)?)
}

pub fn ring(bell: Descriptor) {
    let _ = rustix::io::write(borrow(bell), &1u64.to_ne_bytes());
}

pub fn await_ring(bell: &OwnedDescriptor) {
    let _ = rustix::io::retry_on_intr(|| rustix::io::read(bell, &mut [0; 8]));
}
