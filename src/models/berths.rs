//! The stacks that compact threads share.

use super::{check, leak, waiter};
use crate::scheduler::berth::Berth;
use loom::{cell::Cell, thread::spawn};

#[test]
fn every_tenant_gets_the_berth_and_has_it_alone() {
    check(3, || {
        let (berth, turns) = (leak(Berth::new()), leak(Cell::new(0)));
        let carrier = move |index| {
            let mut ready = vec![waiter(index).0];
            while let Some(thread) = ready.pop() {
                if berth.try_hold() || berth.hold_or_defer(thread) {
                    turns.set(turns.get() + 1);
                    let mut deferred = berth.let_go();
                    ready.extend(std::iter::from_fn(|| deferred.pop()));
                }
            }
        };
        let others = [1, 2].map(|index| spawn(move || carrier(index)));
        carrier(0);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!(turns.get(), 3);
    });
}
