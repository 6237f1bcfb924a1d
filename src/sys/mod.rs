//! What differs by OS and CPU.
//!
//! The files here hold what is the same on every OS. Each takes the rest from its namesake in `os`, which is the
//! folder for the OS in hand. The layers above name no OS, and no crate that belongs to one.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod unix;

#[cfg(target_os = "linux")]
use linux as os;

pub mod atomic;
pub mod barrier;
pub mod clock;
pub mod cpu;
mod errno;
pub mod futex;
pub mod memory;
pub mod net;
pub mod os_thread;
pub mod poll;
pub mod process;
pub mod sanitizer;
pub mod tls;
#[cfg(target_os = "linux")]
mod unhooked;
pub mod unwind;

pub use errno::{Errno, Result, errno_location};
pub use os::{beacon, exceptions, fault, file, image, peek, signal};
