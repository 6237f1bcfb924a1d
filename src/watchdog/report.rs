//! Telling the user about a pin.

use super::watch::Kind;
use crate::inspect::{Label, with_name};
use crate::scheduler::Carrier;
use crate::sys::{clock::MILLISECOND, process::print_line};
use std::fmt::Display;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Trace {
    #[default]
    Off,
    Short,
    Full,
}

impl Trace {
    pub(super) fn report(self, carrier: &Carrier, kind: Kind, duration: i64) {
        if self == Self::Off {
            return;
        }
        let print = |culprit: &dyn Display| {
            let (index, millis) = (carrier.index(), duration / MILLISECOND);
            let doing = match kind {
                Kind::Blocked => "blocked in the OS",
                Kind::Busy => "computing without yielding",
            };
            print_line(format_args!("carrier {index} pinned for {millis} ms by {culprit}: {doing}"));
        };
        match carrier.thread().map(|thread| thread.handle()) {
            Some(handle) => print(&Label(handle, &with_name(handle, <[u8]>::to_vec).unwrap_or_default())),
            None => print(&"a task"),
        }
    }
}
