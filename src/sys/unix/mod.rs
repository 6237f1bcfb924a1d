//! What the back ends for Linux and macOS share.

pub mod clock;
pub mod errno;
pub mod fault;
pub mod file;
pub mod library;
mod memory;
pub mod net;
pub mod os_thread;
pub mod process;
pub mod signal;
pub mod spawn;
pub mod stack;
