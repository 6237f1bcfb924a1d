//! The back end for macOS 14.4 and later.

pub mod barrier;
pub mod beacon;
pub mod bell;
pub mod exceptions;
pub mod futex;
pub mod image;
mod kqueue;
pub mod memory;
pub mod net;
pub mod os_thread;
pub mod peek;
pub mod poll;

pub use super::unix::{clock, errno, fault, file, library, process, signal, spawn, stack};
