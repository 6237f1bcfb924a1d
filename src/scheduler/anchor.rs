//! The parts of a carrier that others may touch after its runtime has been freed.

use crate::base::{Global, Signal, Token};
use crossbeam_utils::CachePadded;

struct Parts {
    token: CachePadded<Token>,
    signal: Signal,
}

static UNUSED: Global<Vec<&'static Parts>> = Global::new(Vec::new());

/// The memory is reused and never freed. A late raise is a spurious wake-up for its next user.
pub struct Anchor(&'static Parts);

impl Anchor {
    pub fn new() -> Self {
        let make = || &*Box::leak(Box::new(Parts { token: Token::new().into(), signal: Signal::new() }));
        Self(UNUSED.lock().pop().unwrap_or_else(make))
    }

    #[inline(always)]
    pub fn token(&self) -> &'static Token {
        &self.0.token
    }

    pub fn signal(&self) -> &'static Signal {
        &self.0.signal
    }
}

impl Drop for Anchor {
    fn drop(&mut self) {
        UNUSED.lock().push(self.0);
    }
}

/// # Safety
/// As for [`Global::reset`].
pub unsafe fn reset_after_fork() {
    // SAFETY: the caller's promise.
    unsafe { UNUSED.reset(Vec::new()) }
}
