//! Windows has no descriptor that can stand for a completion port.

use crate::sys::{Errno, Result, net::Descriptor, poll::EdgeQueue};

pub enum Beacon {}

impl Beacon {
    pub fn new(_followed: &EdgeQueue) -> Result<Self> {
        Err(Errno::NOTSUP)
    }

    pub fn descriptor(&self) -> Descriptor {
        match *self {}
    }

    pub fn light(&self) {}

    pub fn reset(&mut self, _alarm: i64) {}
}
