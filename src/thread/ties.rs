//! What ties a thread to scopes, thread-locals and scoped values. The `scope` layer gives these fields their
//! meaning. They are here so that a scope's child needs only one allocation.

use super::{Handle, Thread};
use crate::base::{Linked, Links};
use crate::sys::atomic::AtomicPtr;
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};

pub type Task = unsafe extern "C" fn(*mut c_void) -> c_int;
pub type Destructor = unsafe extern "C" fn(*mut c_void);

/// What the lower layers must tell the `scope` layer about a thread.
pub struct Hooks {
    /// Runs on the thread, after its entry has returned. It may park.
    pub ending: fn(&'static Thread),
    /// Runs on whoever has cancelled the thread.
    pub cancelled: fn(Handle),
}

pub struct Local {
    pub key: u64,
    pub value: *mut c_void,
    pub destructor: Option<Destructor>,
}

/// A scoped value. It does not change, and is on the heap because descendants read it.
pub struct Binding {
    pub key: *const c_void,
    pub value: *mut c_void,
    pub outer: Option<&'static Binding>,
}

/// The pointers are to scopes, which this layer cannot name.
#[derive(Default)]
pub struct Ties {
    /// These two belong to the holder of the scope's list that they are in.
    links: Links<Ties>,
    pub thread: Cell<Option<&'static Thread>>,

    /// The thread changes these three, under [`Thread::lock_extras`].
    pub hooks: Cell<Option<&'static Hooks>>,
    pub parent_scope: AtomicPtr<()>,
    pub newest_open_scope: AtomicPtr<()>,

    /// The rest belong to the thread.
    pub task: Cell<Option<Task>>,
    pub bindings: Cell<Option<&'static Binding>>,
    /// In the order of their keys.
    pub locals: RefCell<Vec<Local>>,
}

// SAFETY: each cell has one user at a time, as the comments on the fields say.
unsafe impl Sync for Ties {}

impl Linked<()> for Ties {
    fn links(&self) -> &Links<Self> {
        &self.links
    }
}
