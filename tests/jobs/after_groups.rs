//! One-shots that wait for the end of a group.

use punctual::{Job, OneShot, OneShotState, Query, Retry, Run};

use crate::groups::{add_paused, hook};
use crate::rig::{HOUR, Probe, Rig, TICK};

on_every_store!(
    it_runs_once_after_twenty_that_end_together,
    it_follows_a_group_that_a_run_enqueues_and_that_grows,
    an_empty_group_is_no_reason_to_wait_but_its_own_time_is,
    a_group_that_fills_before_its_time_comes_is_waited_for,
    a_retry_is_waited_for_and_a_dead_letter_is_not,
    cancelling_the_group_or_removing_its_job_ends_the_wait,
    a_cancelled_run_is_waited_for,
    many_wait_for_one_group_of_their_own_job,
    a_replacement_waits_for_the_group_that_it_names,
);

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod across_stores {
    use super::*;
    use crate::checks::assert_invalid;

    on_each_database!(
        a_group_in_the_other_store_is_refused,
        a_group_whose_job_nobody_runs_is_checked_again,
        so_is_one_that_gains_work_before_the_waiter_starts
    );

    fn a_group_in_the_other_store_is_refused(rig: Rig) {
        rig.add(Job::on_demand("hook", |_| Ok(())).per_process()).unwrap();
        assert_invalid(rig.enqueue(summary("march")), "per_process");
        assert_invalid(
            rig.enqueue(OneShot::new("hook").after_group("summary", "march")),
            "per_process",
        );
    }

    fn a_group_whose_job_nobody_runs_is_checked_again(rig: Rig) {
        let rig = rig.restart(|store| store.lease(25 * TICK));
        let summaries = rig.on_demand("summary");
        rig.enqueue_all([hook("march", 1), summary("march"), summary("empty")]).unwrap();
        rig.await_successes("summary", 1);
        rig.client().cancel("hook", "1").unwrap();
        rig.await_successes("summary", 2);
        assert_eq!(summaries.keys(), ["empty", "march"]);
    }

    fn so_is_one_that_gains_work_before_the_waiter_starts(rig: Rig) {
        let rig = rig.restart(|store| store.lease(25 * TICK));
        let held = "SELECT count(*) FROM punctual_one_shots WHERE job = 'summary' AND lease_until IS NOT NULL";
        rig.on_demand("summary");
        rig.pause("summary").unwrap();
        rig.enqueue(summary("march")).unwrap();
        rig.until(|| rig.number(held) == 0);
        rig.client().enqueue(hook("march", 1)).unwrap();
        rig.until(|| rig.number(held) == 1);
    }
}

fn summary(group: &str) -> OneShot {
    OneShot::new("summary").key(group).after_group("hook", group)
}

/// Adds `summary`, which notes how many runs the probe had seen when it started.
fn add_summary(rig: &Rig, members: &Probe) -> std::sync::mpsc::Receiver<usize> {
    let ((seen, counts), members) = (std::sync::mpsc::channel(), members.clone());
    rig.add(Job::on_demand("summary", move |_| Ok(seen.send(members.count())?))).unwrap();
    counts
}

/// Shows that the waiters which were enqueued before have been looked at, and still wait.
fn assert_only_a_witness_runs(rig: &Rig, successes: u64) {
    rig.enqueue(summary(&format!("witness-{successes}"))).unwrap();
    rig.await_successes("summary", successes);
    assert_eq!(rig.one_shot("summary", "march").state, OneShotState::Waiting);
}

fn it_runs_once_after_twenty_that_end_together(rig: Rig) {
    let members = Probe::open();
    rig.add(Job::on_demand("hook", members.body())).unwrap();
    let counts = add_summary(&rig, &members);
    for round in 1..=10 {
        // It comes first, and its group may end before the call returns.
        let group = format!("round-{round}");
        let twenty = (0..20).map(|_| OneShot::new("hook").group(&group));
        rig.enqueue_all([summary(&group)].into_iter().chain(twenty)).unwrap();
        rig.await_successes("summary", round);
    }
    assert_eq!(Vec::from_iter(counts.try_iter()), Vec::from_iter((20..=200).step_by(20)));
}

fn it_follows_a_group_that_a_run_enqueues_and_that_grows(rig: Rig) {
    let members = Probe::open();
    let body = members.body();
    let grows = move |run: &Run| {
        if run.key().len() < 4 {
            run.then(hook("march", format!("{}+", run.key())))?;
        }
        body(run)
    };
    rig.add(Job::on_demand("hook", grows)).unwrap();
    let counts = add_summary(&rig, &members);
    let start = |run: &Run| {
        Ok([summary("march"), hook("march", "a"), hook("march", "b")]
            .into_iter()
            .try_for_each(|it| run.then(it))?)
    };
    rig.add(Job::on_demand("start", start)).unwrap();
    rig.send("start", "march");
    rig.await_successes("summary", 1);
    assert_eq!(Vec::from_iter(counts.try_iter()), [8]);
}

fn an_empty_group_is_no_reason_to_wait_but_its_own_time_is(rig: Rig) {
    let (summaries, enqueued_at) = (rig.on_demand("summary"), rig.now());
    rig.enqueue_all([
        summary("later").after(5 * TICK),
        summary("now"),
        summary("distant").after(HOUR),
    ])
    .unwrap();
    assert_eq!(
        rig.one_shot("summary", "distant").after_group,
        Some(("hook".into(), "distant".into()))
    );
    rig.await_successes("summary", 2);
    let later = summaries.keys().iter().position(|key| key == "later").unwrap();
    assert!(summaries.starts()[later] >= enqueued_at + 5 * TICK);
}

fn a_group_that_fills_before_its_time_comes_is_waited_for(rig: Rig) {
    let members = Probe::open();
    add_paused(&rig, Job::on_demand("hook", members.body()));
    let counts = add_summary(&rig, &members);
    // The pause keeps it from starting on a machine that is too slow to fill the group in time.
    rig.pause("summary").unwrap();
    rig.enqueue(summary("march").after(3 * TICK)).unwrap();
    rig.enqueue(hook("march", 1)).unwrap();
    rig.pass(10 * TICK);
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    if rig.is_database() {
        // On such a machine it has been admitted, and takes two rounds to be held again.
        let admitted =
            "SELECT count(*) FROM punctual_one_shots WHERE job = 'summary' AND lease_until IS NULL";
        rig.until(|| rig.number(admitted) == 0);
    }
    rig.resume("summary").unwrap();
    assert_only_a_witness_runs(&rig, 1);
    rig.resume("hook").unwrap();
    rig.await_successes("summary", 2);
    assert_eq!(counts.try_iter().last(), Some(1));
}

fn a_retry_is_waited_for_and_a_dead_letter_is_not(rig: Rig) {
    let members = Probe::open();
    rig.add(Job::on_demand("hook", members.failing_body()).retry(Retry::fixed(3, 2 * TICK)))
        .unwrap();
    let counts = add_summary(&rig, &members);
    rig.enqueue_all([hook("march", 1), summary("march")]).unwrap();
    rig.await_successes("summary", 1);
    assert_eq!((counts.recv().unwrap(), rig.status("hook").unwrap().failed), (3, 1));
}

fn cancelling_the_group_or_removing_its_job_ends_the_wait(rig: Rig) {
    rig.on_demand("hook");
    rig.on_demand("summary");
    for (round, successes) in [("cancel", 1), ("remove", 3)] {
        rig.enqueue_all([hook("march", 1).after(HOUR), summary("march")]).unwrap();
        assert_only_a_witness_runs(&rig, successes);
        match round {
            "cancel" => assert_eq!(rig.cancel_all(&Query::job("hook").group("march")).unwrap(), 1),
            _ => rig.remove("hook").unwrap(),
        }
        rig.await_successes("summary", successes + 1);
    }
}

fn a_cancelled_run_is_waited_for(rig: Rig) {
    let (rig, deaf) = (rig.on_real_time(), Probe::shut());
    rig.add(Job::on_demand("hook", deaf.deaf_body())).unwrap();
    rig.on_demand("summary");
    rig.enqueue_all([hook("march", 1), summary("march")]).unwrap();
    rig.until(|| deaf.count() == 1);
    rig.cancel("hook", "1").unwrap();
    assert_only_a_witness_runs(&rig, 1);
    deaf.let_go();
    rig.await_successes("summary", 2);
}

fn many_wait_for_one_group_of_their_own_job(rig: Rig) {
    let probe = rig.on_demand("hook");
    let waiters = (0..2500).map(|_| OneShot::new("hook").after_group("hook", "march"));
    rig.enqueue_all(waiters.chain([hook("march", "member").after(3 * TICK)])).unwrap();
    rig.await_successes("hook", 2501);
    assert_eq!(probe.keys()[0], "member");
}

fn a_replacement_waits_for_the_group_that_it_names(rig: Rig) {
    rig.on_demand("hook");
    rig.on_demand("summary");
    rig.enqueue_all([
        hook("march", 1).after(HOUR),
        OneShot::new("summary").key("march").after(HOUR),
    ])
    .unwrap();
    rig.enqueue(summary("march")).unwrap();
    assert_only_a_witness_runs(&rig, 1);
    rig.send("summary", "march");
    rig.await_successes("summary", 2);
}
