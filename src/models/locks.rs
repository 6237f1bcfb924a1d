//! The biased lock.

use super::{check, leak};
use crate::base::{BiasedLock, Token};
use loom::thread::spawn;

#[test]
fn revoking_a_bias_keeps_exclusion() {
    check(4, || {
        let (lock, owner) = (leak(BiasedLock::new(0)), Some(leak(Token::new())));
        let add = |count: &mut u32| *count += 1;
        (0..2).for_each(|_| lock.with(owner, add));
        assert_eq!(lock.with_bias(owner, add), Some(()));
        let other = spawn(move || lock.with(None, add));
        lock.with(owner, add);
        lock.with_bias(owner, add).unwrap_or_else(|| lock.with(owner, add));
        other.join().unwrap();
        assert_eq!(lock.with(None, |count| *count), 6);
    });
}
