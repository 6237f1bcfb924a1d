//! What the host wants of a runtime's carriers: their names, their CPUs, and a call when each starts and stops.

use crate::sys::{Result, os_thread};
use std::ffi::{c_int, c_void};

pub type CarrierHook = unsafe extern "C" fn(*mut c_void, c_int);

#[derive(Clone, Default)]
pub struct Outfit {
    pub name: Option<String>,
    pub cpus: Vec<usize>,
    /// Whoever sets these vouches that any OS thread may call them with `context`.
    pub on_start: Option<CarrierHook>,
    pub on_stop: Option<CarrierHook>,
    pub context: usize,
    /// How long a carrier looks for work before it sleeps, if that is not to adapt.
    pub spin: Option<i64>,
}

impl Outfit {
    /// Tries each CPU. The caller's own mask does not tell, since a host often keeps one CPU for itself.
    pub fn check(&self) -> Result {
        if self.cpus.is_empty() {
            return Ok(());
        }
        os_thread::run("weft-probe".into(), || {
            self.cpus.iter().try_for_each(|&cpu| os_thread::keep_to(&[cpu]))
        })?
    }

    pub(super) fn name_of(&self, index: usize) -> String {
        format!("{}-{index}", self.name.as_deref().unwrap_or("weft"))
    }

    /// Runs a carrier's life on its new OS thread.
    pub(super) fn around(&self, index: usize, is_spare: bool, life: impl FnOnce()) {
        if !self.cpus.is_empty() {
            // A CPU that has gone since the check is no reason not to run.
            let _ = os_thread::keep_to(if is_spare {
                &self.cpus
            } else {
                &self.cpus[index % self.cpus.len()..][..1]
            });
        }
        // SAFETY: see the fields.
        let call =
            |hook: Option<CarrierHook>| hook.map(|hook| unsafe { hook(self.context as _, index as c_int) });
        call(self.on_start);
        life();
        call(self.on_stop);
    }
}
