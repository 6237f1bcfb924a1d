//! The tokio multi-thread peer (stackless).
use peers::{Round, TICK, cpu_nanos, footprint, per};
use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Notify, Semaphore, mpsc, oneshot};
use tokio::task::{JoinHandle, yield_now};

fn start_all<F>(n: u64, mut f: impl FnMut(u64) -> F) -> Vec<JoinHandle<u64>>
where
    F: Future<Output = u64> + Send + 'static,
{
    (0..n).map(|i| tokio::spawn(f(i))).collect()
}

async fn join_all(tasks: Vec<JoinHandle<u64>>) -> u64 {
    let mut sum = 0;
    for task in tasks {
        sum += task.await.unwrap();
    }
    sum
}

async fn spawn(n: u64) -> Round {
    let (start, mut total) = (Instant::now(), 0);
    for _ in 0..n / 1000 {
        total += join_all(start_all(1000, |_| async { 1 })).await;
    }
    assert_eq!(total, n);
    per(start, n)
}

fn children(first: u64, step: u64) -> Vec<JoinHandle<u64>> {
    start_all(10, |i| tree(first + i * step, step))
}

async fn tree(first: u64, size: u64) -> u64 {
    if size == 1 {
        return first;
    }
    join_all(children(first, size / 10)).await
}

async fn skynet(n: u64) -> Round {
    let start = Instant::now();
    assert_eq!(tree(0, n).await, n * (n - 1) / 2);
    per(start, n)
}

async fn yields(n: u64) -> Round {
    let start = Instant::now();
    let tasks = start_all(100, |_| async move {
        let mut done = 0;
        while done < n / 100 {
            yield_now().await;
            done += 1;
        }
        done
    });
    assert_eq!(join_all(tasks).await, n);
    per(start, n)
}

async fn pingpong(n: u64) -> Round {
    let (ping_tx, mut ping_rx) = mpsc::channel::<u64>(1);
    let (pong_tx, mut pong_rx) = mpsc::channel::<u64>(1);
    let start = Instant::now();
    let back = tokio::spawn(async move {
        for _ in 0..n {
            pong_tx.send(ping_rx.recv().await.unwrap() + 1).await.unwrap();
        }
        0
    });
    let forth = tokio::spawn(async move {
        let mut v = 0;
        for _ in 0..n {
            ping_tx.send(v).await.unwrap();
            v = pong_rx.recv().await.unwrap();
        }
        v
    });
    assert_eq!(join_all(vec![back, forth]).await, n);
    per(start, n)
}

async fn mpmc(n: u64) -> Round {
    let (tx, rx) = async_channel::bounded::<u64>(128);
    let (start, each) = (Instant::now(), n / 8);
    let tasks = start_all(16, |id| {
        let (tx, rx) = (tx.clone(), rx.clone());
        async move {
            let mut got = 0;
            for i in 0..each {
                if id < 8 {
                    tx.send(id * each + i).await.unwrap();
                } else {
                    got += rx.recv().await.unwrap();
                }
            }
            got
        }
    });
    assert_eq!(join_all(tasks).await, n * (n - 1) / 2);
    per(start, n)
}

async fn mutex(n: u64) -> Round {
    let count = Arc::new(Mutex::new(0));
    let start = Instant::now();
    let tasks = start_all(100, |_| {
        let count = count.clone();
        async move {
            for i in 0..n / 100 {
                let mut guard = count.lock().await;
                *guard += 1;
                if i % 64 == 63 {
                    yield_now().await;
                }
            }
            0
        }
    });
    join_all(tasks).await;
    assert_eq!(*count.lock().await, n);
    per(start, n)
}

async fn sleep(n: u64) -> Round {
    let before = cpu_nanos();
    let tasks = start_all(n, |_| async {
        let mut done = 0;
        while done < 10 {
            tokio::time::sleep(Duration::from_millis(10)).await;
            done += 1;
        }
        done
    });
    assert_eq!(join_all(tasks).await, n * 10);
    [(cpu_nanos() - before) / (n * 10) as f64, 0.0]
}

async fn park(n: u64) -> Round {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    static ALL_STARTED: Notify = Notify::const_new();
    static LATCH: Semaphore = Semaphore::const_new(0); // opened by closing it
    let (before, start) = (footprint(), Instant::now());
    let tasks = start_all(n, |_| async move {
        if STARTED.fetch_add(1, Relaxed) + 1 == n {
            ALL_STARTED.notify_one();
        }
        LATCH.acquire().await.is_err() as u64
    });
    ALL_STARTED.notified().await;
    let grown = footprint() - before;
    LATCH.close();
    assert_eq!(join_all(tasks).await, n);
    [per(start, n)[0], grown / n as f64]
}

async fn echo(n: u64) -> Round {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut conns = Vec::new(); // even: client, odd: server
    for _ in 0..100 {
        conns.push(TcpStream::connect(listener.local_addr().unwrap()).await.unwrap());
        conns.push(listener.accept().await.unwrap().0);
    }
    conns.iter().for_each(|c| c.set_nodelay(true).unwrap());
    // A buffer larger than the message lets tokio skip the read that would return EAGAIN.
    async fn receive(c: &mut TcpStream, buf: &mut [u8; 128]) {
        let mut have = 0;
        while have < 64 {
            let got = c.read(&mut buf[have..]).await.unwrap();
            assert!(got > 0);
            have += got;
        }
    }
    let (start, mut conns) = (Instant::now(), conns.into_iter());
    let tasks = start_all(200, |id| {
        let mut c = conns.next().unwrap();
        async move {
            let (mut buf, mut good) = ([0; 128], 0);
            for i in 1..=n / 100 {
                if id % 2 == 0 {
                    buf[..8].copy_from_slice(&i.to_le_bytes());
                    c.write_all(&buf[..64]).await.unwrap();
                    buf[..8].fill(0);
                    receive(&mut c, &mut buf).await;
                    good += (buf[..8] == i.to_le_bytes()) as u64;
                } else {
                    receive(&mut c, &mut buf).await;
                    c.write_all(&buf[..64]).await.unwrap();
                }
            }
            good
        }
    });
    assert_eq!(join_all(tasks).await, n);
    per(start, n)
}

async fn pinned(n: u64) -> Round {
    let stop = Arc::new(AtomicBool::new(false));
    let (stopped, (ticking_tx, ticking)) = (stop.clone(), oneshot::channel());
    let ticker = tokio::spawn(async move {
        let mut worst = Duration::ZERO;
        ticking_tx.send(()).unwrap();
        while !stopped.load(Relaxed) {
            let t = Instant::now();
            tokio::time::sleep(TICK).await;
            worst = worst.max(t.elapsed().saturating_sub(TICK));
        }
        worst
    });
    ticking.await.unwrap();
    let start = Instant::now();
    let tasks = start_all(n, |_| async {
        std::thread::sleep(Duration::from_millis(100));
        1
    });
    assert_eq!(join_all(tasks).await, n);
    let wall = start.elapsed();
    stop.store(true, Relaxed);
    [wall, ticker.await.unwrap()].map(|d| d.as_secs_f64() * 1e3)
}

async fn wake(n: u64) -> Round {
    let (mut wakers, mut woken) = (Vec::new(), Vec::new());
    for _ in 0..20 {
        let (tx, mut rx) = mpsc::channel(1);
        wakers.push(tokio::spawn(async move {
            let mut noise = 1u64;
            for _ in 0..n / 20 {
                tx.send(Instant::now()).await.unwrap();
                for _ in 0..2000 {
                    noise ^= noise << 13;
                    noise ^= noise >> 7;
                    noise ^= noise << 17;
                }
                yield_now().await;
            }
            u64::from(noise != 0)
        }));
        woken.push(tokio::spawn(async move {
            let mut delays = Vec::with_capacity(n as usize / 20);
            while let Some(sent) = rx.recv().await {
                delays.push(sent.elapsed());
            }
            delays
        }));
    }
    assert_eq!(join_all(wakers).await, 20);
    let mut delays = Vec::new();
    for task in woken {
        delays.extend(task.await.unwrap());
    }
    delays.sort();
    [100, 1000].map(|share| delays[(n - n / share) as usize].as_secs_f64() * 1e6)
}

fn main() {
    let (name, n, workers, rounds) = peers::args();
    let rt =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build().unwrap();
    peers::report(&name, rounds, || {
        // The root is spawned: the future given to block_on does not run on a worker.
        let root = match name.as_str() {
            "spawn" => rt.spawn(spawn(n)),
            "skynet" => rt.spawn(skynet(n)),
            "yield" => rt.spawn(yields(n)),
            "pingpong" => rt.spawn(pingpong(n)),
            "mpmc" => rt.spawn(mpmc(n)),
            "mutex" => rt.spawn(mutex(n)),
            "sleep" => rt.spawn(sleep(n)),
            "park" => rt.spawn(park(n)),
            "echo" => rt.spawn(echo(n)),
            "pinned" => rt.spawn(pinned(n)),
            "wake" => rt.spawn(wake(n)),
            _ => peers::usage(),
        };
        rt.block_on(root).unwrap()
    });
}
