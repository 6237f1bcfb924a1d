//! A waiting call's hold on its file.
//!
//! The kernel lets a blocked call go on with its file when the descriptor is closed. A hooked call knows only the
//! number, and would go on with the number's next file. So whoever closes it first gives that call a copy.

use crate::copy::{self, Duplicate};
use crate::descriptor::has_record_locks;
use crate::errno::Result;
use crate::table::{Entries, Table};
use crate::weft::{weft_edge_announce, weft_self};
use crate::{caller, errno};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static LEASES: Table<Entry> = Table::new();
/// The child of a `vfork` shares the table, but not the descriptors.
static PROCESS: AtomicU32 = AtomicU32::new(0);

at_load!(|| {
    unsafe extern "C" fn start_over() {
        PROCESS.store(std::process::id(), Relaxed);
        copy::forget_all();
        // SAFETY: it runs in the child of a `fork`.
        unsafe { LEASES.reset() }
    }
    PROCESS.store(std::process::id(), Relaxed);
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(start_over)) }
});

struct Entry {
    thread: u64,
    /// The number that now stands for the file.
    fd: c_int,
    copy: Option<Duplicate>,
    /// The direction in which it has the turn, or 0.
    turn: c_int,
}

pub struct Lease {
    key: usize,
    thread: u64,
}

impl Lease {
    pub fn new(fd: c_int) -> Self {
        let (key, thread) = (fd as usize, weft_self());
        LEASES.insert(key, |entries| entries.push_back((key, Entry { thread, fd, copy: None, turn: 0 })));
        copy::note_use(fd);
        Self { key, thread }
    }

    fn index(&self, entries: &Entries<Entry>) -> usize {
        let is_own = |(key, entry): &(usize, Entry)| *key == self.key && entry.thread == self.thread;
        entries.iter().position(is_own).expect("a lease has an entry")
    }

    /// The descriptor stays open during `use_it`, which must not block.
    pub fn with<R>(&self, use_it: impl FnOnce(c_int) -> R) -> R {
        LEASES.with(self.key, |entries| use_it(entries[self.index(entries)].1.fd))
    }

    /// [`Self::with`] for a call that may block. Nobody can tell when the kernel has looked the number up, so the
    /// call gets a copy of its own, unless that would cost the program a record lock or its last descriptor.
    pub fn lend(&self, use_it: impl Fn(c_int) -> Result<usize>) -> Result<usize> {
        let copy = self.with(|fd| if has_record_locks(fd) { None } else { Duplicate::of(fd) });
        match copy.map(|copy| use_it(copy.fd())) {
            None | Some(Err(libc::EMFILE)) => use_it(self.with(|fd| fd)),
            Some(result) => result,
        }
    }

    /// One lease of a descriptor at a time can have the turn in each direction, and keeps it until it is dropped.
    pub fn take_turn(&self, direction: c_int) -> bool {
        LEASES.with(self.key, |entries| {
            let index = self.index(entries);
            let (fd, thread) = (entries[index].1.fd, self.thread);
            let is_free = !entries
                .iter()
                .any(|(_, other)| other.turn == direction && other.fd == fd && other.thread != thread);
            entries[index].1.turn = if is_free { direction } else { 0 };
            is_free
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some((_, entry)) = LEASES.with(self.key, |entries| entries.remove(self.index(entries))) else {
            return;
        };
        if entry.turn != 0 {
            weft_edge_announce(self.key as c_int);
        }
    }
}

/// Runs `close`, which closes or replaces `fd`.
#[inline(always)]
pub fn closing(fd: c_int, close: impl FnOnce() -> c_int) -> c_int {
    if LEASES.may_hold(fd as usize) {
        if_ours(|| LEASES.with(fd as usize, |entries| give_copies(entries, fd)));
    }
    let result = close();
    if LEASES.may_hold(fd as usize) {
        if_ours(|| _ = weft_edge_announce(fd));
    }
    result
}

/// False in the child of a `vfork`.
#[cold]
pub fn is_our_process() -> bool {
    std::process::id() == PROCESS.load(Relaxed)
}

#[cold]
fn if_ours(step: impl FnOnce()) {
    let before = errno::get();
    if is_our_process() && !caller::is_signal_handler() {
        step();
    }
    errno::set(before);
}

/// A call that cannot have one gets -1, and so fails with EBADF.
fn give_copies(entries: &mut Entries<Entry>, fd: c_int) {
    for (_, entry) in entries.iter_mut().filter(|(_, entry)| entry.fd == fd && entry.copy.is_none()) {
        entry.copy = Duplicate::of(fd);
        entry.fd = entry.copy.as_ref().map_or(-1, Duplicate::fd);
    }
}
