//! The parts of a carrier that others may touch after its runtime has been freed.

use crate::base::{Alone, Global, Signal, Token, try_box};
use crate::sys::Result;
use crossbeam_utils::CachePadded;

struct Parts {
    token: CachePadded<Token>,
    signal: Signal,
}

static UNUSED: Global<Vec<&'static Parts>> = Global::new(Vec::new());

/// The memory is reused and never freed. A late raise is a spurious wake-up for its next user.
pub struct Anchor(&'static Parts);

impl Anchor {
    pub fn new() -> Result<Self> {
        let make = || Ok(&*Box::leak(try_box(Parts { token: Token::new().into(), signal: Signal::new() })?));
        UNUSED.lock().pop().map_or_else(make, Ok).map(Self)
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
        let mut unused = UNUSED.lock();
        if unused.try_reserve(1).is_ok() {
            unused.push(self.0);
        }
    }
}

pub fn reset_after_fork(alone: &Alone) {
    UNUSED.reset(Vec::new(), alone);
}
