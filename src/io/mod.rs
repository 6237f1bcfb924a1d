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

use crate::driver::{Kind, sources};
use crate::scheduler::{self, Carrier};
use crate::sys::{Result, net::Descriptor, process};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

fn open_source(descriptor: Descriptor, kind: Kind) -> Result<u64> {
    watch_for_forks();
    sources::open(descriptor, kind)
}

fn close_source(key: u64) -> Result<Descriptor> {
    sources::close(key, |waiters| scheduler::wake_all(Carrier::current(), waiters))
}

/// A program can use sockets and helpers without ever starting a runtime, so this layer watches for itself.
fn watch_for_forks() {
    unsafe extern "C" fn start_over() {
        // SAFETY: this is the child's only OS thread, and it is in `fork`, not in weft.
        unsafe {
            sources::reset_after_fork();
            helpers::reset_after_fork();
        }
        edges::reset_after_fork();
    }
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Relaxed) && !WATCHING.swap(true, Relaxed) {
        process::on_fork_in_child(start_over);
    }
}
