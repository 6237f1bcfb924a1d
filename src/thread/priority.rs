//! A thread's priority. `scheduler::priority` gives it its meaning.

use super::{Thread, flag};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    High,
    Normal,
    Low,
}

impl Thread {
    pub fn priority(&self) -> Priority {
        if self.has(flag::RANKED) { self.rank.get() } else { Priority::Normal }
    }

    /// For the spawner, or the thread itself.
    pub fn set_priority(&self, priority: Priority) {
        self.rank.set(priority);
        self.set_flags(
            self.flags() & !flag::RANKED | if priority == Priority::Normal { 0 } else { flag::RANKED },
        );
    }
}
