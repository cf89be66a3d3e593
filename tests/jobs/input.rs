//! What is refused, and that a refusal changes nothing.

use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use futures_executor::block_on;
use punctual::{Error, ErrorKind, Job, Jobs, OneShot, Retry, Schedule, Store};

use crate::rig::{HOUR, Rig, once};

on_every_store!(
    a_name_can_be_added_only_once,
    one_of_many_racing_adds_wins,
    an_add_that_races_a_remove_leaves_the_job_whole_or_gone,
    an_unknown_name_is_refused,
    only_a_database_takes_one_shots_for_another_process,
    names_keys_and_payloads_have_limits,
    anything_within_the_limits_is_only_data,
    impossible_settings_are_refused,
    calls_for_the_other_kind_of_job_are_refused,
);

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}

fn idle(name: &str) -> Job {
    Job::on_demand(name, |_| Ok(()))
}

fn a_name_can_be_added_only_once(rig: Rig) {
    rig.recurring("stored", Schedule::fixed_rate(HOUR));
    rig.add(idle("local").per_process()).unwrap();
    let before = rig.statuses().unwrap();

    for name in ["stored", "local"] {
        assert_refused(rig.add(idle(name)), ErrorKind::DuplicateJob, name);
        assert_refused(rig.add(idle(name).per_process()), ErrorKind::DuplicateJob, name);
    }
    assert_eq!(rig.statuses().unwrap(), before);
}

fn one_of_many_racing_adds_wins(rig: Rig) {
    let wins = std::thread::scope(|scope| {
        let adds = [(); 8].map(|()| scope.spawn(|| rig.add(idle("contested")).is_ok()));
        adds.into_iter().filter_map(|add| add.join().unwrap().then_some(())).count()
    });
    assert_eq!(wins, 1);
}

fn an_add_that_races_a_remove_leaves_the_job_whole_or_gone(rig: Rig) {
    for _ in 0..if rig.is_database() { 50 } else { 2_000 } {
        let is_added = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| while rig.remove("contested").is_err() && !is_added.load(SeqCst) {});
            let added = rig.add(idle("contested"));
            is_added.store(true, SeqCst);
            added.unwrap();
        });
        let is_stored = rig.status("contested").is_ok();
        assert_eq!(rig.add(idle("contested")).is_err(), is_stored);
        rig.remove("contested").unwrap();
    }
}

fn an_unknown_name_is_refused(rig: Rig) {
    let controls = [Jobs::pause, Jobs::resume, Jobs::run_now, Jobs::remove];
    for control in controls {
        assert_refused(control(&rig, "ghost"), ErrorKind::UnknownJob, "ghost");
    }
    assert_refused(rig.reschedule("ghost", once()), ErrorKind::UnknownJob, "ghost");
    assert_refused(rig.status("ghost"), ErrorKind::UnknownJob, "ghost");
    assert_eq!(rig.statuses().unwrap(), []);
}

fn only_a_database_takes_one_shots_for_another_process(rig: Rig) {
    let enqueued = rig.enqueue(OneShot::new("theirs"));
    if !rig.is_database() {
        assert_refused(rig.cancel("theirs", "k"), ErrorKind::UnknownJob, "theirs");
        assert_refused(rig.failed("theirs", 1), ErrorKind::UnknownJob, "theirs");
        return assert_refused(enqueued, ErrorKind::UnknownJob, "theirs");
    }
    rig.pause("theirs").unwrap();
    let probe = rig.on_demand("theirs");
    let status = rig.status("theirs").unwrap();
    assert_eq!((status.paused, status.waiting), (true, 1));

    rig.resume("theirs").unwrap();
    rig.until(|| probe.count() == 1);
    assert_eq!(probe.keys(), [enqueued.unwrap()]);
}

fn names_keys_and_payloads_have_limits(rig: Rig) {
    rig.on_demand("mail");
    let too_long = "é".repeat(128);
    for (text, cause) in [("", "not 0"), (&too_long, "not 256"), ("a\0b", "NUL")] {
        let refused =
            |result: Result<(), Error>| assert_refused(result, ErrorKind::InvalidInput, cause);
        refused(rig.add(idle(text)));
        refused(rig.pause(text));
        refused(rig.status(text).map(drop));
        refused(rig.failed(text, 1).map(drop));
        refused(rig.enqueue(OneShot::new(text)).map(drop));
        refused(rig.enqueue(OneShot::new("mail").key(text)).map(drop));
        refused(rig.cancel("mail", text).map(drop));
        refused(block_on(rig.enqueue_async(OneShot::new("mail").key(text))).map(drop));
        refused(block_on(rig.cancel_async("mail", text)).map(drop));
    }
    let huge = OneShot::new("mail").after(HOUR).payload(vec![0; (1 << 20) + 1]);
    assert_refused(rig.enqueue(huge), ErrorKind::InvalidInput, "1 MiB");

    let statuses = rig.statuses().unwrap();
    assert_eq!((statuses.len(), statuses[0].waiting), (1, 0));
}

fn anything_within_the_limits_is_only_data(rig: Rig) {
    let payload: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    for text in ["it's \"quoted\"; -- $1 ?1 % \\ {a,b}", "NULL", " ", &"€".repeat(85)] {
        let probe = rig.on_demand(text);
        rig.enqueue(OneShot::new(text).key(text).payload(payload.clone())).unwrap();
        rig.status_when(text, |status| status.successes == 1);
        assert_eq!(probe.each(|run| run.key() == text && run.payload() == payload), [true]);
    }
}

fn impossible_settings_are_refused(rig: Rig) {
    let invalid = |job, cause| assert_refused(rig.add(job), ErrorKind::InvalidInput, cause);
    invalid(idle("a").retry(Retry::fixed(0, HOUR)), "zero attempts");
    invalid(idle("a").concurrency(0), "concurrency of zero");
    invalid(idle("a").timeout(Duration::ZERO), "timeout of zero");
    assert_eq!(rig.statuses().unwrap(), []);

    rig.recurring("hourly", Schedule::fixed_rate(HOUR));
    let before = rig.statuses().unwrap();
    let job = Job::recurring("a", Schedule::fixed_rate(Duration::ZERO), |_| Ok(()));
    assert_refused(rig.add(job), ErrorKind::InvalidSchedule, "zero");
    let unusable = [
        (Schedule::fixed_rate(Duration::ZERO), "zero"),
        #[cfg(feature = "cron")]
        ("0 0 0 1 1 ? 1999".parse().unwrap(), "past"),
    ];
    for (schedule, cause) in unusable {
        assert_refused(rig.reschedule("hourly", schedule), ErrorKind::InvalidSchedule, cause);
    }
    assert_eq!(rig.statuses().unwrap(), before);
    rig.add(idle("a")).unwrap();
}

fn calls_for_the_other_kind_of_job_are_refused(rig: Rig) {
    rig.on_demand("mail");
    rig.recurring("hourly", Schedule::fixed_rate(HOUR));

    assert_refused(rig.run_now("mail"), ErrorKind::InvalidInput, "on demand");
    assert_refused(rig.reschedule("mail", once()), ErrorKind::InvalidInput, "on demand");
    assert_refused(rig.enqueue(OneShot::new("hourly")), ErrorKind::InvalidInput, "run_now");
}

#[test]
fn a_store_that_could_not_work_is_refused() {
    let rig = Rig::memory();
    let memory = || Store::open(" Memory:\n").unwrap();
    let refused = |store, cause| {
        assert_refused(Jobs::with_store(&rig.executor, store), ErrorKind::InvalidConfig, cause);
    };
    refused(memory().lease(Duration::ZERO), "lease");
    refused(memory().poll_interval(Duration::ZERO), "poll interval");
    assert_refused(Store::open("redis://localhost"), ErrorKind::InvalidConfig, "sqlite:PATH");
    #[cfg(feature = "sqlite")]
    {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite:{}", folder.path().join("jobs.db").display());
        refused(Store::open(&url).unwrap(), "manual clock");
    }
    #[cfg(not(feature = "sqlite"))]
    assert_refused(Store::open("sqlite:jobs.db"), ErrorKind::InvalidConfig, "`sqlite` feature");
}
