//! What differs by OS and CPU.

pub mod atomic;
pub mod barrier;
pub mod clock;
pub mod cpu;
mod errno;
pub mod fault;
pub mod futex;
pub mod memory;
pub mod os_thread;
pub mod process;
pub mod tls;

pub use errno::{Errno, Result, errno_location};
