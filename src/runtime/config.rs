//! A runtime's settings, and those that the environment gives.

use crate::sys::{Errno, Result, process::print_line};
use crate::watchdog::Trace;
use std::collections::BTreeSet;

pub const MOST_CARRIERS: usize = 1024;
pub const MOST_SPARES: usize = 16384;
const USUAL_SPARES: usize = 256;

pub struct Config {
    pub carriers: usize,
    pub max_spares: usize,
    pub trace: Trace,
}

impl Config {
    /// One carrier for each CPU that the affinity mask and the cgroup's quota allow.
    pub fn new() -> Result<Self> {
        let trace = variable("WEFT_TRACE_PINNED", "short or full", |value| match value {
            "short" => Some(Trace::Short),
            "full" => Some(Trace::Full),
            _ => None,
        })?;
        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self {
            carriers: cpus.min(MOST_CARRIERS),
            max_spares: USUAL_SPARES,
            trace: trace.unwrap_or_default(),
        })
    }

    pub(super) fn for_default_runtime() -> Result<Self> {
        let expected = format!("a whole number from 1 to {MOST_CARRIERS}");
        let parse = |value: &str| value.parse().ok().filter(|count| (1..=MOST_CARRIERS).contains(count));
        let (carriers, config) = (variable("WEFT_CARRIERS", &expected, parse), Self::new()?);
        Ok(Self { carriers: carriers?.unwrap_or(config.carriers), ..config })
    }
}

/// `parse` gets the value trimmed and in lower case. A bad value is reported the first time only.
fn variable<T>(name: &'static str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    static REPORTED: std::sync::Mutex<BTreeSet<&str>> = std::sync::Mutex::new(BTreeSet::new());
    let typed = std::env::var_os(name).unwrap_or_default();
    let value = typed.to_string_lossy().trim().to_lowercase();
    if value.is_empty() {
        return Ok(None);
    }
    parse(&value).map(Some).ok_or_else(|| {
        if REPORTED.lock().is_ok_and(|mut reported| reported.insert(name)) {
            print_line(format_args!("{name} is {typed:?}, but must be {expected}"));
        }
        Errno::INVAL
    })
}
