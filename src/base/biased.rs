//! A lock that costs its usual user no atomic instruction.
//!
//! It starts as a spin lock. When one OS thread has taken it many times in a row, it becomes *biased* to that
//! thread's [`Token`]. The owner then enters by writing the lock's address into its token and checking that the
//! bias still stands. Anybody else takes the spin lock, clears the bias, and makes sure that the owner has seen
//! that, in one of two ways:
//!
//! - A busy owner soon comes back, finds the bias gone, and says in its token that it is queueing.
//! - Otherwise a heavy barrier forces the owner's write out, or makes its next check fail.
//!
//! A barrier takes microseconds, but comes at most once per [`STREAK`] uses, and each one doubles that number.
//!
//! All zero bytes are an unlocked lock. Releasing it is the last access, so its next user may free it.

use crate::sys::atomic::{
    Acquire, AtomicBool, AtomicPtr, AtomicUsize, Relaxed, Release, UnsafeCell, spin_until,
};
use crate::sys::{barrier, clock, sanitizer};
use std::{cell::Cell, ptr};

const STREAK: u16 = if cfg!(loom) { 2 } else { 1024 };
const MOST_DOUBLINGS: u8 = 5;
const OWNER_RETURNS_WITHIN: i64 = 2 * clock::MICROSECOND;
/// About how many nanoseconds it takes to fetch a lock and its data from another core.
const CACHE_MISSES: u32 = 100;
/// A longer wait is for a holder that has lost its CPU, which says nothing about the lock.
const LONGEST_LOSS: i64 = 3 * clock::MICROSECOND;
const QUEUEING: usize = 1;

/// Says which lock its OS thread is in by bias. One OS thread uses it at a time, for one lock at a time.
/// Locks remember it, so it is never freed.
pub struct Token {
    inside: AtomicUsize,
    losses: Cell<Losses>,
}

/// What taking locks over from other tokens has cost one token's user.
#[derive(Clone, Copy, Default)]
pub struct Losses {
    pub nanos: u32,
    /// The id of the last of those others.
    rival: u32,
}

impl Losses {
    pub fn are_to(self, token: &Token) -> bool {
        self.rival == token.id()
    }
}

// SAFETY: only the token's user touches the cell.
unsafe impl Sync for Token {}

impl Token {
    pub fn new() -> Self {
        Self { inside: AtomicUsize::new(0), losses: Cell::default() }
    }

    /// The low bits of its address. Two can be alike, so this serves only as a hint.
    fn id(&self) -> u32 {
        ptr::from_ref(self) as u32
    }

    #[inline(always)]
    pub fn losses(&self) -> Losses {
        self.losses.get()
    }

    pub fn take_losses(&self) -> Losses {
        self.losses.take()
    }
}

pub struct BiasedLock<T> {
    bias: AtomicPtr<Token>,
    held: AtomicBool,
    /// ThreadSanitizer is not told that it orders its users.
    is_private: bool,
    streak: UnsafeCell<Streak>,
    value: UnsafeCell<T>,
}

#[derive(Default)]
struct Streak {
    /// The id of the last token to take the spin lock.
    user: u32,
    count: u16,
    /// How often the length that earns the bias has doubled.
    doublings: u8,
}

impl<T: Default> Default for BiasedLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

// SAFETY: the protocol above admits one OS thread at a time to `value`, and `held` guards `streak`.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

impl<T> BiasedLock<T> {
    pub fn new(value: T) -> Self {
        Self {
            bias: AtomicPtr::new(ptr::null_mut()),
            held: AtomicBool::new(false),
            is_private: false,
            streak: UnsafeCell::new(Streak::default()),
            value: UnsafeCell::new(value),
        }
    }

    /// For what threads share only because they share a carrier. That must not hide a race between them.
    pub fn private(value: T) -> Self {
        Self { is_private: true, ..Self::new(value) }
    }

    /// Runs `f` under the lock. `f` must be brief, and must not take another biased lock. An OS thread that
    /// passes no token never gets the bias.
    #[inline(always)]
    pub fn with<R>(&self, token: Option<&'static Token>, f: impl FnOnce(&mut T) -> R) -> R {
        let biased = token.filter(|token| self.enter_by_bias(token));
        if biased.is_none() {
            self.acquire(token);
        }
        // SAFETY: the bias or the spin lock keeps all others out.
        let result = self.value.with_mut(
            #[inline(always)]
            |value| f(unsafe { &mut *value }),
        );
        match biased {
            Some(token) => token.inside.store(0, Release),
            None if sanitizer::finds_races() => self.release_observed(),
            // Release: pairs with the compare-and-swap in `acquire`.
            None => self.held.store(false, Release),
        }
        result
    }

    #[cold]
    #[inline(never)]
    fn release_observed(&self) {
        if !self.is_private {
            sanitizer::release(self);
        }
        self.held.store(false, Release);
    }

    /// Runs `f` only if the lock is biased to `token`. It makes no call, which keeps a fast path small.
    #[inline(always)]
    pub fn with_bias<R>(&self, token: Option<&'static Token>, f: impl FnOnce(&mut T) -> R) -> Option<R> {
        let token = token?;
        let result = self.enter_by_bias(token).then(
            #[inline(always)]
            || {
                // SAFETY: the bias keeps all others out.
                self.value.with_mut(
                    #[inline(always)]
                    |value| f(unsafe { &mut *value }),
                )
            },
        );
        token.inside.store(0, Release);
        result
    }

    #[inline(always)]
    fn enter_by_bias(&self, token: &Token) -> bool {
        // Every store to a token is Release, and pairs with the Acquire loads in `revoke`.
        token.inside.store(self.address(), Release);
        barrier::light();
        ptr::eq(self.bias.load(Relaxed), token)
    }

    fn address(&self) -> usize {
        ptr::from_ref(self) as usize
    }

    #[cold]
    #[inline(never)]
    fn acquire(&self, token: Option<&'static Token>) {
        if let Some(token) = token {
            token.inside.store(self.address() | QUEUEING, Release);
        }
        let take =
            || !self.held.load(Relaxed) && self.held.compare_exchange(false, true, Acquire, Relaxed).is_ok();
        let waited = if take() {
            0
        } else {
            let start = clock::now();
            spin_until(take);
            (clock::now() - start).min(LONGEST_LOSS) as u32
        };
        if let Some(token) = token {
            token.inside.store(0, Release);
        }
        if sanitizer::finds_races() {
            if !self.is_private {
                sanitizer::acquire(self);
            }
            // It never gets a bias, so the quick way needs no check.
            return;
        }
        // SAFETY: the pointer is null or came from a `&'static Token`.
        let needed_barrier =
            unsafe { self.bias.load(Relaxed).as_ref() }.is_some_and(|owner| self.revoke(owner));
        let user = token.map_or(ptr::null(), ptr::from_ref);
        let earned = self.streak.with_mut(|streak| {
            // SAFETY: the spin lock is held.
            let streak = unsafe { &mut *streak };
            streak.doublings = MOST_DOUBLINGS.min(streak.doublings + u8::from(needed_barrier));
            let id = token.map_or(0, Token::id);
            let previous = std::mem::replace(&mut streak.user, id);
            streak.count = if previous == id { streak.count + 1 } else { 1 };
            if let Some(token) = token.filter(|_| previous != id && previous != 0) {
                let nanos = token.losses().nanos.saturating_add(CACHE_MISSES + waited);
                token.losses.set(Losses { nanos, rival: previous });
            }
            let earned = streak.count >= STREAK << streak.doublings;
            if earned {
                streak.count = 0;
            }
            earned
        });
        if earned && barrier::available() {
            self.bias.store(user.cast_mut(), Relaxed);
        }
    }

    /// Returns true if it took a barrier.
    #[cold]
    fn revoke(&self, owner: &Token) -> bool {
        self.bias.store(ptr::null_mut(), Relaxed);
        let queueing = || owner.inside.load(Acquire) == self.address() | QUEUEING;
        let is_away = !clock::spin_within(OWNER_RETURNS_WITHIN, queueing);
        if is_away {
            barrier::heavy();
            spin_until(|| owner.inside.load(Acquire) != self.address());
        }
        is_away
    }
}
