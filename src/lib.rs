//! Virtual threads for every language that can call C.
//!
//! The product is the C ABI in [`ffi`]. There is no safe Rust API, because a stack that moves between OS
//! threads cannot honour `Send`.
//!
//! The modules below are layers, lowest first, and each imports only from those before it.
//! `docs/architecture.md` explains how they work together.

// What differs by OS and CPU.
mod sys;

// Locks, lists and allocation, which know nothing of threads.
mod base;

// Stacks, and switching between them.
mod context;

// The control block, its state machines and the handle table.
mod thread;

// Timers, and the readiness of descriptors.
mod driver;

// Carriers, run queues, stealing and idling.
mod scheduler;

// The one way to park, and the waits on threads themselves.
mod wait;

// Locks, counters, channels and futures.
mod sync;

// Sockets, files and calls that block.
mod io;

// Scopes, thread-locals and scoped values.
mod scope;

// Describing threads and counting what they do.
mod inspect;

// The pinning detector.
mod watchdog;

// Puts the parts together.
mod runtime;

// Converts and validates for C.
mod ffi;

// Converts and validates for Java.
mod jni;

#[cfg(all(test, loom))]
mod models;
