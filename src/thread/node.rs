//! A thread's place in the line of one thing that it waits for.

use super::Thread;
use crate::base::{Linked, Links};
use crate::sys::atomic::AtomicU32;
use std::{cell::Cell, ptr};

/// Each control block has one, and a select brings one for each case. The thread fills it in and enlists it.
/// From then on the cells belong to whoever holds the line, until the node has left it.
pub struct WaitNode {
    links: Links<WaitNode>,
    pub thread: Cell<*const Thread>,
    /// What is asked for, in the source's own terms: a count, or the address of an item.
    pub request: Cell<usize>,
    /// Tells the thread's nodes apart.
    pub case: Cell<u32>,
    pub state: AtomicU32,
}

// SAFETY: the cells have one user at a time, as said above.
unsafe impl Sync for WaitNode {}

impl Linked<()> for WaitNode {
    fn links(&self) -> &Links<Self> {
        &self.links
    }
}

impl WaitNode {
    pub fn new() -> Self {
        Self {
            links: Links::new(),
            thread: Cell::new(ptr::null()),
            request: Cell::new(0),
            case: Cell::new(0),
            state: AtomicU32::new(0),
        }
    }
}
