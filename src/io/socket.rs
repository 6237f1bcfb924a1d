//! What can be done with an open socket.

use super::{budget::Budget, close_source, descriptors, helpers, open_source};
use crate::driver::{Finding, Kind, Visit, sources};
use crate::sys::net::{self, Address, Descriptor, OwnedDescriptor};
use crate::sys::poll::Interest;
use crate::sys::{Errno, Result, sanitizer};
use crate::thread::Reason;
use crate::wait::Timeout;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{io::IoSlice, mem::MaybeUninit, slice};

/// Set once any socket may have `SO_LINGER`, so that other programs do not pay to ask at each close.
static SOME_MAY_LINGER: AtomicBool = AtomicBool::new(false);

/// The key of a source that owns its descriptor.
#[derive(Clone, Copy)]
pub struct Socket(pub u64);

impl Socket {
    pub(super) fn new(descriptor: OwnedDescriptor, kind: Kind) -> Result<Self> {
        let key = open_source(net::number(&descriptor), kind)?;
        net::disown(descriptor);
        Ok(Self(key))
    }

    /// # Safety
    /// The caller owns the descriptor, and gives it up if this succeeds.
    pub unsafe fn adopt(descriptor: Descriptor) -> Result<Self> {
        let socket = Self(open_source(descriptor, Kind::OtherSocket)?);
        SOME_MAY_LINGER.store(true, Relaxed);
        net::prepare(descriptor).inspect_err(|_| _ = socket.release())?;
        Ok(socket)
    }

    /// Makes the handle stale, and leaves the descriptor to the caller.
    pub fn release(self) -> Result<Descriptor> {
        close_source(self.0)
    }

    pub fn close(self) -> Result {
        let descriptor = self.release()?;
        // SAFETY: the source owned it, and exactly one of the calls below is made.
        let close = move || unsafe { net::close(descriptor) };
        if !(SOME_MAY_LINGER.load(Relaxed) && net::lingers(descriptor) && helpers::run(close).is_ok()) {
            close();
        }
        Ok(())
    }

    #[inline]
    pub fn visit(self, interest: Interest) -> Result<Visit> {
        sources::find(self.0)?.visit(self.0, interest)
    }

    /// Makes a call that never waits.
    pub fn with<T>(self, call: impl FnOnce(Descriptor) -> Result<T>) -> Result<T> {
        let visit = self.visit(Interest::NONE)?;
        call(visit.descriptor)
    }

    /// The descriptor, for the program to use until the socket is closed.
    pub fn lend(self) -> Result<Descriptor> {
        SOME_MAY_LINGER.store(true, Relaxed);
        self.with(Ok)
    }

    pub fn set_option(self, level: c_int, name: c_int, value: &[u8]) -> Result {
        self.with(|socket| {
            net::set_option(socket, level, name, value)?;
            SOME_MAY_LINGER.fetch_or(net::lingers(socket), Relaxed);
            Ok(())
        })
    }

    /// Repeats `attempt` after each edge, until it gives something other than `AGAIN`.
    #[inline]
    pub(super) fn retry<T>(
        self,
        budget: &mut Budget,
        interest: Interest,
        reason: Reason,
        mut attempt: impl FnMut(&mut Visit) -> Result<T>,
    ) -> Result<T> {
        /// For ThreadSanitizer, what comes before a write to any socket comes before a later read from any.
        static TRAFFIC: u64 = 0;
        if interest == Interest::WRITE {
            sanitizer::release(&TRAFFIC);
        }
        let mut is_first = true;
        loop {
            let mut visit = self.visit(interest)?;
            visit.drained &= is_first && !budget.is_spent();
            let is_early = is_first && reason == Reason::SocketRead && visit.awaits_reply && !visit.drained;
            is_first = false;
            if is_early && budget.may_let_others_run() {
                // The reply may come meanwhile, which saves an empty read and a park.
                drop(visit);
                budget.let_others_run()?;
                continue;
            }
            match attempt(&mut visit) {
                Err(Errno::AGAIN) => budget.await_edge(slice::from_mut(&mut visit), reason)?,
                result if interest == Interest::WRITE => return result,
                result => return result.inspect(|_| sanitizer::acquire(&TRAFFIC)),
            }
        }
    }

    pub fn accept(self, timeout: Timeout) -> Result<Self> {
        let accept = |visit: &mut Visit| Ok((net::accept(visit.descriptor)?, visit.kind));
        let (descriptor, kind) =
            self.retry(&mut Budget::new(timeout)?, Interest::READ, Reason::Accept, accept)?;
        Self::new(descriptor, kind)
    }

    #[inline]
    pub fn read(self, buffer: &mut [MaybeUninit<u8>], timeout: Timeout) -> Result<usize> {
        self.retry(&mut Budget::new(timeout)?, Interest::READ, Reason::SocketRead, |visit| {
            if buffer.is_empty() {
                return Ok(0);
            }
            let result =
                if visit.drained { return Err(Errno::AGAIN) } else { net::receive(visit.descriptor, buffer) };
            visit.finding = match result {
                Err(Errno::AGAIN) => Finding::Empty,
                Ok(count @ 1..) if count < buffer.len() => Finding::Short,
                _ => Finding::Nothing,
            };
            result
        })
    }

    pub fn receive_from(
        self,
        buffer: &mut [MaybeUninit<u8>],
        timeout: Timeout,
    ) -> Result<(usize, Option<Address>)> {
        let receive = |visit: &mut Visit| net::receive_from(visit.descriptor, buffer);
        self.retry(&mut Budget::new(timeout)?, Interest::READ, Reason::SocketRead, receive)
    }

    #[inline]
    pub fn write(self, bytes: &[u8], timeout: Timeout) -> Result<usize> {
        self.send_all(bytes.len(), timeout, |socket, sent| net::send(socket, &bytes[sent..]))
    }

    pub fn send_to(self, bytes: &[u8], address: &Address, timeout: Timeout) -> Result<usize> {
        self.send_all(bytes.len(), timeout, |socket, sent| net::send_to(socket, &bytes[sent..], address))
    }

    /// `len` is the sum of the buffers' lengths.
    pub fn write_vectored(
        self,
        mut buffers: &mut [IoSlice<'_>],
        len: usize,
        timeout: Timeout,
    ) -> Result<usize> {
        self.send_all(len, timeout, |socket, _| {
            net::send_vectored(socket, buffers).inspect(|&count| IoSlice::advance_slices(&mut buffers, count))
        })
    }

    /// `send` is told how much has been sent. An error after the first byte gives that count instead.
    #[inline]
    fn send_all(
        self,
        len: usize,
        timeout: Timeout,
        mut send: impl FnMut(Descriptor, usize) -> Result<usize>,
    ) -> Result<usize> {
        let (mut budget, mut sent) = (Budget::new(timeout)?, 0);
        loop {
            let attempt = |visit: &mut Visit| send(visit.descriptor, sent);
            match self.retry(&mut budget, Interest::WRITE, Reason::SocketWrite, attempt) {
                Ok(count) => sent += count,
                Err(error) if sent == 0 => return Err(error),
                Err(_) => return Ok(sent),
            }
            if sent >= len || budget.is_spent() || budget.give_way().is_err() {
                return Ok(sent);
            }
        }
    }

    /// Returns the directions that are ready.
    pub fn wait(self, interest: Interest, timeout: Timeout) -> Result<Interest> {
        let probe = |visit: &mut Visit| descriptors::readiness(visit)?.ok_or(Errno::AGAIN);
        self.retry(&mut Budget::new(timeout)?, interest, Reason::Descriptor, probe)
    }
}
