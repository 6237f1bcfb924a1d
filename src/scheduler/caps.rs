//! The host's limits on the number of threads and the size of their stacks, for the whole process.

use super::settings::Setting;
use crate::base::Alone;
use crate::sys::{Errno, Result};
use crate::thread::{Thread, flag};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static CAPS: Setting<Caps> = Setting::new();

struct Cap {
    most: usize,
    used: AtomicUsize,
}

impl Cap {
    fn take(&self, amount: usize, error: Errno) -> Result {
        let add = |used: usize| used.checked_add(amount).filter(|&sum| sum <= self.most);
        self.used.try_update(Relaxed, Relaxed, add).map(drop).map_err(|_| error)
    }

    fn give_back(&self, amount: usize) {
        self.used.fetch_sub(amount, Relaxed);
    }
}

/// They count a thread from its spawn to its end.
pub struct Caps {
    threads: Cap,
    stack_bytes: Cap,
}

impl Caps {
    pub fn set(threads: usize, stack_bytes: usize) -> Result {
        let [threads, stack_bytes] =
            [threads, stack_bytes].map(|most| Cap { most, used: AtomicUsize::new(0) });
        CAPS.set(Self { threads, stack_bytes })
    }

    fn stack_bytes_of(thread: &Thread) -> usize {
        if thread.has(flag::COMPACT) { 0 } else { thread.class.get().bytes() }
    }

    pub(super) fn charge(thread: &Thread) -> Result {
        let Some(caps) = CAPS.get() else { return Ok(()) };
        caps.threads.take(1, Errno::AGAIN)?;
        caps.stack_bytes
            .take(Self::stack_bytes_of(thread), Errno::NOMEM)
            .inspect_err(|_| caps.threads.give_back(1))?;
        thread.set_flags(thread.flags() | flag::CHARGED);
        Ok(())
    }

    pub(super) fn refund(thread: &Thread) {
        if let Some(caps) = CAPS.get().filter(|_| thread.has(flag::CHARGED)) {
            caps.stack_bytes.give_back(Self::stack_bytes_of(thread));
            caps.threads.give_back(1);
        }
    }

    pub(super) fn reset_after_fork(_: &Alone) {
        CAPS.get().inspect(|caps| {
            [&caps.threads, &caps.stack_bytes].iter().for_each(|cap| cap.used.store(0, Relaxed))
        });
    }
}
