//! The control block, its state machines and the handle table.
//!
//! A [`Thread`] has two state words. `life` (see [`life`]) says what has become of its handle, and `wait` (see
//! [`claim`]) decides who ends its current wait. The other fields each have one user at a time:
//!
//! | Field | Belongs to |
//! | --- | --- |
//! | `queue_links`, `queued_on` | the holder of the run queue that it is in |
//! | `timer` | the holder of the timer wheel that it is in |
//! | `holds_clock` | the host of its runtime |
//! | `outcome` | the winner of its wait, and then the thread |
//! | `entry`, `value`, `class`, `stack`, `flags`, `shields`, `stays`, `rank`, `berth` | its spawner until it is queued, and then the thread |
//!
//! Blocks are never freed, so a `&'static Thread` is always safe to read, though the block may have been reused.

mod batch;
mod claim;
mod compact;
mod extras;
mod layout;
mod life;
mod node;
mod priority;
mod seen;
mod table;
mod ties;

pub use batch::Batch;
pub use claim::{Outcome, Reason, WaitMode};
pub use compact::Transit;
pub use extras::Extras;
pub use layout::publish_layout;
pub use life::{Ending, Handle, Joining};
pub use node::WaitNode;
pub use priority::Priority;
pub use seen::Moment;
pub use table::{BlockCache, all, allocate, find, release, reset_after_fork, set_aside};
pub use ties::{Binding, Destructor, Hooks, Local, Task, Ties};

use crate::base::{Linked, Links, Signal};
use crate::context::{Context, SizeClass, Stack};
use crate::sys::atomic::{
    Acquire, AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Relaxed, Release, spin_for,
};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};
use std::{cell::Cell, ffi::c_void, ptr};

pub type Entry = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

/// Bits of [`Thread::flags`].
pub mod flag {
    /// It waits by blocking its OS thread, on [`super::Thread::signal`].
    pub const BLOCKS: u8 = 1;
    /// It must stay on the carrier that first runs it.
    pub const STAY: u8 = 2;
    /// It can run only on the carrier in [`super::Thread::carrier`].
    pub const BOUND: u8 = 4;
    /// It has no stack. A carrier hands its value to the host, to run on the carrier's own stack.
    pub const JOB: u8 = 8;
    /// Its stack's guard may be taken away while it is not running.
    pub const MOVABLE_GUARD: u8 = 16;
    /// It shares its stack, and its frames are moved away while it is not running.
    pub const COMPACT: u8 = 32;
    /// Its priority is not the normal one.
    pub const RANKED: u8 = 64;
    /// It counts towards the process's caps.
    pub const CHARGED: u8 = 128;
    /// Only a carrier's home can run it.
    pub const NEEDS_HOME: u8 = JOB | COMPACT;
}

/// Values of `context` that are not a stack pointer.
const MOUNTED: usize = 0;
const FRESH: usize = 1;

/// The first cache line holds what a wake-up and a switch need.
#[repr(C, align(64))]
pub struct Thread {
    context: AtomicUsize,
    queue_links: Links<Thread>,
    wait: AtomicU64,
    life: AtomicU64,
    /// The scheduler that it belongs to, which this layer cannot name.
    pub scheduler: std::sync::atomic::AtomicPtr<()>,
    outcome: AtomicU32,
    /// The index of the carrier that it runs on, or last ran on.
    pub carrier: AtomicU16,
    /// The mark of the run queue in which it waits for its first run, or 0.
    pub queued_on: AtomicU16,
    flags: AtomicU8,
    reason: AtomicU8,
    pub class: Cell<SizeClass>,
    passed_over: AtomicBool,
    /// How many shields it is inside.
    pub shields: Cell<u16>,
    /// How many stay regions it is inside.
    pub stays: Cell<u16>,

    pub timer: TimerEntry,
    pub entry: Cell<Option<Entry>>,
    /// The entry's argument, and then its result.
    pub value: Cell<*mut c_void>,
    pub stack: Cell<Option<&'static Stack>>,
    joiner: AtomicPtr<Thread>,

    extras: extras::Slot,
    pub signal: Signal,
    /// These two mean something only with [`flag::RANKED`] and [`flag::COMPACT`].
    rank: Cell<Priority>,
    pub berth: Cell<u8>,
    /// It is compact and waits for its stack, so its virtual clock does not jump.
    pub holds_clock: Cell<bool>,
    pub node: WaitNode,
}

#[cfg(not(loom))]
const _: () = assert!(size_of::<Thread>() == 192);

// SAFETY: each cell has one user at a time, as the table above says, and changes hands through a lock or a
// Release and Acquire pair.
unsafe impl Sync for Thread {}

/// A thread's place in a timer wheel.
pub struct TimerEntry {
    links: Links<Thread>,
    pub tick: Cell<u64>,
    pub slot: Cell<Option<u16>>,
}

/// The role of a thread in a run queue, or of a block in a free list.
pub struct Queued;
/// The role of a thread in a timer wheel.
pub struct Timed;

impl Linked<Queued> for Thread {
    fn links(&self) -> &Links<Self> {
        &self.queue_links
    }
}

impl Linked<Timed> for Thread {
    fn links(&self) -> &Links<Self> {
        &self.timer.links
    }
}

impl Thread {
    /// A block that no handle refers to.
    pub fn new(flags: u8) -> Self {
        Self {
            context: AtomicUsize::new(MOUNTED),
            queue_links: Links::new(),
            wait: AtomicU64::new(0),
            life: AtomicU64::new(0),
            scheduler: Default::default(),
            outcome: AtomicU32::new(Outcome::WOKEN.0),
            carrier: AtomicU16::new(0),
            queued_on: AtomicU16::new(0),
            flags: AtomicU8::new(flags),
            reason: AtomicU8::new(0),
            class: Cell::new(SizeClass::DEFAULT),
            passed_over: AtomicBool::new(false),
            shields: Cell::new(0),
            stays: Cell::new(0),
            signal: Signal::new(),
            rank: Cell::new(Priority::Normal),
            berth: Cell::new(0),
            holds_clock: Cell::new(false),
            node: WaitNode::new(),
            timer: TimerEntry { links: Links::new(), tick: Cell::new(0), slot: Cell::new(None) },
            entry: Cell::new(None),
            value: Cell::new(ptr::null_mut()),
            stack: Cell::new(None),
            joiner: AtomicPtr::new(ptr::null_mut()),
            extras: extras::Slot::default(),
        }
    }

    #[inline(always)]
    pub fn flags(&self) -> u8 {
        self.flags.load(Relaxed)
    }

    #[inline(always)]
    pub fn set_flags(&self, flags: u8) {
        self.flags.store(flags, Relaxed);
    }

    #[inline(always)]
    pub fn has(&self, any_of: u8) -> bool {
        self.flags() & any_of != 0
    }

    #[inline(always)]
    pub fn is_shielded(&self) -> bool {
        self.shields.get() > 0
    }

    /// Whether it has yet to run for the first time.
    #[inline(always)]
    pub fn is_fresh(&self) -> bool {
        self.context.load(Relaxed) == FRESH
    }

    pub fn is_mounted(&self) -> bool {
        self.context.load(Relaxed) == MOUNTED
    }

    /// Where its saved registers are. It is only a hint unless the caller knows that it stays suspended.
    #[inline(always)]
    pub fn stack_pointer(&self) -> usize {
        self.context.load(Relaxed)
    }

    #[inline(always)]
    pub fn transition_to_suspended(&self, context: Context) {
        // Release: pairs with the Acquire in `transition_to_resumed`.
        self.context.store(context.0, Release);
    }

    /// A thread can be woken and dequeued while its old carrier is still switching away, so this may spin.
    #[inline(always)]
    pub fn transition_to_resumed(&self) -> Context {
        let context = spin_for(|| Some(self.context.load(Acquire)).filter(|&context| context != MOUNTED));
        self.context.store(MOUNTED, Relaxed);
        Context(context)
    }

    #[inline(always)]
    pub fn transition_to_first_run(&self) {
        self.context.store(MOUNTED, Relaxed);
    }
}
