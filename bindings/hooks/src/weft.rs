//! The part of `weft.h` that the hooks use.

use crate::errno::Result;
use crate::time::NEVER;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicU64;

pub const READABLE: c_int = 1;
pub const WRITABLE: c_int = 2;

#[derive(Default)]
#[repr(C)]
pub struct Parker([AtomicU64; 8]);

#[repr(C)]
pub struct Edge {
    pub fd: c_int,
    events: c_int,
    mark: u64,
}

unsafe extern "C" {
    pub safe fn weft_self() -> u64;
    pub safe fn weft_now() -> i64;
    pub safe fn weft_yield();
    pub safe fn weft_checkpoint() -> c_int;
    pub safe fn weft_stay_enter() -> c_int;
    pub safe fn weft_stay_leave() -> c_int;
    pub safe fn weft_stay_count() -> c_int;
    pub safe fn weft_stack_bounds(low: &mut usize, high: &mut usize) -> c_int;
    pub safe fn weft_pin_enter() -> c_int;
    pub safe fn weft_pin_leave() -> c_int;
    pub safe fn weft_blocking_enter() -> c_int;
    pub safe fn weft_blocking_leave() -> c_int;
    pub safe fn weft_unpark(parker: &Parker) -> c_int;
    pub safe fn weft_edge_announce(fd: c_int) -> c_int;
    safe fn weft_shield_enter() -> c_int;
    safe fn weft_shield_leave() -> c_int;
    safe fn weft_sleep(ns: i64) -> c_int;
    safe fn weft_park(parker: &Parker, timeout: i64) -> c_int;
    safe fn weft_edge_mark(edge: &mut Edge) -> c_int;
    fn weft_edge_wait(edges: *const Edge, count: usize, timeout: i64) -> c_int;
    pub fn weft_blocking(
        call: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
        argument: *mut c_void,
        result: *mut *mut c_void,
    ) -> c_int;
}

#[inline(always)]
pub fn is_virtual() -> bool {
    weft_self() != 0
}

/// Whether the caller is a virtual thread that can park, and others would be stuck if it blocked instead.
#[inline(always)]
pub fn is_in_the_way() -> bool {
    weft_stay_count() > 0
}

fn timeout(span: i64) -> i64 {
    if span == NEVER { -1 } else { span }
}

fn shielded(wait: impl FnOnce() -> c_int) -> c_int {
    let entered = weft_shield_enter() == 0;
    let result = wait();
    if entered {
        weft_shield_leave();
    }
    result
}

/// A cancel does not end it.
pub fn sleep(span: i64) {
    shielded(|| weft_sleep(timeout(span)));
}

impl Parker {
    /// Returns whether it was unparked. A cancel does not end it.
    pub fn park(&self, span: i64) -> bool {
        shielded(|| weft_park(self, timeout(span))) == 0
    }
}

impl Edge {
    /// Whatever happens to the descriptor from now on ends a [`wait`] for the result.
    pub fn after_now(fd: c_int, events: c_int) -> Self {
        let mut edge = Self { fd, events, mark: 0 };
        weft_edge_mark(&mut edge);
        edge
    }
}

pub fn wait(edges: &[Edge], span: i64) -> Result {
    // SAFETY: the array has that length.
    match unsafe { weft_edge_wait(edges.as_ptr(), edges.len(), timeout(span)) } {
        0 => Ok(()),
        error => Err(-error),
    }
}
