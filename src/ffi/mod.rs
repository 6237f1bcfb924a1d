//! The C API. It converts and validates, and holds no logic.
//!
//! cbindgen turns the public items into `include/weft.h`, so their comments are written for C programmers. The
//! rules that all calls share, which are also their safety conditions, are in `build/cbindgen.toml`. A panic ends
//! the process, and so never crosses the boundary.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod address;
mod blocking;
mod carriers;
mod chan;
mod convert;
mod counter;
mod descriptor;
mod dump;
mod edge;
mod error;
mod future;
mod host;
mod hosted;
mod jobs;
mod local;
mod lock;
mod pin;
mod region;
mod runtime;
mod scope;
mod select;
mod socket;
mod stack;
mod text;
mod thread;
mod version;
mod versioned;

pub(crate) use convert::{status, store};
pub(crate) use descriptor::{WEFT_READABLE, weft_wait_fd};
pub(crate) use runtime::weft_stats;
pub(crate) use thread::{WEFT_FOREVER, WEFT_NAME_MAX, weft_sleep};
