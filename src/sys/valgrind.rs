//! Telling Valgrind about stacks.

use super::{cpu::ask_valgrind, memory::Pages};

/// A range that Valgrind knows to be a stack, so that it takes a jump there for a switch and not for a large frame.
#[derive(Clone, Copy)]
pub struct KnownStack(u32);

impl KnownStack {
    pub fn register(pages: Pages) -> Self {
        Self(if pages.len > 0 {
            ask_valgrind([0x1501, pages.start, pages.end() - 1, 0, 0, 0]) as u32
        } else {
            0
        })
    }

    pub fn forget(self) {
        // 0 is the first OS thread's own stack.
        if self.0 != 0 {
            ask_valgrind([0x1502, self.0 as usize, 0, 0, 0, 0]);
        }
    }
}

pub fn is_present() -> bool {
    ask_valgrind([0x1001, 0, 0, 0, 0, 0]) != 0
}
