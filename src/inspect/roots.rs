//! The memory in which threads keep the program's pointers, for a collector.

use crate::thread::{self, Handle, Transit};
use std::ops::Range;

fn span(words: &[usize]) -> Range<usize> {
    words.as_ptr_range().start as usize..words.as_ptr_range().end as usize
}

/// Calls `visit` with each range. It takes no lock and allocates nothing, since the carriers may have been stopped
/// anywhere but in a switch.
///
/// # Safety
/// No thread but the caller runs meanwhile.
pub unsafe fn visit_roots(mut visit: impl FnMut(Handle, Range<usize>)) {
    for (handle, thread) in thread::all() {
        let mut report = |range: Range<usize>| {
            if !range.is_empty() {
                visit(handle, range);
            }
        };
        let value = thread.value.as_ptr() as usize;
        report(value..value + size_of::<usize>());
        // SAFETY: the caller's promise.
        unsafe {
            thread.extras().inspect(|extras| report(span(Transit::words_at(&extras.transit))));
            if let Some(image) = thread.image() {
                let [usual, _, kept] = image.parts();
                [usual, kept].map(span).into_iter().for_each(report);
            } else if !thread.is_mounted() && !thread.is_fresh() {
                let Some(stack) = thread.stack.get().map(|stack| stack.range()) else { continue };
                // It may have left from a stack of its own making.
                let low = Some(thread.stack_pointer()).filter(|low| stack.contains(low));
                report(low.unwrap_or(stack.start)..stack.end);
            }
        }
    }
}
