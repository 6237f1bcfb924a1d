//! Naming the thread that has run into its guard.

use super::Label;
use crate::scheduler::Carrier;
use crate::sys::{fault, stderr::print_line};
use crate::thread::Extras;

pub fn report_overflows() {
    fault::install(|address| {
        let Some(thread) = Carrier::current().and_then(Carrier::thread) else { return false };
        if !thread.stack.get().is_some_and(|stack| stack.guard().contains(address)) {
            return false;
        }
        // SAFETY: the handler runs in place of the thread itself.
        let label = Label(thread.handle(), Extras::name_in(unsafe { thread.extras() }));
        let size = thread.class.get().bytes() >> 10;
        print_line(format_args!("stack overflow in {label}: its stack is {size} KiB; raise its stack_size"));
        true
    });
}
