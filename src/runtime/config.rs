//! A runtime's settings, and those that the environment gives.

use crate::inspect;
use crate::sys::{Errno, Result, clock::MILLISECOND, signal, stderr::print_line};
use crate::watchdog::Trace;
use std::collections::BTreeSet;

pub const MOST_CARRIERS: usize = 1024;
pub const MOST_SPARES: usize = 16384;
const USUAL_SPARES: usize = 256;

pub struct Config {
    pub carriers: usize,
    pub max_spares: usize,
    pub outfit: crate::scheduler::Outfit,
    pub trace: Trace,
    pub pin_threshold: Option<i64>,
    pub hosted: Option<super::HostedConfig>,
}

impl Config {
    /// One carrier for each CPU that the affinity mask and the cgroup's quota allow.
    pub fn new() -> Result<Self> {
        let trace = variable("WEFT_TRACE_PINNED", "short or full", |value| match value {
            "short" => Some(Trace::Short),
            "full" => Some(Trace::Full),
            _ => None,
        })?;
        let millis = |value: &str| value.parse::<u32>().ok().filter(|&millis| millis > 0);
        let pin_threshold = variable("WEFT_PIN_THRESHOLD_MS", "a whole number above 0", millis)?;
        start_inspection()?;
        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self {
            carriers: cpus.min(MOST_CARRIERS),
            max_spares: USUAL_SPARES,
            outfit: Default::default(),
            trace: trace.unwrap_or_default(),
            pin_threshold: pin_threshold.map(|millis| i64::from(millis) * MILLISECOND),
            hosted: None,
        })
    }

    pub(super) fn for_default_runtime() -> Result<Self> {
        let expected = format!("a whole number from 1 to {MOST_CARRIERS}");
        let parse = |value: &str| value.parse().ok().filter(|count| (1..=MOST_CARRIERS).contains(count));
        let (carriers, config) = (variable("WEFT_CARRIERS", &expected, parse), Self::new()?);
        Ok(Self { carriers: carriers?.unwrap_or(config.carriers), ..config })
    }
}

/// Starts what the environment asks for in the whole process, unless it has been started.
fn start_inspection() -> Result {
    let signal = variable("WEFT_DUMP_SIGNAL", signal::CHOICES, signal::parse)?;
    let typed = std::env::var_os("WEFT_TRACE").unwrap_or_default();
    let expand = |text: &str| text.trim().replace("%p", &std::process::id().to_string()).into();
    let path = typed.to_str().map_or_else(|| typed.clone(), expand);
    if !path.is_empty() {
        let complain = |error| complain("WEFT_TRACE", &format!("a file that can be written: {error}"));
        inspect::trace::open(path.as_ref()).map_err(complain)?;
    }
    signal.map_or(Ok(()), inspect::dump_on_signal)
}

/// `parse` gets the value trimmed and in lower case.
fn variable<T>(name: &'static str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let typed = std::env::var_os(name).unwrap_or_default();
    let value = typed.to_string_lossy().trim().to_lowercase();
    if value.is_empty() {
        return Ok(None);
    }
    parse(&value).map(Some).ok_or_else(|| complain(name, expected))
}

/// A bad value is reported the first time only.
fn complain(name: &'static str, expected: &str) -> Errno {
    static REPORTED: std::sync::Mutex<BTreeSet<&str>> = std::sync::Mutex::new(BTreeSet::new());
    if REPORTED.lock().is_ok_and(|mut reported| reported.insert(name)) {
        let typed = std::env::var_os(name).unwrap_or_default();
        print_line(format_args!("{name} is {typed:?}, but must be {expected}"));
    }
    Errno::INVAL
}
