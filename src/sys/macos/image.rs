//! Apple's ABIs keep a chain of frame pointers, which the unwinder follows where it has no tables.

use crate::sys::{library, unwind::UnwindTables};

pub fn unwind_tables(address: usize) -> Option<UnwindTables> {
    library::base_of(address)?;
    Some(UnwindTables { range: address..address + 1, sections: Default::default(), functions: Vec::new() })
}
