//! A clock that moves only when a test says so.

use std::sync::Arc;
use std::task::Poll;
use std::task::Waker;
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, future, mem};

use crate::sync::{BusyCount, Mutex, Signal, WakerTable, WatcherId, Watchers};
use crate::task::TaskContext;
use crate::time::{ClockReading, Deadline, moment_of, nanos_of, system_time_of};

/// How long a sudden step waits for the work that was already due. Without the wait, that work
/// would race the step; without the limit, time could not move under a task that is blocked.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(1);

/// A clock for tests: a month of scheduling takes milliseconds, and nothing sleeps.
///
/// Give a clone to [`Builder::clock`](crate::Builder::clock). Timers,
/// [`current::sleep`](crate::current::sleep), [`current::now`](crate::current::now) and the retries
/// and timeouts of jobs then follow it, while tasks still run on the real workers. `keep_alive`,
/// `wait_timeout`, `await_termination` and `shutdown_timeout` stay on real time.
///
/// Every method that moves the clock returns once the executors have *settled*: each due task has
/// finished, is blocked in `current::sleep` or a `join`, or is queued with every worker so blocked.
/// Any other blocking, and async runs, are waited for.
///
/// ```
/// use punctual::{ManualClock, ScheduledThreadPoolExecutor, prelude::*};
/// use std::time::{Duration, UNIX_EPOCH};
///
/// const HOUR: Duration = Duration::from_secs(3600);
/// let clock = ManualClock::starting_at(UNIX_EPOCH);
/// let scheduler = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
/// scheduler.schedule_at_fixed_rate(HOUR, HOUR, || {})?;
///
/// clock.advance(30 * 24 * HOUR);
/// assert_eq!(scheduler.stats().completed, 720);
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone)]
pub struct ManualClock(Arc<ManualClockState>);

struct ManualClockState {
    time: Mutex<ManualTime>,
    busy_count: Arc<BusyCount>,
    /// Held through an `advance`, so that a second cannot pass a deadline unsettled.
    advancing: Mutex<()>,
}

struct ManualTime {
    now: ClockReading,
    /// By their deadlines, in nanoseconds.
    alarms: WakerTable,
}

impl ManualClock {
    /// A clock that stands still at `wall_time`.
    pub fn starting_at(wall_time: impl Into<SystemTime>) -> Self {
        let now = ClockReading { monotonic: Deadline::ORIGIN, wall: moment_of(wall_time.into()) };
        let time = Mutex::new(ManualTime { now, alarms: WakerTable::new() });
        Self(Arc::new(ManualClockState {
            time,
            busy_count: Arc::default(),
            advancing: Mutex::new(()),
        }))
    }

    /// The wall time that the clock shows.
    pub fn now(&self) -> SystemTime {
        system_time_of(self.read().wall)
    }

    /// Moves time on by `duration`, and settles at each deadline on the way, so that a task that
    /// finds a free worker sees its due time.
    ///
    /// # Panics
    ///
    /// Inside a task, which would wait for itself.
    pub fn advance(&self, duration: Duration) {
        refuse_inside_a_task();
        let _guard = self.0.advancing.lock();
        let mut left = duration;
        self.0.busy_count.settle(None);
        while !left.is_zero() {
            let mut time = self.0.time.lock();
            if !self.0.busy_count.is_settled() {
                // Something woke a worker, whose alarm may be missing until it sleeps again.
                drop(time);
                self.0.busy_count.settle(None);
                continue;
            }
            let next_alarm = time.alarms.keys().next().map(|&(at, _)| Deadline::from_nanos(at));
            let reachable = next_alarm.filter(|&at| at <= Deadline::LAST);
            let step = reachable.map_or(left, |at| time.now.monotonic.until(at).min(left));
            left -= step;
            let due = time.move_by(step);
            drop(time);
            self.wake_and_settle(due);
        }
    }

    /// [`advance`](Self::advance) for async tests. The waiting is done on a thread of its own, so
    /// that async jobs on the caller's runtime go on running. Nothing moves until it is polled.
    ///
    /// # Panics
    ///
    /// Inside a task, or if no thread can be started.
    pub fn advance_async(
        &self,
        duration: Duration,
    ) -> impl Future<Output = ()> + Send + 'static + use<> {
        let clock = self.clone();
        async move {
            refuse_inside_a_task();
            let progress = Arc::new((Mutex::new(false), Watchers::new()));
            let reported = Arc::clone(&progress);
            std::thread::spawn(move || {
                clock.advance(duration);
                let (is_done, watchers) = &*reported;
                *is_done.lock() = true;
                watchers.wake(());
            });
            let (is_done, watchers) = &*progress;
            future::poll_fn(|context| {
                watchers.watch((), WatcherId::OWNER, context.waker().clone());
                if *is_done.lock() { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
        }
    }

    /// Moves time on by `duration` in one step, as a stalled process sees it, and settles.
    ///
    /// Work that was already due runs first, unless it blocks for more than a second.
    ///
    /// # Panics
    ///
    /// Inside a task, which would wait for itself.
    pub fn jump(&self, duration: Duration) {
        self.prepare_for_a_step();
        let due = self.0.time.lock().move_by(duration);
        self.wake_and_settle(due);
    }

    /// Steps the wall clock alone, in either direction, and settles. Delays and periods do not
    /// notice; `schedule_at` and cron do.
    ///
    /// Work that was already due runs first, unless it blocks for more than a second.
    ///
    /// # Panics
    ///
    /// Inside a task, which would wait for itself.
    pub fn set_wall_time(&self, wall_time: impl Into<SystemTime>) {
        let wall = moment_of(wall_time.into());
        self.prepare_for_a_step();
        self.0.time.lock().now.wall = wall;
        // Any alarm may have been worked out from the old wall time. The second round catches
        // those that were being set during the step.
        for _ in 0..2 {
            let all = mem::take(&mut self.0.time.lock().alarms);
            self.wake_and_settle(all.into_values().collect());
        }
    }

    pub(super) fn read(&self) -> ClockReading {
        self.0.time.lock().now
    }

    pub(super) fn monotonic(&self) -> Deadline {
        self.read().monotonic
    }

    pub(super) fn busy_count(&self) -> Arc<BusyCount> {
        Arc::clone(&self.0.busy_count)
    }

    pub(super) fn wait(&self, signal: &Arc<Signal>, until: Deadline, limit: Option<Instant>) {
        let alarm = (until.as_nanos(), WatcherId::new());
        let mut time = self.0.time.lock();
        if time.now.monotonic < until {
            time.alarms.insert(alarm, Arc::clone(signal).into());
            drop(time);
            signal.wait(limit);
            self.0.time.lock().alarms.remove(&alarm);
        }
    }

    fn prepare_for_a_step(&self) {
        refuse_inside_a_task();
        self.0.busy_count.settle(Some(Instant::now() + SETTLE_TIMEOUT));
    }

    fn wake_and_settle(&self, alarms: Vec<Waker>) {
        for alarm in alarms {
            alarm.wake();
        }
        self.0.busy_count.settle(None);
    }
}

impl ManualTime {
    /// Moves both clocks on, and takes the alarms that are then due.
    fn move_by(&mut self, by: Duration) -> Vec<Waker> {
        self.now.monotonic = self.now.monotonic.after(by).min(Deadline::LAST);
        self.now.wall = self.now.wall.saturating_add(nanos_of(by));
        let mut due = Vec::new();
        while let Some(alarm) = self.alarms.first_entry() {
            if alarm.key().0 > self.now.monotonic.as_nanos() {
                break;
            }
            due.push(alarm.remove());
        }
        due
    }
}

fn refuse_inside_a_task() {
    assert!(
        TaskContext::current().is_none(),
        "a task cannot move a ManualClock, which would wait for that task; use current::sleep"
    );
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManualClock").field("now", &self.now()).finish_non_exhaustive()
    }
}
