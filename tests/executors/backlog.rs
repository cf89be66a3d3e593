//! Thousands of timers due at once. However the scheduler batches them, each stays a timer.

use std::sync::Arc;

use punctual::Cancellation::{Finished, Prevented};
use punctual::{Builder, TaskHandle, current};

use crate::support::*;

const TIMERS: usize = 6000;

/// A scheduler whose only worker sleeps in the first task of a backlog, until [`Backlog::drain`].
struct Backlog {
    rig: Rig,
    head: TaskHandle<()>,
    /// In the order in which they are due.
    timers: Vec<TaskHandle<()>>,
    /// The places in `timers` of the tasks that have run.
    ran: Log<usize>,
}

impl Backlog {
    fn new() -> Self {
        Self::with(Scheduler::threads(1))
    }

    fn with(builder: Builder<Scheduler>) -> Self {
        let (rig, ran) = (Rig::with(builder), Log::new());
        let head = rig.schedule(secs(1), || _ = current::sleep(FOREVER)).unwrap();
        // Deadlines come in scrambled order, three timers to each.
        let mut timers = Vec::new();
        for n in 0..TIMERS {
            let slot = n * 7919 % (TIMERS / 3);
            let place = slot * 3 + n / (TIMERS / 3);
            timers.push((place, rig.schedule(secs(10 + slot as u64), ran.adds(place)).unwrap()));
        }
        timers.sort_by_key(|(place, _)| *place);
        rig.clock.jump(HOUR);
        Self { rig, head, timers: timers.into_iter().map(|(_, timer)| timer).collect(), ran }
    }

    fn drain(&self) -> Vec<usize> {
        self.head.cancel();
        self.rig.advance(0);
        self.ran.all()
    }
}

fn places(keep: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..TIMERS).filter(|&place| keep(place)).collect()
}

#[test]
fn a_backlog_runs_by_deadline_and_then_by_submission() {
    let backlog = Backlog::new();
    assert_eq!((backlog.rig.stats().queued, backlog.rig.stats().active), (TIMERS, 1));
    assert!(backlog.timers.iter().all(|timer| timer.remaining_delay() == Some(ZERO)));
    assert_eq!(backlog.drain(), places(|_| true));
    assert_eq!((backlog.rig.stats().queued, backlog.rig.stats().completed), (0, TIMERS as u64 + 1));
}

#[test]
fn timers_in_a_backlog_can_be_cancelled() {
    let backlog = Backlog::new();
    for timer in backlog.timers.iter().step_by(2) {
        assert_eq!((timer.cancel(), timer.cancel()), (Prevented, Finished));
    }
    assert_eq!(backlog.rig.stats().queued, TIMERS / 2);
    assert_eq!(backlog.drain(), places(|place| place % 2 == 1));
}

#[test]
fn a_backlog_that_is_cancelled_whole_frees_its_room_and_delays_nothing() {
    let backlog = Backlog::with(Scheduler::threads(1).max_pending(TIMERS + 1));
    backlog.rig.execute(backlog.ran.adds(TIMERS)).unwrap();
    assert!(backlog.rig.execute(|| ()).is_err());
    assert!(backlog.timers.iter().all(|timer| timer.cancel() == Prevented));
    backlog.rig.execute(backlog.ran.adds(TIMERS + 1)).unwrap();
    assert_eq!(backlog.drain(), [TIMERS, TIMERS + 1]);
    finish(&*backlog.rig);
}

#[test]
fn timers_in_a_backlog_can_be_rescheduled() {
    let backlog = Backlog::new();
    for (place, timer) in backlog.timers.iter().enumerate().step_by(5) {
        let delay = secs(5) + NANO * (TIMERS - place) as u32;
        assert!(timer.reschedule(delay));
        assert_eq!(timer.remaining_delay(), Some(delay));
    }
    assert_eq!(backlog.rig.stats().queued, TIMERS);
    let mut expected = places(|place| place % 5 != 0);
    assert_eq!(backlog.drain(), expected);
    backlog.rig.clock.jump(secs(6));
    expected.extend(places(|place| place % 5 == 0).iter().rev());
    assert_eq!(backlog.ran.all(), expected);
}

#[test]
fn a_new_task_goes_behind_the_backlog() {
    let backlog = Backlog::new();
    backlog.rig.execute(backlog.ran.adds(TIMERS)).unwrap();
    assert_eq!(backlog.drain(), Vec::from_iter(0..=TIMERS));
}

#[test]
fn a_task_that_is_catching_up_goes_behind_the_backlog() {
    let (rig, order) = (Rig::new(1), Log::new());
    // Each run of this task ends with its next deadline in the middle of timers that are all due.
    rig.every(100, order.adds(None));
    for n in 0..TIMERS as u64 {
        rig.schedule(millis(100 * n + 50), order.adds(Some(n))).unwrap();
    }
    rig.clock.jump(secs(600));
    let (early, rest) = ((0..1000).map(Some), (1000..TIMERS as u64).map(Some));
    assert_eq!(order.all(), Vec::from_iter(early.chain([None]).chain(rest).chain([None; 5])));
}

#[test]
fn another_worker_takes_over_the_backlog_behind_a_running_task() {
    let backlog = Backlog::new();
    backlog.rig.resize(2).unwrap();
    backlog.rig.advance(0);
    assert_eq!((backlog.ran.all(), backlog.head.is_finished()), (places(|_| true), false));
}

#[test]
fn slow_tasks_in_a_backlog_hold_up_none_of_the_rest() {
    let rig = Rig::new(4);
    for n in 0..TIMERS {
        let slow = [0, 1, 2500].contains(&n);
        rig.schedule(secs(1), move || _ = slow.then(|| current::sleep(FOREVER))).unwrap();
    }
    rig.advance(1);
    let stats = rig.stats();
    assert_eq!((stats.completed, stats.active, stats.queued), (TIMERS as u64 - 3, 3, 0));
}

#[test]
fn shutdown_now_returns_a_backlog_in_order() {
    let backlog = Backlog::new();
    let distant = backlog.rig.timer(10);
    backlog.timers[1].cancel();
    let kept = places(|place| place != 1).into_iter().map(|place| backlog.timers[place].id());
    let returned = backlog.rig.shutdown_now();
    assert!(returned.iter().map(|task| task.id()).eq(kept.chain([distant.id()])));
    finish(&*backlog.rig);
    assert_eq!(backlog.ran.len(), 0);
}

#[test]
fn dropping_the_owner_runs_the_backlog() {
    let Backlog { rig, ran, .. } = Backlog::new();
    drop(rig);
    assert_eq!(ran.all(), places(|_| true));
}

#[test]
fn shutdown_cancels_the_periodic_tasks_in_a_backlog() {
    let (rig, captured) = (Rig::new(1), Arc::new(()));
    let head = rig.schedule(secs(1), || _ = current::sleep(FOREVER)).unwrap();
    for _ in 0..TIMERS / 2 {
        rig.every(1, owning(captured.clone()));
        rig.timer(1);
    }
    rig.advance(1);
    rig.shutdown();
    assert_eq!((Arc::strong_count(&captured), rig.stats().queued), (1, TIMERS / 2));
    head.cancel();
    finish(&*rig);
    rig.assert_ran_at(&[1; TIMERS / 2]);
}

#[test]
fn workers_drain_a_backlog_that_builds_up_on_the_real_clock() {
    let (scheduler, ran) = (Scheduler::fixed(2), Log::new());
    for n in 0..TIMERS as u32 {
        scheduler.schedule(millis(10) + millis(1) * (n * 7919 % 1000) / 100, ran.adds(n)).unwrap();
    }
    eventually(|| ran.len() >= TIMERS);
    finish(&scheduler);
    let mut ran = ran.all();
    ran.sort_unstable();
    assert_eq!(ran, Vec::from_iter(0..TIMERS as u32));
}
