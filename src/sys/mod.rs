//! What differs by OS and CPU.

pub mod atomic;
pub mod barrier;
pub mod beacon;
pub mod clock;
pub mod cpu;
mod errno;
pub mod exceptions;
pub mod fault;
pub mod file;
pub mod futex;
pub mod image;
pub mod memory;
pub mod net;
pub mod os_thread;
pub mod peek;
pub mod poll;
pub mod process;
pub mod sanitizer;
pub mod signal;
pub mod tls;
pub mod unwind;

pub use errno::{Errno, Result, errno_location};
