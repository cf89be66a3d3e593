//! The measurements that every Rust job queue in the `stored` benchmark shares, punctual included.
//! `graphile-worker/peer.js` makes the same ones in JavaScript.
//!
//! A peer is a program, `PEER COMMAND URL NUMBER`, that prints each figure as `NAME VALUE`.

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

pub type Fallible<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

pub trait Queue: Sized {
    /// Connects, and creates any tables that are missing.
    fn connect(url: &str) -> Fallible<Self>;
    /// Adds this many empty jobs, all due.
    fn fill(&mut self, jobs: u64) -> Fallible;
    /// Adds one job, due now, whose body passes `sent_at` to [`ran`].
    fn send(&mut self, sent_at: Option<u64>) -> Fallible;
    /// Starts running jobs in the background. Each body calls [`ran`].
    fn start(&mut self) -> Fallible;
    /// Whether the database has the outcomes of all these jobs.
    fn has_recorded(&mut self, jobs: u64) -> Fallible<bool>;
}

/// The start of a body that is timed. Both times are from [`now_micros`].
struct Start {
    sent_at: u64,
    started_at: u64,
}

static RUNS: AtomicU64 = AtomicU64::new(0);
static STARTS: Mutex<Vec<Start>> = Mutex::new(Vec::new());
/// The number of runs that a thread waits for.
static AWAITED: OnceLock<(u64, thread::Thread)> = OnceLock::new();

/// The whole body of a job.
pub fn ran(sent_at: Option<u64>) {
    if let Some(sent_at) = sent_at {
        let started_at = now_micros();
        STARTS.lock().unwrap().push(Start { sent_at, started_at });
    }
    let runs = RUNS.fetch_add(1, Ordering::Relaxed) + 1;
    if let Some((_, waiter)) = AWAITED.get().filter(|(awaited, _)| *awaited == runs) {
        waiter.unpark();
    }
}

pub fn runs() -> u64 {
    RUNS.load(Ordering::Relaxed)
}

/// How long each body of the sleeping drain waits, and how many may be in progress.
pub const SLEEP: Duration = Duration::from_millis(20);
pub const SLEEPING_AT_ONCE: usize = 500;

pub const FAILS_ONE_IN: u64 = 100;

/// Fails one first attempt in [`FAILS_ONE_IN`]. Each body of the failing drain begins with this.
pub fn fail_now_and_then(is_first_attempt: bool) -> Fallible {
    static FIRST_ATTEMPTS: AtomicU64 = AtomicU64::new(0);

    if is_first_attempt
        && FIRST_ATTEMPTS.fetch_add(1, Ordering::Relaxed).is_multiple_of(FAILS_ONE_IN)
    {
        return Err("try again".into());
    }
    Ok(())
}

/// A peer's command, URL and number.
pub fn arguments() -> Fallible<(String, String, u64)> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let Ok([command, url, number]) = <[String; 3]>::try_from(arguments) else {
        return Err("expected COMMAND URL NUMBER".into());
    };
    Ok((command, url, number.parse()?))
}

pub fn main<Q: Queue>() -> Fallible {
    let (command, url, number) = arguments()?;
    let mut queue = Q::connect(&url)?;
    run(&mut queue, &command, number)?;
    // Dropping a queue that is running would wait for it, or need its runtime.
    std::process::exit(0)
}

pub fn run(queue: &mut impl Queue, command: &str, number: u64) -> Fallible {
    match command {
        "fill" => queue.fill(number)?,
        "drain" => println!("rate {}", drain(queue, number)?),
        "enqueue" => println!("rate {}", enqueue(queue, Duration::from_millis(number))?),
        "listen" => println!("median {}", median_delay(&listen(queue, number)?)),
        "list-starts" => {
            for Start { sent_at, started_at } in listen(queue, number)? {
                println!("{sent_at} {started_at}");
            }
        }
        "send" => send(queue, number)?,
        _ => return Err(format!("unknown command `{command}`").into()),
    }
    Ok(())
}

/// Jobs a second, from starting the worker until the database has every outcome.
pub fn drain(queue: &mut impl Queue, jobs: u64) -> Fallible<f64> {
    let start = Instant::now();
    queue.start()?;
    let end = wait_until_recorded(jobs, || queue.has_recorded(jobs))?;
    Ok(jobs as f64 / (end - start).as_secs_f64())
}

/// The time is taken before the check that succeeds, so that a slow query costs a peer little.
pub fn wait_until_recorded(
    jobs: u64,
    mut has_recorded: impl FnMut() -> Fallible<bool>,
) -> Fallible<Instant> {
    wait_for_runs(jobs);
    loop {
        let time = Instant::now();
        if has_recorded()? {
            return match runs() {
                runs if runs == jobs => Ok(time),
                runs => Err(format!("{jobs} jobs made {runs} runs").into()),
            };
        }
        thread::sleep(Duration::from_millis(2));
    }
}

/// Once in a process.
pub fn wait_for_runs(jobs: u64) {
    AWAITED.set((jobs, thread::current())).expect("only one wait");
    while runs() < jobs {
        // The timeout covers a last run that came while `AWAITED` was being set.
        thread::park_timeout(Duration::from_millis(100));
    }
}

fn enqueue(queue: &mut impl Queue, duration: Duration) -> Fallible<f64> {
    queue.send(None)?;
    let (start, mut jobs) = (Instant::now(), 0.0);
    while start.elapsed() < duration {
        queue.send(None)?;
        jobs += 1.0;
    }
    Ok(jobs / start.elapsed().as_secs_f64())
}

/// Untimed jobs that open connections and prepare statements on both sides.
pub const WARM_UP: u64 = 10;

fn listen(queue: &mut impl Queue, jobs: u64) -> Fallible<Vec<Start>> {
    queue.start()?;
    println!("ready");
    wait_for_runs(WARM_UP + jobs);
    Ok(std::mem::take(&mut STARTS.lock().unwrap()))
}

/// In milliseconds.
fn median_delay(starts: &[Start]) -> f64 {
    let mut delays: Vec<_> =
        starts.iter().map(|start| start.started_at.saturating_sub(start.sent_at)).collect();
    delays.sort_unstable();
    delays[delays.len() / 2] as f64 / 1e3
}

fn send(queue: &mut impl Queue, jobs: u64) -> Fallible {
    for n in 0..WARM_UP + jobs {
        thread::sleep(uneven_pause(n));
        queue.send((n >= WARM_UP).then(now_micros))?;
    }
    // Time for a notification that is sent in the background.
    thread::sleep(Duration::from_millis(50));
    Ok(())
}

/// An application's own table, and the row that it commits together with a job.
pub const CREATE_ORDERS: &str = "CREATE TABLE orders (id bigserial PRIMARY KEY)";
pub const INSERT_ORDER: &str = "INSERT INTO orders DEFAULT VALUES";

/// Commits jobs at the pace of `send`, and returns the time just before each timed commit. A job is
/// named by its `sent_at`, as `list-starts` names it.
///
/// In one transaction, `place_order` runs [`INSERT_ORDER`] and adds a job as [`Queue::send`] does.
/// It returns the time just before its commit.
pub fn commit(
    jobs: u64,
    mut place_order: impl FnMut(Option<u64>) -> Fallible<u64>,
) -> Fallible<Vec<(String, f64)>> {
    let mut commits = Vec::new();
    for n in 0..WARM_UP + jobs {
        thread::sleep(uneven_pause(n));
        let sent_at = (n >= WARM_UP).then(now_micros);
        let committing_at = place_order(sent_at)?;
        if let Some(sent_at) = sent_at {
            commits.push((sent_at.to_string(), committing_at as f64));
        }
    }
    Ok(commits)
}

/// From 10 to 50 ms, so as to keep step with nobody's poll.
pub fn uneven_pause(n: u64) -> Duration {
    Duration::from_millis(10 + n * 17 % 41)
}

pub fn now_micros() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64
}
