//! The memory store under a manual clock, where every time is exact.

use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use punctual::prelude::*;
use punctual::{Job, ManualClock, MissedRuns, OneShot, Retry, Run, Schedule, current};

use crate::rig::{HOUR, Probe, Rig, start};

const MINUTE: Duration = Duration::from_secs(60);

fn clock(rig: &Rig) -> &ManualClock {
    rig.clock.as_ref().unwrap()
}

fn minutes(times: Vec<SystemTime>) -> Vec<u64> {
    times.iter().map(|time| time.duration_since(start()).unwrap().as_secs() / 60).collect()
}

#[test]
fn a_rate_keeps_its_grid_and_a_delay_counts_from_the_end() {
    for (schedule, expected) in [
        (Schedule::fixed_rate(10 * MINUTE), [10, 20, 30]),
        (Schedule::fixed_delay(10 * MINUTE), [10, 23, 36]),
    ] {
        let (rig, probe) = (Rig::memory(), Probe::open());
        let note = probe.body();
        let body = move |run: &Run| note(run).and_then(|()| Ok(current::sleep(3 * MINUTE)?));
        rig.add(Job::recurring("job", schedule, body)).unwrap();
        rig.pass(39 * MINUTE);

        assert_eq!(minutes(probe.starts()), expected);
        assert_eq!(probe.each(Run::due_at), probe.starts());
        assert_eq!(rig.status("job").unwrap().last_duration, Some(3 * MINUTE));
    }
}

#[test]
fn exponential_waits_double_up_to_their_limit() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    let retry = Retry::exponential(6, MINUTE, 5 * MINUTE);
    rig.add(Job::on_demand("job", probe.failing_body()).retry(retry)).unwrap();
    rig.send("job", "k");
    rig.pass(HOUR);

    assert_eq!(minutes(probe.starts()), [0, 1, 3, 7, 12, 17]);
}

#[test]
fn retries_fill_the_time_until_the_next_occurrence() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    let job = Job::recurring("job", Schedule::fixed_rate(10 * MINUTE), probe.failing_body());
    rig.add(job.retry(Retry::fixed(9, 5 * MINUTE))).unwrap();
    rig.pass(26 * MINUTE);

    assert_eq!(minutes(probe.starts()), [10, 15, 20, 25]);
    assert_eq!(minutes(probe.each(Run::due_at)), [10, 10, 20, 20]);
    assert_eq!(probe.each(Run::attempt), [1, 2, 1, 2]);
}

#[test]
fn a_fixed_delay_counts_from_the_last_attempt() {
    let (rig, probe) = (Rig::memory(), Probe::open());
    let job = Job::recurring("job", Schedule::fixed_delay(10 * MINUTE), probe.failing_body());
    rig.add(job.retry(Retry::fixed(3, 7 * MINUTE))).unwrap();
    rig.pass(35 * MINUTE);

    assert_eq!(minutes(probe.starts()), [10, 17, 24, 34]);
}

#[test]
fn missed_runs_decides_after_a_pause_or_a_stall() {
    let policies: [(_, &[u64]); 3] = [
        (MissedRuns::CatchUp, &[10, 20, 30, 40]),
        (MissedRuns::RunOnce, &[30, 40]),
        (MissedRuns::Skip, &[40]),
    ];
    for ((policy, due), is_paused) in policies.into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let rig = Rig::memory();
        let probe = rig.recurring("job", Schedule::fixed_rate(10 * MINUTE).missed_runs(policy));
        if is_paused {
            rig.pause("job").unwrap();
        }
        clock(&rig).jump(35 * MINUTE);
        rig.resume("job").unwrap();
        rig.pass(5 * MINUTE);

        assert_eq!(minutes(probe.each(Run::due_at)), due, "{policy:?}");
    }
}

#[test]
fn reschedule_keeps_an_overdue_occurrence() {
    let rig = Rig::memory();
    let probe = rig.recurring("job", Schedule::fixed_rate(10 * MINUTE));
    rig.occupy_workers(20 * MINUTE);
    rig.pass(15 * MINUTE);
    rig.reschedule("job", Schedule::fixed_rate(HOUR)).unwrap();
    rig.pass(HOUR);

    assert_eq!(minutes(probe.each(Run::due_at)), [10, 75]);
}

#[test]
fn jitter_is_drawn_once_and_leaves_the_due_time_alone() {
    let rig = Rig::memory();
    let schedule = Schedule::fixed_rate(HOUR).jitter(59 * MINUTE).missed_runs(MissedRuns::Skip);
    let probe = rig.recurring("job", schedule);
    let mut announced = Vec::new();
    for _ in 0..20 {
        let next_run = rig.status("job").unwrap().next_run.unwrap();
        rig.pass(next_run.duration_since(rig.now()).unwrap());
        announced.push(next_run);
    }

    assert_eq!(probe.starts(), announced);
    assert_eq!(probe.each(Run::due_at), Vec::from_iter((1..=20).map(|n| start() + n * HOUR)));
    assert_ne!(probe.starts(), probe.each(Run::due_at));
}

#[test]
fn a_run_that_takes_exactly_its_timeout_has_timed_out() {
    let rig = Rig::memory();
    let body = |run: &Run| Ok(current::sleep(u32::from(run.payload()[0]) * MINUTE)?);
    rig.add(Job::on_demand("job", body).timeout(5 * MINUTE)).unwrap();
    for length in [4, 5] {
        rig.enqueue(OneShot::new("job").payload([length])).unwrap();
    }
    rig.pass(5 * MINUTE);

    assert_eq!(rig.status("job").unwrap().successes, 1);
    assert_eq!(rig.failed("job", 9).unwrap()[0].payload, [5]);
}

#[test]
fn only_wall_times_follow_a_step_of_the_wall_clock() {
    let rig = Rig::memory();
    let (hourly, mail) =
        (rig.recurring("hourly", Schedule::fixed_rate(HOUR)), rig.on_demand("mail"));
    rig.enqueue(OneShot::new("mail").key("after").after(HOUR)).unwrap();
    rig.enqueue(OneShot::new("mail").key("at").at(start() + HOUR)).unwrap();

    clock(&rig).set_wall_time(start() + 5 * HOUR);
    assert_eq!((hourly.count(), mail.keys()), (0, vec!["at".to_owned()]));
    assert_eq!(rig.status("hourly").unwrap().next_run, Some(start() + 6 * HOUR));

    clock(&rig).set_wall_time(start() - 5 * HOUR);
    rig.pass(HOUR);
    assert_eq!((hourly.each(Run::due_at), mail.count()), (vec![start() - 4 * HOUR], 2));
}

#[cfg(feature = "cron")]
#[test]
fn a_step_back_never_repeats_a_cron_run() {
    let rig = Rig::memory();
    let probe = rig.recurring("nightly", "CRON_TZ=Europe/Berlin 30 3 * * *".parse().unwrap());
    rig.pass(3 * HOUR);
    clock(&rig).set_wall_time(start());
    rig.pass(27 * HOUR);

    assert_eq!(minutes(probe.starts()), [150, 24 * 60 + 150]);
}

#[cfg(feature = "cron")]
#[test]
fn a_cron_job_whose_times_have_run_out_still_runs_on_request() {
    let rig = Rig::memory();
    let probe = rig.recurring("launch", "0 0 1 1 1 ? 2030".parse().unwrap());
    rig.pass(2 * HOUR);
    assert_eq!(rig.status("launch").unwrap().next_run, None);

    rig.run_now("launch").unwrap();
    rig.pass(HOUR);
    assert_eq!(minutes(probe.starts()), [60, 120]);
}

#[test]
fn waiting_jobs_cost_the_executor_one_timer_and_no_runs() {
    let rig = Rig::memory();
    rig.on_demand("mail");
    for n in 0..1000 {
        rig.recurring(&n.to_string(), Schedule::fixed_rate(HOUR));
        rig.enqueue(OneShot::new("mail").after(HOUR)).unwrap();
    }
    rig.pass(59 * MINUTE);
    let stats = rig.executor.stats();
    assert_eq!((stats.queued, stats.completed), (1, 0));

    rig.pass(MINUTE);
    assert_eq!(rig.statuses().unwrap().iter().map(|status| status.successes).sum::<u64>(), 2000);
}

#[test]
fn the_newest_thousand_failed_one_shots_are_kept() {
    let rig = Rig::memory();
    rig.add(Job::on_demand("mail", |_| Err("no".into())).concurrency(1)).unwrap();
    (0..1005).for_each(|n| rig.send("mail", &n.to_string()));
    rig.pass(Duration::ZERO);

    let failed = rig.failed("mail", usize::MAX).unwrap();
    assert_eq!((failed.len(), &*failed[0].key, &*failed[999].key), (1000, "5", "1004"));
    assert!(!rig.cancel("mail", "4").unwrap());
    assert_eq!(rig.status("mail").unwrap().running, 0);
}

#[test]
fn on_the_real_clock_due_times_lie_on_the_grid() {
    let rig = Rig::memory_on_real_time();
    let period = Duration::from_millis(1);
    let probe = rig.recurring("job", Schedule::fixed_rate(period).missed_runs(MissedRuns::CatchUp));
    rig.until(|| probe.count() >= 10);

    assert!(probe.each(Run::due_at).windows(2).all(|pair| pair[0] + period == pair[1]));
}

#[derive(Clone, Debug)]
enum Step {
    Enqueue { key: u8, minutes: u32, on_wall: bool, if_absent: bool },
    Cancel(u8),
    Pause(bool),
    Pass(u32),
}

fn step() -> impl Strategy<Value = Step> {
    let enqueue =
        |(key, minutes, on_wall, if_absent)| Step::Enqueue { key, minutes, on_wall, if_absent };
    prop_oneof![
        4 => (0..5u8, 0..9u32, any::<bool>(), any::<bool>()).prop_map(enqueue),
        1 => (0..5u8).prop_map(Step::Cancel),
        1 => any::<bool>().prop_map(Step::Pause),
        2 => (0..6u32).prop_map(Step::Pass),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn one_shots_behave_as_a_map_from_key_to_due_time(steps in prop::collection::vec(step(), 0..40)) {
        let rig = Rig::memory();
        let probe = rig.on_demand("job");
        let (mut model, mut is_paused) = (std::collections::BTreeMap::new(), false);
        let mut expected = Vec::new();
        for step in steps {
            let before = rig.now();
            let mut passing = Duration::ZERO;
            match step {
                Step::Enqueue { key, minutes, on_wall, if_absent } => {
                    let (plain, due) = (OneShot::new("job").key(key.to_string()), before + minutes * MINUTE);
                    let timed = if on_wall { plain.at(due) } else { plain.after(minutes * MINUTE) };
                    rig.enqueue(if if_absent { timed.if_absent() } else { timed })?;
                    if !(if_absent && model.contains_key(&key)) {
                        model.insert(key, due);
                    }
                }
                Step::Cancel(key) => {
                    prop_assert_eq!(rig.cancel("job", &key.to_string())?, model.remove(&key).is_some());
                }
                Step::Pause(pause) => {
                    if pause { rig.pause("job")? } else { rig.resume("job")? }
                    is_paused = pause;
                }
                Step::Pass(minutes) => passing = minutes * MINUTE,
            }
            rig.pass(passing);
            model.retain(|key, due| {
                let waits = is_paused || *due > rig.now();
                expected.extend((!waits).then(|| (before.max(*due), key.to_string())));
                waits
            });
            prop_assert_eq!(rig.status("job")?.waiting, model.len() as u64);
        }
        let mut actual = Vec::from_iter(probe.starts().into_iter().zip(probe.keys()));
        actual.sort();
        expected.sort();
        prop_assert_eq!(actual, expected);
    }
}
