//! Sockets, descriptors, files, and calls that block.

mod budget;
pub mod descriptors;
pub mod edges;
pub mod file;
pub mod helpers;
pub mod lookup;
mod open;
pub mod select;
mod socket;

pub use socket::Socket;

use crate::base::{Alone, ForkHandler};
use crate::driver::{Kind, sources};
use crate::scheduler::{self, Carrier};
use crate::sys::{Result, net::Descriptor};

fn open_source(descriptor: Descriptor, kind: Kind) -> Result<u64> {
    ON_FORK.install();
    sources::open(descriptor, kind)
}

fn close_source(key: u64) -> Result<Descriptor> {
    sources::close(key, |waiters| scheduler::wake_all(Carrier::current(), waiters))
}

/// A program can use sockets and helpers without ever starting a runtime, so this layer watches for itself.
static ON_FORK: ForkHandler = ForkHandler::new(start_over);

unsafe extern "C" fn start_over() {
    // SAFETY: only `ON_FORK` calls this.
    let alone = &unsafe { Alone::new() };
    sources::reset_after_fork(alone);
    helpers::reset_after_fork(alone);
    edges::reset_after_fork(alone);
}
