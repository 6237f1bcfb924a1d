//! State that the OS keeps per OS thread, and that has to move with a virtual one: `errno`, the floating-point
//! environment and C++'s exceptions in flight.

use crate::sys::cpu::FloatState;
use crate::sys::exceptions::{ExceptionState, Exceptions};
use std::{cell::Cell, ffi::c_int, ptr};

/// One OS thread's copy of that state. It is used only on the OS thread that called [`Self::attach`].
pub struct Ambient {
    errno: Cell<*mut c_int>,
    exceptions: Exceptions,
    /// What the CPU held when the last thread left it. Reading it again costs more than the rest of a switch.
    float: Cell<FloatState>,
    /// The modes that new threads start with.
    initial_float: Cell<FloatState>,
}

/// A suspended thread's copy.
pub struct Saved {
    errno: c_int,
    float: FloatState,
    exceptions: ExceptionState,
}

impl Ambient {
    pub fn new() -> Self {
        Self {
            errno: Cell::new(ptr::null_mut()),
            exceptions: Exceptions::new(),
            float: Cell::new(FloatState::INITIAL),
            initial_float: Cell::new(FloatState::INITIAL),
        }
    }

    /// Finds the calling OS thread's state.
    pub fn attach(&self) {
        self.errno.set(crate::sys::errno_location());
        self.exceptions.attach();
        self.initial_float.set(FloatState::read());
    }

    #[inline(always)]
    pub fn save(&self) -> Saved {
        let float = FloatState::read();
        self.float.set(float);
        // SAFETY: `attach` took the pointer from this OS thread.
        let errno = unsafe { *self.errno.get() };
        Saved { errno, float, exceptions: self.exceptions.read() }
    }

    /// Must follow a [`Self::save`] on this OS thread, with none of the program's code in between.
    #[inline(always)]
    pub fn restore(&self, saved: Saved) {
        saved.float.replace(self.float.get());
        self.exceptions.write(saved.exceptions);
        // SAFETY: as in `save`.
        unsafe { *self.errno.get() = saved.errno };
    }

    /// [`Self::restore`] for a thread that has not run yet.
    #[inline(always)]
    pub fn reset(&self) {
        let float = self.initial_float.get().with_flags_of(self.float.get());
        self.restore(Saved { errno: 0, float, exceptions: ExceptionState::default() });
    }
}
