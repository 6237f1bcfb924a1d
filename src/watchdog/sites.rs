//! The places where carriers have been pinned, and the time that each has cost.

use super::pin::{Cause, Meter, Pin};
use super::watch::Kind;
use crate::base::{Alone, Global};
use crate::inspect::{Format, Frames, Symbols};
use crate::sys::clock::MILLISECOND;
use serde_json::json;
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// Past this many, new places are told apart only by their kind and system call.
const MOST_SITES: usize = 1024;

#[derive(Clone)]
pub struct Site {
    /// From 1, in order of appearance.
    pub number: usize,
    pub count: u64,
    /// The stack, or else only the thread's function.
    pub addresses: Vec<usize>,
    host_frames: Option<Frames>,
    kind: Kind,
    system_call: Option<&'static str>,
    first_culprit: String,
    /// Where a thread that computed here first gave up its carrier.
    way_out: Vec<usize>,
    frames: Option<Frames>,
    lost: i64,
    longest: i64,
    lasting: Vec<Meter>,
}

static SITES: Global<Vec<Site>> = Global::new(Vec::new());

/// Counts a pin, and returns its site as it is now.
pub(super) fn record(pin: &Pin, mut addresses: Vec<usize>) -> Site {
    let mut sites = SITES.lock();
    let mut host_frames = pin.host_frames.clone();
    let find = |sites: &[Site], addresses: &[usize], host_frames: &Option<Frames>| {
        let key = (pin.kind, pin.system_call, addresses, host_frames);
        sites
            .iter()
            .position(|site| (site.kind, site.system_call, &site.addresses[..], &site.host_frames) == key)
    };
    if sites.len() >= MOST_SITES && find(&sites, &addresses, &host_frames).is_none() {
        addresses.clear();
        host_frames = None;
    }
    let index = find(&sites, &addresses, &host_frames).unwrap_or(sites.len());
    if index == sites.len() {
        sites.push(Site {
            number: index + 1,
            count: 0,
            addresses,
            host_frames,
            kind: pin.kind,
            system_call: pin.system_call,
            first_culprit: pin.culprit(),
            way_out: Vec::new(),
            frames: None,
            lost: 0,
            longest: 0,
            lasting: Vec::new(),
        });
    }
    let site = &mut sites[index];
    site.count += 1;
    for ended in site.lasting.extract_if(.., |meter| Arc::strong_count(meter) == 1) {
        site.lost += ended.load(Relaxed);
        site.longest = site.longest.max(ended.load(Relaxed));
    }
    site.lasting.push(pin.meter.clone());
    site.clone()
}

/// Notes where a pin ended. Returns its site if that had no such note yet.
pub(super) fn record_way_out(meter: &Meter, addresses: Vec<usize>) -> Option<Site> {
    let mut sites = SITES.lock();
    let is_its = |site: &&mut Site| site.lasting.iter().any(|lasting| Arc::ptr_eq(lasting, meter));
    let site = sites.iter_mut().find(is_its).filter(|site| site.way_out.is_empty())?;
    (site.way_out, site.frames) = (addresses, None);
    Some(site.clone())
}

impl Site {
    pub(super) fn frames(&self, symbols: &mut Symbols) -> Frames {
        self.host_frames.as_ref().or(self.frames.as_ref()).cloned().unwrap_or_else(|| {
            let frames = match self.kind {
                Kind::Waiting => symbols.resolve(&self.addresses).cut_at_weft_call(),
                _ if self.way_out.is_empty() => symbols.resolve(&self.addresses),
                _ => symbols.resolve(&self.way_out).cut_at_weft_call(),
            };
            let mut sites = SITES.lock();
            if let Some(site) = sites.get_mut(self.number - 1).filter(|site| site.way_out == self.way_out) {
                site.frames = Some(frames.clone());
            }
            frames
        })
    }

    /// The total and the longest, with the pins that still last.
    pub(super) fn times(&self) -> (i64, i64) {
        let durations = self.lasting.iter().map(|meter| meter.load(Relaxed));
        durations.fold((self.lost, self.longest), |(lost, longest), each| (lost + each, longest.max(each)))
    }
}

/// Every site, the costliest first. It needs an OS thread's large stack.
pub(super) fn summary(format: Format) -> String {
    let mut sites: Vec<_> = SITES.lock().iter().map(|site| (site.times(), site.clone())).collect();
    sites.sort_by_key(|&((lost, _), _)| -lost);
    let mut symbols = Symbols::default();
    let sites = sites.iter().map(|(times, site)| (times, site, site.frames(&mut symbols)));
    match format {
        Format::Text => sites
            .map(|((lost, longest), Site { number, count, first_culprit, kind, system_call, .. }, frames)| {
                let (lost, longest, cause) = (lost / MILLISECOND, longest / MILLISECOND, Cause(*kind, *system_call));
                format!("site {number}: {lost} ms lost, count {count}, longest {longest} ms, first by {first_culprit}: {cause}\n{frames}")
            })
            .collect(),
        Format::Json => {
            let sites = sites.map(|((lost, longest), site, frames)| {
                json!({
                    "site": site.number, "kind": site.kind.word(), "system_call": site.system_call,
                    "count": site.count, "lost_ns": lost, "longest_ns": longest,
                    "first_by": site.first_culprit, "stack": frames,
                })
            });
            json!({"sites": sites.collect::<Vec<_>>()}).to_string()
        }
    }
}

pub(super) fn reset_after_fork(alone: &Alone) {
    SITES.reset(Vec::new(), alone);
}
