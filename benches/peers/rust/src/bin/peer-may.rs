//! The may peer (stackful, default 32 KiB guarded stacks).
use may::coroutine::{self, Builder, JoinHandle, yield_now};
use may::net::{TcpListener, TcpStream};
use may::sync::{Mutex, Semphore, SyncFlag, mpmc, spsc};
use peers::{Round, TICK, cpu_nanos, footprint, per};
use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Tasks that `park` has spawned, for the message when may runs out of mappings.
static SPAWNED: AtomicU64 = AtomicU64::new(0);

/// An `eager` child runs at once on the spawning thread, until it first blocks.
fn start<T: Send + 'static>(eager: bool, f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    // SAFETY: no task here keeps thread-local state across a switch, or needs a deep stack.
    unsafe { if eager { Builder::new().spawn_local(f) } else { Builder::new().spawn(f) } }.unwrap()
}

fn start_all<F>(n: u64, mut f: impl FnMut(u64) -> F) -> Vec<JoinHandle<u64>>
where
    F: FnOnce() -> u64 + Send + 'static,
{
    (0..n).map(|i| start(false, f(i))).collect()
}

fn join_all(tasks: impl IntoIterator<Item = JoinHandle<u64>>) -> u64 {
    tasks.into_iter().map(|t| t.join().unwrap()).sum()
}

fn spawn(n: u64, eager: bool) -> Round {
    let t = Instant::now();
    let batch = |_| join_all((0..1000).map(|_| start(eager, || 1)).collect::<Vec<_>>());
    assert_eq!((0..n / 1000).map(batch).sum::<u64>(), n);
    per(t, n)
}

/// Children with at most `eager_size` leaves are eager.
fn tree(first: u64, size: u64, eager_size: u64) -> u64 {
    if size == 1 {
        return first;
    }
    let step = size / 10;
    join_all(std::array::from_fn::<_, 10, _>(|i| {
        start(step <= eager_size, move || tree(first + i as u64 * step, step, eager_size))
    }))
}

fn skynet(n: u64, eager: bool) -> Round {
    let t = Instant::now();
    // The root's own children are always queued, or a second worker would never get any work.
    assert_eq!(tree(0, n, if eager { n / 100 } else { 0 }), n * (n - 1) / 2);
    per(t, n)
}

fn yields(n: u64) -> Round {
    let t = Instant::now();
    let tasks = start_all(100, |_| move || (0..n / 100).fold(0, |done, _| (yield_now(), done + 1).1));
    assert_eq!(join_all(tasks), n);
    per(t, n)
}

/// may has only unbounded channels; these never hold more than one value.
fn pingpong(n: u64) -> Round {
    let (ping_tx, ping_rx) = spsc::channel::<u64>();
    let (pong_tx, pong_rx) = spsc::channel::<u64>();
    let t = Instant::now();
    let back = start(false, move || {
        for _ in 0..n {
            pong_tx.send(ping_rx.recv().unwrap() + 1).unwrap();
        }
        0
    });
    let forth = start(false, move || {
        (0..n).fold(0, |v, _| {
            ping_tx.send(v).unwrap();
            pong_rx.recv().unwrap()
        })
    });
    assert_eq!(join_all([back, forth]), n);
    per(t, n)
}

/// A semaphore supplies the bound that may's channel lacks.
fn many_to_many(n: u64) -> Round {
    let (tx, rx) = mpmc::channel::<u64>();
    let room = Arc::new(Semphore::new(128));
    let (t, each) = (Instant::now(), n / 8);
    let tasks = start_all(16, |id| {
        let (tx, rx, room) = (tx.clone(), rx.clone(), room.clone());
        move || {
            let mut got = 0;
            for i in 0..each {
                if id < 8 {
                    room.wait();
                    tx.send(id * each + i).unwrap();
                } else {
                    got += rx.recv().unwrap();
                    room.post();
                }
            }
            got
        }
    });
    assert_eq!(join_all(tasks), n * (n - 1) / 2);
    per(t, n)
}

fn mutex(n: u64) -> Round {
    let count = Arc::new(Mutex::new(0));
    let t = Instant::now();
    join_all(start_all(100, |_| {
        let count = count.clone();
        move || {
            for i in 0..n / 100 {
                let mut guard = count.lock().unwrap();
                *guard += 1;
                if i % 64 == 63 {
                    yield_now();
                }
            }
            0
        }
    }));
    assert_eq!(*count.lock().unwrap(), n);
    per(t, n)
}

fn sleep(n: u64) -> Round {
    let before = cpu_nanos();
    let nap = || coroutine::sleep(Duration::from_millis(10));
    let tasks = start_all(n, |_| move || (0..10).fold(0, |done, _| (nap(), done + 1).1));
    assert_eq!(join_all(tasks), n * 10);
    [(cpu_nanos() - before) / (n * 10) as f64, 0.0]
}

fn park(n: u64) -> Round {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    let (all_started, latch) = &*Box::leak(Box::new((SyncFlag::new(), SyncFlag::new())));
    let (before, t) = (footprint(), Instant::now());
    let tasks = start_all(n, |i| {
        SPAWNED.store(i, Relaxed);
        move || {
            if STARTED.fetch_add(1, Relaxed) + 1 == n {
                all_started.fire();
            }
            latch.wait();
            1
        }
    });
    all_started.wait();
    let grown = footprint() - before;
    latch.fire();
    assert_eq!(join_all(tasks), n);
    [per(t, n)[0], grown / n as f64]
}

fn echo(n: u64) -> Round {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut conns = Vec::new();
    for _ in 0..100 {
        conns.push(TcpStream::connect(listener.local_addr().unwrap()).unwrap());
        conns.push(listener.accept().unwrap().0);
    }
    conns.iter().for_each(|c| c.set_nodelay(true).unwrap());
    let (t, mut conns) = (Instant::now(), conns.into_iter());
    let tasks = start_all(200, |id| {
        let mut c = conns.next().unwrap(); // even: client, odd: server
        move || {
            let (mut buf, mut good) = ([0; 64], 0);
            for i in 1..=n / 100 {
                if id % 2 == 0 {
                    buf[..8].copy_from_slice(&i.to_le_bytes());
                    c.write_all(&buf).unwrap();
                    buf[..8].fill(0);
                    c.read_exact(&mut buf).unwrap();
                    good += (buf[..8] == i.to_le_bytes()) as u64;
                } else {
                    c.read_exact(&mut buf).unwrap();
                    c.write_all(&buf).unwrap();
                }
            }
            good
        }
    });
    assert_eq!(join_all(tasks), n);
    per(t, n)
}

fn pinned(n: u64) -> Round {
    let shared = Arc::new((SyncFlag::new(), AtomicBool::new(false)));
    let theirs = shared.clone();
    let ticker = start(false, move || {
        let (ticking, stop) = &*theirs;
        let mut worst = Duration::ZERO;
        ticking.fire();
        while !stop.load(Relaxed) {
            let t = Instant::now();
            coroutine::sleep(TICK);
            worst = worst.max(t.elapsed().saturating_sub(TICK));
        }
        worst
    });
    let (ticking, stop) = &*shared;
    ticking.wait();
    let t = Instant::now();
    let block = || {
        std::thread::sleep(Duration::from_millis(100));
        1
    };
    assert_eq!(join_all(start_all(n, |_| block)), n);
    let wall = t.elapsed();
    stop.store(true, Relaxed);
    [wall, ticker.join().unwrap()].map(|d| d.as_secs_f64() * 1e3)
}

fn main() {
    let (name, n, workers, rounds) = peers::args();
    // The stack pool (default 1000) has to hold a whole batch, or every sleeper, to avoid mmap churn.
    let pool = if name == "sleep" { n.min(30_000) as usize + 100 } else { 1100 };
    may::config().set_workers(workers).set_pool_capacity(pool);
    std::panic::set_hook(Box::new(|info| match SPAWNED.load(Relaxed) {
        0 => eprintln!("{info}"),
        count => eprintln!("after {count} tasks: {info}"),
    }));
    let round: fn(u64) -> Round = match name.as_str() {
        "spawn" => |n| spawn(n, false),
        "spawn-eager" => |n| spawn(n, true),
        "skynet" => |n| skynet(n, false),
        "skynet-eager" => |n| skynet(n, true),
        "yield" => yields,
        "pingpong" => pingpong,
        "mpmc" => many_to_many,
        "mutex" => mutex,
        "sleep" => sleep,
        "park" => park,
        "echo" => echo,
        "pinned" => pinned,
        _ => peers::usage(),
    };
    peers::report(&name, rounds, || start(false, move || round(n)).join().unwrap());
}
