//! What differs by OS and CPU.
//!
//! The files here hold what is the same on every OS. Each takes the rest from its namesake in `os`, which is the
//! folder for the OS in hand. The layers above name no OS, and no crate that belongs to one.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

cfg_select! {
    target_os = "linux" => { use linux as os; }
    target_os = "macos" => { use macos as os; }
    windows => { use windows as os; }
}

mod address;
pub mod atomic;
pub mod barrier;
pub mod bell;
pub mod clock;
pub mod cpu;
mod errno;
pub mod futex;
pub mod memory;
pub mod net;
pub mod os_thread;
pub mod peek;
pub mod poll;
mod queue;
pub mod sanitizer;
#[cfg(loom)]
mod sequential;
pub mod stderr;
pub mod tls;
#[cfg(target_os = "linux")]
mod unhooked;
pub mod unwind;
pub mod valgrind;

pub use errno::{Errno, Result, errno_location, keeping_errno};
pub use os::{beacon, exceptions, fault, file, library, process, signal, stack};
