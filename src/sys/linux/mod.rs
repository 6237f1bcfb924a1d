//! The back end for Linux.

#[cfg(not(loom))]
pub mod barrier;
pub mod beacon;
pub mod exceptions;
#[cfg(not(loom))]
pub mod futex;
pub mod image;
pub mod memory;
pub mod os_thread;
pub mod peek;
pub mod poll;
mod procfs;

pub use super::unix::{clock, fault, file, process, signal, spawn};
