//! The wait word, which picks one winner among all that can end a wait.
//!
//! The thread *arms* the word and then shows itself to its sources: a lock's queue, a timer wheel. A source
//! *claims* it by clearing the word. Whoever succeeds records the [`Outcome`] and must wake the thread, exactly
//! once. A source claims only under the lock that the thread takes to withdraw, so no claim outlives its wait.
//!
//! A cancel has no such lock. The armed word therefore includes the handle, so that a late cancel cannot hit
//! the block's next thread.

use super::{Handle, Thread};
use crate::sys::atomic::{AcqRel, Acquire, Relaxed, Release, SeqCst};

const ARMED: u64 = 1;
const CANCELLABLE: u64 = 2;
const UNCONTESTED: u64 = 4;

/// Who may end a wait.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub enum WaitMode {
    /// One source and nothing else, which can therefore claim with a plain store.
    OneSource = ARMED | UNCONTESTED,
    Uncancellable = ARMED,
    Cancellable = ARMED | CANCELLABLE,
}

/// How a wait ended. Values below the named ones mean what the source says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome(pub u32);

impl Outcome {
    pub const WOKEN: Self = Self(0);
    pub const TIMED_OUT: Self = Self(u32::MAX);
    pub const CANCELLED: Self = Self(u32::MAX - 1);
}

macro_rules! reasons {
    ($($variant:ident = $text:literal,)*) => {
        /// What a thread waits for.
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Reason { $($variant,)* }

        impl Reason {
            pub(super) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn text(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }
    };
}

reasons! {
    Sleep = "sleep",
    Join = "join",
    RuntimeFree = "runtime free",
    Frame = "next frame",
    Mutex = "mutex",
    RwLock = "read-write lock",
    Cond = "condition variable",
    Semaphore = "semaphore",
    WaitGroup = "wait group",
    Event = "event",
    Barrier = "barrier",
    Park = "park",
    Future = "future",
    Send = "channel send",
    Receive = "channel receive",
    Select = "select",
    Accept = "accept",
    Connect = "connect",
    SocketRead = "socket read",
    SocketWrite = "socket write",
    Descriptor = "descriptor",
    Lookup = "name lookup",
    File = "file",
    Blocking = "blocking call",
    ScopeJoin = "scope join",
    ScopeRoom = "scope fork",
    ScopeDeadline = "scope deadline",
}

impl Reason {
    /// Whether the wait can end without any thread's doing.
    pub fn is_for_the_os(self) -> bool {
        use Reason::*;
        matches!(self, Accept | Connect | SocketRead | SocketWrite | Descriptor | Lookup | File | Blocking)
    }
}

impl Thread {
    /// Begins a wait. After a cancellable one is armed, the caller must check [`Self::is_cancelled`].
    #[inline(always)]
    pub fn arm(&self, reason: Reason, mode: WaitMode) {
        self.reason.store(reason as u8, Relaxed);
        if mode == WaitMode::Cancellable {
            // Either that check sees the request, or `claim_for_cancel` sees this.
            self.wait.swap(self.handle().word() | mode as u64, SeqCst);
        } else {
            // Sources learn of the wait through their own lock.
            self.wait.store(mode as u64, Release);
        }
    }

    /// Ends the current wait, unless somebody else has.
    #[inline(always)]
    #[must_use]
    pub fn claim(&self, outcome: Outcome) -> bool {
        let won = if self.wait.load(Relaxed) & UNCONTESTED != 0 {
            self.wait.store(0, Relaxed);
            true
        } else {
            self.wait.swap(0, AcqRel) != 0
        };
        if won {
            self.outcome.store(outcome.0, Relaxed);
        }
        won
    }

    #[must_use]
    pub fn claim_for_cancel(&self, handle: Handle) -> bool {
        let armed = handle.word() | WaitMode::Cancellable as u64;
        let won = self.wait.compare_exchange(armed, 0, SeqCst, SeqCst).is_ok();
        if won {
            self.outcome.store(Outcome::CANCELLED.0, Relaxed);
        }
        won
    }

    /// How the last wait ended. Only the thread itself may ask, once it has been woken.
    #[inline(always)]
    pub fn outcome(&self) -> Outcome {
        Outcome(self.outcome.load(Relaxed))
    }

    /// What it waits for, if it waits. The answer can be out of date at once.
    pub fn waits_for(&self) -> Option<Reason> {
        (self.wait.load(Acquire) != 0).then(|| Reason::ALL[usize::from(self.reason.load(Relaxed))])
    }
}
