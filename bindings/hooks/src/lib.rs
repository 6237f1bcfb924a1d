//! Makes the C library's blocking calls park a virtual thread. `docs/hooks.md` says what a program can rely on.
//!
//! Each hook replaces the C function of its name, and has that function's safety conditions. It reaches weft only
//! through the C ABI. The modules are layers, lowest first.

#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#![allow(clippy::missing_safety_doc)]

// Defining a hook, and finding the function that it replaces.
#[macro_use]
mod hook;

// The C ABI, errno, time and descriptors.
mod descriptor;
mod errno;
mod time;
mod weft;

// Where a call comes from, and how it waits.
mod call;
mod caller;
mod helper;

// Who waits for which descriptor or address.
mod copy;
mod lease;
mod line;
mod table;

// The waits that several hooks share.
mod lock;
mod operation;
mod stream;
mod transfer;

// The hooks.
mod aside;
mod close;
mod cond;
mod connect;
mod fortify;
mod guard;
mod iso;
mod mutex;
mod offload;
mod pin;
mod poll;
mod raw;
mod read;
mod rwlock;
mod semaphore;
mod sleep;
mod stdio;
mod write;
