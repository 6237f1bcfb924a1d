//! Which carriers are awake, and the queue that they share.

use super::queue::MOST_MOVED;
use crate::base::{Signal, try_vec};
use crate::driver::{Doorbell, Poller};
use crate::sys::atomic::{
    AtomicBool, AtomicU64, AtomicUsize, Mutex, MutexGuard, Relaxed, SeqCst, bump, fence,
};
use crate::sys::{Result, sanitizer};
use crate::thread::{Batch, Priority, Thread};
use crossbeam_utils::CachePadded;
use std::sync::Arc;

// The fields of `Roster::hands`.
const SEARCHING: u64 = 1;
const SEARCHERS: u64 = u32::MAX as u64;
/// A sleeper has seen work that it chose to leave, and will soon look again without being asked.
const NAPPING: u64 = 1 << 32;
const NONE_TO_WAKE: u64 = 1 << 33;

/// A length of the shared queue that one carrier can cope with.
const SHORT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// No OS thread has this index.
    Vacant,
    Awake,
    /// Awake, but pinned, so that a spare may work in its place.
    Excused,
    Asleep,
    /// A spare that has retired, and whose OS thread still uses the index.
    Leaving,
}

/// What a carrier that has found no work is to do.
#[derive(PartialEq, Eq)]
pub enum Order {
    Search,
    /// Wait for its signal, and then call [`Roster::rise`].
    Sleep,
    Stop,
}

pub struct Roster {
    /// Zero when a sleeper should be woken for new work.
    hands: CachePadded<AtomicU64>,
    shared: CachePadded<Glimpse>,
    too_many_spares: AtomicBool,
    width: usize,
    watchdog: &'static Signal,
    book: CachePadded<Mutex<Book>>,
}

/// What can be known of the shared queue without the lock.
#[derive(Default)]
struct Glimpse {
    len: AtomicUsize,
    arrivals: AtomicU64,
    has_ranked: AtomicBool,
}

#[derive(Default)]
struct Book {
    shared: Batch,
    /// [Ranked](super::priority) threads, which count as part of the shared queue.
    high: Batch,
    low: Batch,
    seats: Vec<(Duty, Option<&'static Signal>)>,
    /// Regular carriers, and spares. The last to fall asleep is the first to be woken.
    sleepers: [Vec<usize>; 2],
    napper: Option<usize>,
    /// The napper leaves a short shared queue to those that are awake.
    sits_out: bool,
    /// The carrier that blocks in the poller, until it has risen.
    listener: Option<(usize, Arc<Poller>)>,
    /// Rung whenever the carrier of a hosted runtime is woken.
    doorbell: Option<Arc<Doorbell>>,
    spares: usize,
    excused: usize,
    watchdog_rests: bool,
    stopping: bool,
}

impl Book {
    fn shared_len(&self) -> usize {
        self.shared.len() + self.high.len() + self.low.len()
    }

    /// Whether one carrier can cope with the shared queue.
    fn can_wait(&self) -> bool {
        self.shared.len() <= SHORT && self.high.is_empty()
    }

    fn awake_spares(&self) -> usize {
        self.spares - self.sleepers[1].len()
    }

    fn next_to_wake(&self) -> Option<usize> {
        let spare = || self.sleepers[1].last().filter(|_| self.awake_spares() < self.excused);
        self.sleepers[0].last().or_else(spare).copied()
    }
}

impl Roster {
    pub fn new(width: usize, max_spares: usize, watchdog: &'static Signal) -> Result<Self> {
        let mut book =
            Book { seats: try_vec(width + max_spares, || (Duty::Vacant, None))?, ..Book::default() };
        book.sleepers[0].try_reserve_exact(width)?;
        book.sleepers[1].try_reserve_exact(max_spares)?;
        Ok(Self {
            hands: AtomicU64::new(NONE_TO_WAKE).into(),
            shared: CachePadded::default(),
            too_many_spares: AtomicBool::new(false),
            width,
            watchdog,
            book: Mutex::new(book).into(),
        })
    }

    /// Brings the atomics up to date with the book.
    fn publish(&self, book: &Book) {
        let napping = if book.napper.is_some() { NAPPING } else { 0 };
        let flags = napping | if book.next_to_wake().is_none() { NONE_TO_WAKE } else { 0 };
        let changed = self.hands.load(Relaxed) & !SEARCHERS ^ flags;
        if changed != 0 {
            self.hands.fetch_xor(changed, SeqCst);
        }
        // Every carrier reads its cache line.
        let too_many = book.awake_spares() > book.excused;
        if self.too_many_spares.load(Relaxed) != too_many {
            self.too_many_spares.store(too_many, Relaxed);
        }
    }

    /// Counts a sleeper as searching. Returns its signal, or `None` if it was not asleep.
    fn rouse(&self, book: &mut Book, index: usize) -> Option<&'static Signal> {
        self.unlist(book, index)?;
        book.seats[index].0 = Duty::Awake;
        self.begin_search();
        self.publish(book);
        book.seats[index].1
    }

    fn unlist(&self, book: &mut Book, index: usize) -> Option<()> {
        let sleepers = &mut book.sleepers[usize::from(index >= self.width)];
        let place = sleepers.iter().rposition(|&sleeper| sleeper == index)?;
        sanitizer::unseen(|| sleepers.remove(place));
        book.sits_out &= book.napper.take_if(|&mut napper| napper == index).is_none();
        Some(())
    }

    /// Once the lock is released the runtime may be freed, so nothing of it is touched after that.
    fn wake(&self, mut book: MutexGuard<'_, Book>, index: Option<usize>) {
        let signal = index.and_then(|index| self.rouse(&mut book, index));
        let listener =
            book.listener.as_ref().filter(|listener| signal.and(index) == Some(listener.0)).cloned();
        let doorbell = signal.and_then(|_| book.doorbell.clone());
        drop(book);
        if let Some(signal) = signal {
            signal.raise();
        }
        if let Some((_, poller)) = listener {
            poller.interrupt();
        }
        if let Some(doorbell) = doorbell {
            doorbell.ring();
        }
    }

    pub fn set_doorbell(&self, doorbell: Arc<Doorbell>) {
        self.book.lock().doorbell = Some(doorbell);
    }

    /// Wakes a sleeper unless one of the `unless` bits is set.
    fn wake_any(&self, book: MutexGuard<'_, Book>, unless: u64) {
        let index = book.next_to_wake().filter(|_| self.hands.load(SeqCst) & unless == 0);
        self.wake(book, index);
    }

    #[inline(always)]
    pub fn has_idle_hands(&self) -> bool {
        self.hands.load(Relaxed) == 0
    }

    /// Wakes a sleeper for work that is in another carrier's queue.
    #[cold]
    #[inline(never)]
    pub fn wake_thief(&self) {
        self.wake_any(self.book.lock(), SEARCHERS | NAPPING);
    }

    /// Returns whether the shared queue holds threads. If so it wakes a sleeper, unless a carrier is searching.
    pub fn call_for_shared(&self) -> bool {
        // Pairs with the fence in `share`.
        fence(SeqCst);
        let has_work = self.shared_len() > 0;
        if has_work && self.hands.load(SeqCst) & (SEARCHERS | NONE_TO_WAKE) == 0 {
            self.wake_for_shared(self.book.lock());
        }
        has_work
    }

    fn wake_for_shared(&self, book: MutexGuard<'_, Book>) {
        if !(book.sits_out && book.can_wait() && self.awake(&book) > 0) {
            self.wake_any(book, SEARCHERS);
        }
    }

    /// How many carriers are [`Duty::Awake`].
    fn awake(&self, book: &Book) -> usize {
        self.width + book.spares - book.sleepers[0].len() - book.sleepers[1].len() - book.excused
    }

    /// Ends a search before it has begun, if another carrier is awake and keeps up with the shared queue. Until the
    /// caller's nap ends, that queue wakes nobody while this holds. Otherwise it is like [`Self::lie_down`].
    pub fn sit_out(&self, index: usize, has_own_work: impl FnOnce() -> bool) -> bool {
        let mut book = self.book.lock();
        let is_needed = book.stopping || !book.can_wait() || self.awake(&book) < 2 || has_own_work();
        if is_needed || book.napper.is_some() || book.seats[index].0 != Duty::Awake {
            return false;
        }
        (book.napper, book.sits_out) = (Some(index), true);
        self.fall_asleep(&mut book, index);
        true
    }

    fn fall_asleep(&self, book: &mut Book, index: usize) {
        book.seats[index].0 = Duty::Asleep;
        book.sleepers[usize::from(index >= self.width)].push(index);
        self.publish(book);
        self.end_search();
    }

    pub fn arrivals(&self) -> u64 {
        self.shared.arrivals.load(Relaxed)
    }

    /// Wakes a sleeper, unless there is a listener or a searcher who can become one.
    pub fn wake_for_poller(&self) {
        let book = self.book.lock();
        if book.listener.is_none() {
            self.wake_any(book, SEARCHERS);
        }
    }

    /// Makes a carrier that has lain down the listener, if there is none. It is then the last to be woken.
    pub fn listen(&self, index: usize, poller: &Arc<Poller>) -> bool {
        let mut book = self.book.lock();
        if book.listener.is_some() || book.seats[index].0 != Duty::Asleep {
            return false;
        }
        if index >= self.width && book.awake_spares() >= book.excused {
            self.wake_any(book, SEARCHERS);
            return false;
        }
        let sleepers = &mut book.sleepers[usize::from(index >= self.width)];
        sleepers.retain(|&sleeper| sleeper != index);
        sleepers.insert(0, index);
        book.listener = Some((index, poller.clone()));
        true
    }

    /// Runs `give`, which leaves something for one carrier, and makes sure that the carrier sees it.
    pub fn hand_to(&self, index: usize, give: impl FnOnce()) {
        let book = self.book.lock();
        give();
        self.wake(book, Some(index));
    }

    pub fn shared_len(&self) -> usize {
        self.shared.len.load(Relaxed)
    }

    /// Adds threads that are not bound to the shared queue.
    pub fn share(&self, threads: Batch) {
        let mut book = self.book.lock();
        book.shared.append(threads);
        bump(&self.shared.arrivals, 1);
        self.announce_shared(book);
    }

    /// Adds a ranked thread. `summon` is called if it is the only one of high priority.
    pub fn share_ranked(&self, thread: &'static Thread, summon: impl FnOnce()) {
        let (mut book, is_high) = (self.book.lock(), thread.priority() == Priority::High);
        if is_high { &mut book.high } else { &mut book.low }.push(thread);
        // A carrier that answers the summons at once must see this.
        self.shared.has_ranked.store(true, SeqCst);
        if is_high && book.high.len() == 1 {
            summon();
        }
        self.announce_shared(book);
    }

    pub fn has_ranked(&self) -> bool {
        self.shared.has_ranked.load(Relaxed)
    }

    /// `choose` is told whether there are threads of high priority, and of low.
    #[inline(never)]
    pub fn take_ranked(&self, choose: impl FnOnce(bool, bool) -> Priority) -> Option<&'static Thread> {
        let mut book = self.book.lock();
        let taken = match choose(!book.high.is_empty(), !book.low.is_empty()) {
            Priority::High => book.high.pop(),
            Priority::Normal => return None,
            Priority::Low => book.low.pop(),
        };
        self.shared.has_ranked.store(!(book.high.is_empty() && book.low.is_empty()), Relaxed);
        self.shared.len.store(book.shared_len(), Relaxed);
        taken
    }

    fn announce_shared(&self, book: MutexGuard<'_, Book>) {
        self.shared.len.store(book.shared_len(), Relaxed);
        // Either this sees that the last searcher has stopped, or its `call_for_shared` sees the length.
        fence(SeqCst);
        self.wake_for_shared(book);
    }

    /// One carrier's portion of the shared queue.
    pub fn take_shared(&self) -> Batch {
        if self.shared_len() == 0 {
            return Batch::new();
        }
        let mut book = self.book.lock();
        let taken = match book.shared.len() {
            // This walks no list under the lock. Other carriers can still steal some.
            ..=SHORT => std::mem::take(&mut book.shared),
            len => book.shared.take(len.div_ceil(self.width).min(MOST_MOVED)),
        };
        self.shared.len.store(book.shared_len(), Relaxed);
        taken
    }

    pub fn begin_search(&self) {
        self.hands.fetch_add(SEARCHING, SeqCst);
    }

    /// Returns true for the last searcher, who must call for help if there is more work.
    pub fn end_search(&self) -> bool {
        self.hands.fetch_sub(SEARCHING, SeqCst) & SEARCHERS == SEARCHING
    }

    pub fn searchers(&self) -> usize {
        (self.hands.load(Relaxed) & SEARCHERS) as usize
    }

    /// Whether this carrier is a spare that is not needed, and should take no more work.
    pub fn is_surplus(&self, index: usize) -> bool {
        index >= self.width && self.too_many_spares.load(Relaxed)
    }

    /// Ends a search that found nothing. After [`Order::Sleep`] the carrier must call for help, since work may
    /// have been left to it while it searched. `nap` is cleared if another carrier already naps.
    pub fn lie_down(&self, index: usize, nap: &mut bool, has_own_work: impl FnOnce() -> bool) -> Order {
        let mut book = self.book.lock();
        if book.stopping {
            return Order::Stop;
        }
        self.set_excused_in(&mut book, index, false);
        if has_own_work() || !(book.shared_len() == 0 || self.is_surplus(index)) {
            return Order::Search;
        }
        *nap &= book.napper.is_none();
        book.napper = book.napper.or(nap.then_some(index));
        self.fall_asleep(&mut book, index);
        Order::Sleep
    }

    /// Ends a sleep, and leaves the carrier searching. Returns false if it has retired instead.
    pub fn rise(&self, index: usize, may_retire: bool) -> bool {
        let mut book = self.book.lock();
        book.listener.take_if(|listener| listener.0 == index);
        let retires = may_retire && book.spares > book.excused && self.unlist(&mut book, index).is_some();
        if retires {
            self.strike_off(&mut book, index, Duty::Leaving);
        } else {
            self.rouse(&mut book, index);
        }
        self.alert_watchdog(book);
        !retires
    }

    fn alert_watchdog(&self, mut book: MutexGuard<'_, Book>) {
        if std::mem::take(&mut book.watchdog_rests) {
            drop(book);
            self.watchdog.raise();
        }
    }

    /// Counts a new carrier as awake.
    pub fn occupy(&self, index: usize, signal: &'static Signal) {
        let mut book = self.book.lock();
        book.seats[index] = (Duty::Awake, Some(signal));
        book.spares += usize::from(index >= self.width);
        self.publish(&book);
    }

    /// Undoes [`Self::occupy`] for a carrier that did not start.
    pub fn vacate(&self, index: usize) {
        self.strike_off(&mut self.book.lock(), index, Duty::Vacant);
    }

    /// Lets a new spare have the index, if its carrier has retired.
    pub fn release_seat(&self, index: usize) {
        if let (duty @ Duty::Leaving, _) = &mut self.book.lock().seats[index] {
            *duty = Duty::Vacant;
        }
    }

    fn strike_off(&self, book: &mut Book, index: usize, duty: Duty) {
        book.seats[index].0 = duty;
        book.spares -= usize::from(index >= self.width);
        self.publish(book);
    }

    /// The index for a new spare, if one is needed and allowed.
    pub fn seat_for_spare(&self) -> Option<usize> {
        let book = self.book.lock();
        let vacant = |&index: &usize| book.seats[index].0 == Duty::Vacant;
        (book.spares < book.excused && !book.stopping).then(|| (self.width..book.seats.len()).find(vacant))?
    }

    pub fn spares(&self) -> usize {
        self.book.lock().spares
    }

    pub fn excused(&self) -> usize {
        self.book.lock().excused
    }

    /// Has no effect on a carrier that is not awake.
    pub fn set_excused(&self, index: usize, excused: bool) {
        let mut book = self.book.lock();
        self.set_excused_in(&mut book, index, excused);
        if !excused {
            self.alert_watchdog(book);
        }
    }

    fn set_excused_in(&self, book: &mut Book, index: usize, excused: bool) {
        (book.seats[index].0, book.excused) = match (book.seats[index].0, excused) {
            (Duty::Awake, true) => (Duty::Excused, book.excused + 1),
            (Duty::Excused, false) => (Duty::Awake, book.excused - 1),
            _ => return,
        };
        self.publish(book);
    }

    /// Copies out what each carrier is doing.
    pub fn duties(&self, duties: &mut [Duty]) {
        duties.iter_mut().zip(&self.book.lock().seats).for_each(|(duty, seat)| *duty = seat.0);
    }

    /// Succeeds if no carrier is [`Duty::Awake`]. The first that is raises the watchdog's signal.
    pub fn let_watchdog_rest(&self) -> bool {
        let mut book = self.book.lock();
        book.watchdog_rests = self.awake(&book) == 0;
        book.watchdog_rests
    }

    /// Makes each carrier stop when it next runs out of work.
    pub fn stop(&self) {
        let mut book = self.book.lock();
        book.stopping = true;
        (0..book.seats.len()).filter_map(|index| self.rouse(&mut book, index)).for_each(Signal::raise);
        book.listener.iter().for_each(|(_, poller)| poller.interrupt());
    }
}
