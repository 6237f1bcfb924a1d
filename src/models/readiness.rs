//! Edges, visits and closing. A counter stands in for the kernel's buffer, and an OS thread for the poller.

use super::{cancel, check, leak, waiter};
use crate::driver::readiness::{Finding, Kind, Source};
use crate::scheduler::wake_all;
use crate::sys::atomic::{AtomicBool, AtomicUsize, SeqCst, UnsafeCell};
use crate::sys::poll::{Edge, Interest};
use crate::sys::{Errno, Result};
use crate::thread::{Batch, Outcome, Reason, Thread};
use crate::wait::{Caller, Timeout};
use loom::thread::spawn;

const KEY: u64 = 1;

struct Connection {
    source: Source,
    bytes: AtomicUsize,
    has_ended: AtomicBool,
    is_open: UnsafeCell<bool>,
}

// SAFETY: loom checks each access to the cell.
unsafe impl Sync for Connection {}

impl Connection {
    fn new() -> &'static Self {
        let (bytes, has_ended) = Default::default();
        let this = leak(Self { source: Source::new(), bytes, has_ended, is_open: UnsafeCell::new(true) });
        this.source.open(KEY, 0, Kind::Tcp);
        this
    }

    fn arrive(&self, bytes: usize, ends: bool) {
        self.bytes.fetch_add(bytes, SeqCst);
        self.has_ended.fetch_or(ends, SeqCst);
        let mut claimed = Batch::new();
        self.source.deliver(Edge { key: KEY, ready: Interest::READ, plain: !ends }, &mut claimed);
        wake_all(None, claimed);
    }

    /// Every read is short, and trusts `drained`.
    fn read(&'static self, thread: &'static Thread) -> Result<usize> {
        let mut caller = Caller::for_model(thread);
        loop {
            let mut visit = self.source.visit(KEY, Interest::READ)?;
            if !visit.drained {
                // SAFETY: loom checks the access.
                assert!(self.is_open.with_mut(|is_open| unsafe { *is_open }));
                let (has_ended, count) = (self.has_ended.fetch_or(false, SeqCst), self.bytes.swap(0, SeqCst));
                visit.finding = match count {
                    0 if has_ended => return Ok(0),
                    0 => Finding::Empty,
                    _ => Finding::Short,
                };
                if count > 0 {
                    return Ok(count);
                }
            }
            let limit = caller.begin_contested_wait(Reason::SocketRead, Timeout::FOREVER)?;
            let enlisted = visit.enlist(None, thread, Outcome::WOKEN)?;
            visit.end();
            if enlisted || !thread.claim(Outcome::WOKEN) {
                caller.park(limit).check().inspect_err(|_| self.source.withdraw(thread))?;
            }
        }
    }
}

#[test]
fn a_reader_gets_every_byte_and_the_end_behind_them() {
    check(3, || {
        let (connection, (thread, _)) = (Connection::new(), waiter(0));
        let poller = spawn(move || [false, true].into_iter().for_each(|ends| connection.arrive(1, ends)));
        let counts = std::iter::repeat_with(|| connection.read(thread).unwrap());
        assert_eq!(counts.take_while(|&count| count > 0).sum::<usize>(), 2);
        poller.join().unwrap();
    });
}

#[test]
fn a_close_wakes_the_reader_and_outlasts_its_call() {
    check(3, || {
        let (connection, (thread, _)) = (Connection::new(), waiter(0));
        let closer = spawn(move || {
            connection.source.close(KEY, |waiters| wake_all(None, waiters)).unwrap();
            // SAFETY: loom checks the access.
            connection.is_open.with_mut(|is_open| unsafe { *is_open = false });
        });
        assert_eq!(connection.read(thread), Err(Errno::BADF));
        closer.join().unwrap();
    });
}

#[test]
fn a_cancel_that_races_an_edge_loses_no_byte() {
    check(2, || {
        let (connection, (thread, handle)) = (Connection::new(), waiter(0));
        let others = [spawn(move || connection.arrive(1, false)), spawn(move || cancel(thread, handle))];
        let result = connection.read(thread);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert!(!thread.signal.is_raised());
        assert_eq!(result.or_else(|_| connection.read(waiter(1).0)), Ok(1));
    });
}
