//! What first delays, jitter and the policies for missed runs do to a running task.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, UNIX_EPOCH};

use punctual::prelude::*;
use punctual::{ManualClock, Schedule, ScheduledThreadPoolExecutor, current};

use crate::schedule;

/// A task on a manual clock that starts at the Unix epoch.
struct Watched {
    clock: ManualClock,
    starts: Receiver<Duration>,
    _scheduler: ScheduledThreadPoolExecutor,
}

impl Watched {
    fn new(schedule: Schedule) -> Self {
        let clock = ManualClock::starting_at(UNIX_EPOCH);
        let builder = ScheduledThreadPoolExecutor::builder().core_threads(1).clock(clock.clone());
        let scheduler = builder.build().unwrap();
        let (started, starts) = mpsc::channel();
        let task =
            move || started.send(current::now().duration_since(UNIX_EPOCH).unwrap()).unwrap();
        scheduler.schedule_recurring(schedule, task).unwrap();
        Self { clock, starts, _scheduler: scheduler }
    }

    /// The second in which each run starts while the clock advances.
    fn advance(&self, seconds: u64) -> Vec<u64> {
        self.clock.advance(Duration::from_secs(seconds));
        self.starts.try_iter().map(|start| start.as_secs()).collect()
    }

    /// How many runs follow a stall.
    fn stall(&self, seconds: u64) -> usize {
        self.clock.jump(Duration::from_secs(seconds));
        self.starts.try_iter().count()
    }
}

const EVERY_TEN_SECONDS: &[&str] = &[
    "every 10s",
    #[cfg(feature = "cron")]
    "*/10 * * * * *",
];

#[test]
fn after_a_stall_the_policy_decides_and_the_original_times_resume() {
    for timing in EVERY_TEN_SECONDS {
        for (policy, runs) in [("catch-up", 4), ("run-once", 1), ("skip", 0)] {
            let task = Watched::new(schedule(&format!("{timing}; missed {policy}")));
            assert_eq!(task.stall(45), runs, "{timing}, {policy}");
            assert_eq!(task.advance(15), [50, 60], "{timing}, {policy}");
        }
    }
}

#[test]
fn a_run_is_skipped_only_once_its_successor_is_due() {
    for timing in EVERY_TEN_SECONDS {
        let skipping = schedule(&format!("{timing}; missed skip"));
        assert_eq!(Watched::new(skipping.clone()).stall(19), 1, "{timing}");
        let task = Watched::new(skipping);
        assert_eq!(task.stall(20), 0, "{timing}");
        assert_eq!(task.advance(10), [30], "{timing}");
    }
}

#[test]
fn a_hundred_million_missed_runs_are_not_walked_through() {
    for timing in EVERY_TEN_SECONDS {
        let task = Watched::new(schedule(timing));
        assert_eq!(task.stall(1_000_000_003), 1, "{timing}");
        assert_eq!(task.advance(10), [1_000_000_010], "{timing}");
    }
}

#[test]
fn a_fixed_delay_never_misses() {
    let task = Watched::new(schedule("10s after each run; missed skip"));
    assert_eq!(task.stall(45), 1);
    assert_eq!(task.advance(20), [55, 65]);
}

#[test]
fn a_first_delay_moves_a_rate_but_only_adds_a_run_to_cron() {
    assert_eq!(Watched::new(schedule("every 10s; first after 3s")).advance(25), [3, 13, 23]);
    #[cfg(feature = "cron")]
    assert_eq!(Watched::new(schedule("*/10 * * * * *; first after 3s")).advance(25), [3, 10, 20]);
}

#[test]
fn jitter_keeps_each_run_short_of_the_next_and_never_counts_as_lateness() {
    for timing in EVERY_TEN_SECONDS {
        for (jitter, latest) in [("3s", 3), ("1h", 9)] {
            let task = Watched::new(schedule(&format!("{timing}; jitter {jitter}; missed skip")));
            let starts = &task.advance(1010)[..100];
            assert!(starts.iter().map(|start| start / 10).eq(1..=100), "{timing}: {starts:?}");
            assert!(starts.iter().all(|start| start % 10 <= latest), "{timing}: {starts:?}");
            assert!(
                starts.iter().any(|start| start % 10 != starts[0] % 10),
                "{timing}: {starts:?}"
            );
        }
    }
}

#[test]
fn the_longest_durations_overflow_nothing() {
    let timings = [
        Schedule::fixed_rate(Duration::MAX),
        Schedule::fixed_delay(Duration::MAX),
        #[cfg(feature = "cron")]
        schedule("@yearly"),
    ];
    for timing in timings {
        let never = timing.clone().first_after(Duration::MAX).jitter(Duration::MAX);
        assert!(Watched::new(never).advance(1000).is_empty());
        assert_eq!(Watched::new(timing.first_after(Duration::ZERO)).advance(1000), [0]);
    }
}

#[test]
fn a_run_that_is_later_than_its_limit_is_skipped_under_every_policy() {
    for timing in EVERY_TEN_SECONDS {
        for policy in ["catch-up", "run-once", "skip"] {
            let limited = schedule(&format!("{timing}; missed {policy}; start within 3s"));
            assert_eq!(Watched::new(limited.clone()).stall(13), 1, "{limited}");
            let task = Watched::new(limited.clone());
            assert_eq!((task.stall(14), task.advance(6)), (0, vec![20]), "{limited}");
        }
    }
    let task = Watched::new(schedule("10s after each run; start within 3s"));
    assert_eq!((task.stall(14), task.advance(10)), (0, vec![24]));
}

#[test]
fn a_limit_on_lateness_keeps_the_missed_runs_that_are_within_it() {
    for timing in EVERY_TEN_SECONDS {
        for (policy, runs) in [("catch-up", 3), ("run-once", 1), ("skip", 0)] {
            let task =
                Watched::new(schedule(&format!("{timing}; missed {policy}; start within 25s")));
            assert_eq!(task.stall(1_000_000_005), runs, "{timing}, {policy}");
            assert_eq!(task.advance(5), [1_000_000_010]);
        }
    }
}

#[test]
fn jitter_does_not_count_against_the_limit_on_lateness() {
    let task = Watched::new(schedule("every 10s; jitter 9s; start within 1ms"));
    assert!(task.advance(1010).len() >= 100);
}

#[test]
#[cfg(feature = "cron")]
fn a_stall_makes_up_for_no_run_that_the_dates_rule_out() {
    const DAY: u64 = 86_400;
    for timing in ["every 1d", "@daily"] {
        for (policy, runs) in [("catch-up", 3), ("run-once", 1), ("skip", 0)] {
            let text = format!("{timing}; missed {policy}; except 01-03..01-04; until 1970-01-06");
            let task = Watched::new(schedule(&text));
            assert_eq!((task.stall(30 * DAY), task.advance(5 * DAY)), (runs, vec![]), "{text}");
        }
    }
}

#[test]
#[cfg(feature = "cron")]
fn jitter_gains_no_room_from_an_excluded_day_or_the_end() {
    let task = Watched::new(schedule("@daily; jitter 300d; except 01-03..06-30; until 1970-07-01"));
    let days = task.advance(900 * 86_400).into_iter().map(|second| second / 86_400);
    assert_eq!(days.collect::<Vec<_>>(), [1, 181]);
}
