//! The back end for Linux.

#[cfg(not(loom))]
pub mod barrier;
pub mod beacon;
pub mod bell;
pub mod exceptions;
#[cfg(not(loom))]
pub mod futex;
pub mod image;
pub mod memory;
pub mod net;
pub mod os_thread;
pub mod peek;
pub mod poll;
mod procfs;
mod storage;

pub use super::unix::{clock, errno, fault, file, library, process, signal, spawn, stack};
