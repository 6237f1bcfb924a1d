//! The primitives whose whole state is one number.

use super::gate::{Gate, Rule};
use crate::sys::{Errno, Result};
use crate::thread::{Reason, Thread};
use crate::wait::{Caller, Timeout};

pub type Semaphore = Gate<Permits>;
pub type WaitGroup = Gate<Pending>;
pub type Event = Gate<Flag>;
pub type Parker = Gate<Permit>;

#[derive(Default)]
pub struct Permits(u32);

impl Rule for Permits {
    const REASON: Reason = Reason::Semaphore;

    fn allows(&self, request: usize) -> bool {
        request <= self.0 as usize
    }

    fn grant(&mut self, request: usize, _: &Thread) {
        self.0 -= request as u32;
    }
}

impl Semaphore {
    #[inline(always)]
    pub fn acquire(&self, caller: &mut Caller, permits: u32, timeout: Timeout) -> Result {
        if permits == 0 { caller.check_cancel() } else { self.pass(caller, permits as usize, timeout) }
    }

    #[inline(always)]
    pub fn release(&self, caller: &Caller, permits: u32) -> Result {
        self.update(caller, |held| held.0.checked_add(permits).map(|sum| held.0 = sum)).ok_or(Errno::OVERFLOW)
    }
}

#[derive(Default)]
pub struct Pending(u32);

impl Rule for Pending {
    const REASON: Reason = Reason::WaitGroup;

    fn allows(&self, _: usize) -> bool {
        self.0 == 0
    }
}

impl WaitGroup {
    #[inline(always)]
    pub fn add(&self, caller: &Caller, count: u32) -> Result {
        self.update(caller, |left| left.0.checked_add(count).map(|sum| left.0 = sum)).ok_or(Errno::OVERFLOW)
    }

    #[inline(always)]
    pub fn done(&self, caller: &Caller) -> Result {
        self.update(caller, |left| left.0.checked_sub(1).map(|rest| left.0 = rest)).ok_or(Errno::INVAL)
    }
}

#[derive(Default)]
pub struct Flag(bool);

impl Rule for Flag {
    const REASON: Reason = Reason::Event;

    fn allows(&self, _: usize) -> bool {
        self.0
    }
}

impl Event {
    pub fn set(&self, caller: &Caller, value: bool) {
        self.update(caller, |flag| flag.0 = value);
    }

    pub fn is_set(&self, caller: &Caller) -> bool {
        self.update(caller, |flag| flag.0)
    }
}

#[derive(Default)]
pub struct Permit(bool);

impl Rule for Permit {
    const REASON: Reason = Reason::Park;

    fn allows(&self, _: usize) -> bool {
        self.0
    }

    fn grant(&mut self, _: usize, _: &Thread) {
        self.0 = false;
    }
}

impl Parker {
    #[inline(always)]
    pub fn unpark(&self, caller: &Caller) {
        self.update(caller, |permit| permit.0 = true);
    }
}
