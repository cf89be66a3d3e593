//! Looking at groups, and acting on one.

use punctual::{Health, Job, OneShot, OneShotState, Query, Run};

use crate::checks::every_item;
use crate::groups::{add_paused, hook};
use crate::rig::{HOUR, MINUTE, Probe, Rig, SECOND};

on_every_store!(
    groups_are_listed_by_name_in_pages,
    a_groups_counts_stop_at_a_thousand,
    a_query_takes_only_its_groups_one_shots,
    held_work_is_waiting_and_shows_when_it_is_due,
    cancelling_what_waits_misses_none_that_are_admitted_meanwhile,
);

fn names(rig: &Rig, query: Query) -> Vec<String> {
    every_item(&query.limit(2), |query| rig.groups(query)).into_iter().map(|it| it.name).collect()
}

fn groups_are_listed_by_name_in_pages(rig: Rig) {
    rig.add(Job::on_demand("hook", |_| Err("it was refused".into()))).unwrap();
    let waiting =
        ["eu/b", "us/a", "eu/a", "eu/a"].map(|it| OneShot::new("hook").group(it).after(HOUR));
    rig.enqueue_all(waiting.into_iter().chain([hook("eu/dead", 1), hook("us/dead", 2)])).unwrap();
    for paused in ["eu/b", "eu/empty"] {
        rig.pause_group("hook", paused).unwrap();
    }
    rig.await_failures("hook", 2);

    let all = || Query::job("hook");
    assert_eq!(names(&rig, all()), ["eu/a", "eu/b", "eu/dead", "eu/empty", "us/a", "us/dead"]);
    assert_eq!(names(&rig, all().key_prefix("eu/")), ["eu/a", "eu/b", "eu/dead", "eu/empty"]);
    assert_eq!(names(&rig, all().failed()), ["eu/dead", "us/dead"]);
    assert_eq!(names(&rig, all().failed().key_prefix("us")), ["us/dead"]);
    assert_eq!(names(&rig, all().group("eu/b")), ["eu/b"]);
    let listed = rig.groups(&all().limit(4)).unwrap().items;
    let counts = Vec::from_iter(listed.iter().map(|it| (it.paused, it.waiting, it.failed)));
    assert_eq!(counts, [(false, 2, 0), (true, 1, 0), (false, 0, 1), (true, 0, 0)]);

    rig.remove("hook").unwrap();
    rig.on_demand("hook");
    assert!(names(&rig, all()).is_empty());
}

fn a_groups_counts_stop_at_a_thousand(rig: Rig) {
    add_paused(&rig, Job::on_demand("hook", |_| Ok(())));
    rig.enqueue_all((0..1200).map(|n| hook("acme", n))).unwrap();
    assert_eq!(rig.groups(&Query::job("hook")).unwrap().items[0].waiting, 1000);
    assert_eq!(rig.status("hook").unwrap().waiting, 1200);
    assert_eq!(rig.count_one_shots(&Query::job("hook").group("acme"), 5000).unwrap(), 1200);
    assert_eq!(
        rig.count_one_shots(&Query::job("hook").state(OneShotState::Waiting), 5000).unwrap(),
        1200
    );
}

fn a_query_takes_only_its_groups_one_shots(rig: Rig) {
    let fails =
        |run: &Run| if run.key().ends_with("dead") { Err("it was refused".into()) } else { Ok(()) };
    rig.add(Job::on_demand("hook", fails).in_order()).unwrap();
    let members = |group| ["dead", "z", "y", "x"].map(|key| hook(group, format!("{group}/{key}")));
    rig.enqueue_all(["a", "b"].into_iter().flat_map(members)).unwrap();
    rig.await_failures("hook", 2);

    let of_a = || Query::job("hook").group("a");
    let keys = |query: Query| {
        Vec::from_iter(
            every_item(&query.limit(1), |it| rig.one_shots(it)).into_iter().map(|it| it.key),
        )
    };
    assert_eq!(keys(of_a()), ["a/dead", "a/z", "a/y", "a/x"]);
    assert_eq!(keys(of_a().state(OneShotState::Waiting)), ["a/z", "a/y", "a/x"]);
    assert_eq!(keys(of_a().failed()), ["a/dead"]);
    assert_eq!(keys(of_a().key_prefix("b")), [""; 0]);
    assert_eq!(keys(of_a().state(OneShotState::Running)), [""; 0]);
    assert_eq!(keys(Query::job("hook")).len(), 8);

    assert_eq!(rig.retry(&of_a()).unwrap(), 1);
    rig.await_failures("hook", 3);
    rig.pause_group("hook", "a").unwrap();
    assert_eq!(rig.cancel_all(&of_a()).unwrap(), 4);
    assert_eq!(keys(Query::job("hook").key_prefix("")), ["b/dead", "b/x", "b/y", "b/z"]);
}

fn held_work_is_waiting_and_shows_when_it_is_due(rig: Rig) {
    rig.add(Job::on_demand("hook", |_| Ok(())).in_order()).unwrap();
    let due_at = rig.this_second() + HOUR;
    rig.enqueue_all([
        hook("acme", "first").at(due_at),
        hook("acme", "behind").at(due_at - 2 * HOUR),
    ])
    .unwrap();
    let status = rig.status_when("hook", |it| it.next_run == Some(due_at));
    assert_eq!((status.waiting, status.running), (2, 0));
    assert_eq!(
        (rig.health_of("hook").state, rig.health_of("hook").overdue),
        (Health::Healthy, None)
    );
    let first = rig.one_shot("hook", "first");
    assert_eq!((first.state, first.next_run), (OneShotState::Waiting, Some(due_at)));
}

fn cancelling_what_waits_misses_none_that_are_admitted_meanwhile(rig: Rig) {
    add_paused(&rig, Job::on_demand("hook", |_| Ok(())).in_order());
    rig.enqueue_all((0..3000).map(|n| hook(["a", "b"][n % 2], n))).unwrap();
    assert_eq!(rig.cancel_all(&Query::job("hook").group("a")).unwrap(), 1500);
    assert_eq!(rig.cancel_all(&Query::job("hook").state(OneShotState::Waiting)).unwrap(), 1500);
}

#[test]
fn work_behind_a_run_is_overdue_only_once_that_has_lasted_a_minute_with_no_timeout() {
    for timeout in [None, Some(HOUR)] {
        let (rig, probe) = (Rig::memory(), Probe::open());
        let seen = probe.clone();
        let slow = move |run: &Run| {
            seen.note(run);
            Ok(punctual::current::sleep(if run.key() == "hangs" {
                10 * MINUTE
            } else {
                50 * SECOND
            })?)
        };
        let job = Job::on_demand("hook", slow).in_order();
        rig.add(if let Some(timeout) = timeout { job.timeout(timeout) } else { job }).unwrap();
        rig.enqueue_all(["1", "2", "3", "hangs", "last"].map(|key| hook("acme", key))).unwrap();
        rig.pass(200 * SECOND);
        assert_eq!((probe.count(), rig.health_of("hook").state), (4, Health::Healthy));
        rig.pass(20 * SECOND);
        let expected = if timeout.is_some() { Health::Healthy } else { Health::Overdue };
        assert_eq!(rig.health_of("hook").state, expected);
        rig.pass(HOUR);
    }
}

#[test]
fn a_group_with_a_free_slot_is_overdue_after_a_minute() {
    let rig = Rig::memory();
    rig.add(Job::on_demand("hook", |_| Ok(())).in_order()).unwrap();
    rig.occupy_workers(2 * MINUTE);
    rig.enqueue(hook("acme", 1).at(rig.now() - HOUR)).unwrap();
    rig.pass(59 * SECOND);
    assert_eq!(rig.health_of("hook").state, Health::Healthy);
    rig.pass(2 * SECOND);
    assert_eq!(rig.health_of("hook").state, Health::Overdue);
    rig.pass(MINUTE);
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod in_a_database {
    use super::*;

    on_each_database!(
        an_empty_group_leaves_no_row,
        nor_does_one_of_a_job_that_nobody_runs,
        work_behind_an_old_run_is_overdue_without_a_timeout,
        a_client_sees_when_held_work_is_due
    );

    fn an_empty_group_leaves_no_row(rig: Rig) {
        rig.on_demand("hook");
        rig.on_demand("summary");
        rig.pause_group("hook", "paused").unwrap();
        let summary = OneShot::new("summary").key("s").after_group("hook", "future");
        rig.enqueue_all([
            hook("done", 1),
            hook("future", 2).after(HOUR),
            hook("paused", 3),
            summary,
        ])
        .unwrap();
        rig.await_successes("hook", 1);
        rig.cancel("summary", "s").unwrap();
        rig.cancel("hook", "2").unwrap();
        rig.resume_group("hook", "paused").unwrap();
        rig.await_successes("hook", 2);
        let rows = "SELECT (SELECT count(*) FROM punctual_wakes) + (SELECT count(*) FROM punctual_group_timers) \
            + (SELECT count(*) FROM punctual_paused_groups) + (SELECT count(*) FROM punctual_one_shots)";
        rig.until(|| rig.number(rows) == 0);
    }

    fn nor_does_one_of_a_job_that_nobody_runs(rig: Rig) {
        rig.enqueue_all([hook("acme", 1), OneShot::new("other").group("acme")]).unwrap();
        rig.cancel("hook", "1").unwrap();
        let rig = rig.restart(|store| store);
        rig.on_demand("unrelated");
        rig.until(|| rig.number("SELECT count(*) FROM punctual_wakes WHERE job = 'hook'") == 0);
        rig.on_demand("other");
        rig.await_successes("other", 1);
    }

    fn work_behind_an_old_run_is_overdue_without_a_timeout(rig: Rig) {
        let probe = Probe::shut();
        rig.add(Job::on_demand("hook", probe.body()).in_order()).unwrap();
        rig.enqueue_all([1, 2].map(|key| hook("acme", key).at(rig.now() - HOUR))).unwrap();
        rig.until(|| probe.count() == 1);
        rig.await_health("hook", Health::Healthy);
        let earlier = if rig.url.starts_with("sqlite:") { "61000000" } else { "interval '61 s'" };
        rig.sql(&format!("UPDATE punctual_one_shots SET claimed_at = claimed_at - {earlier}"));
        assert_eq!(rig.health_of("hook").state, Health::Overdue);
        rig.pause_group("hook", "acme").unwrap();
        assert_eq!(rig.health_of("hook").state, Health::Healthy);
        probe.let_go();
    }

    fn a_client_sees_when_held_work_is_due(rig: Rig) {
        let (client, due_at) = (rig.client(), rig.this_second() + HOUR);
        client.enqueue(hook("acme", 1).at(due_at)).unwrap();
        let health = client.health().unwrap().remove(0);
        assert_eq!(
            (health.state, health.next_run, health.overdue),
            (Health::NoRunner, Some(due_at), None)
        );
    }
}
