//! Groups under `in_order`.

use std::sync::Mutex;

use punctual::{Failure, Job, OneShot, Priority, Query, Retry, Run};

use crate::groups::{add_paused, hook};
use crate::rig::{HOUR, Probe, Rig, TICK};

on_every_store!(
    batched_claims_keep_each_groups_order,
    a_batch_keeps_its_order_whatever_its_options,
    a_future_time_a_retry_and_a_snooze_hold_the_group,
    a_dead_letter_holds_the_group_until_it_is_retried_replaced_or_cancelled,
    priority_counts_only_between_groups,
    a_replacement_keeps_its_place_unless_it_was_running,
    an_enqueue_as_the_last_run_ends_is_not_stranded,
);

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod deploys {
    use punctual::JobResult;

    use super::*;

    on_each_database!(
        removing_the_limit_frees_a_group_behind_a_dead_letter,
        a_tighter_limit_takes_effect_on_the_backlog,
        the_loosest_limit_among_replicas_wins,
        a_claim_refills_its_turn_under_a_limit_that_is_news_to_its_process,
        after_an_outage_a_process_keeps_to_its_own_limit,
    );

    fn fails_at(key: &'static str) -> impl Fn(&Run) -> JobResult + Send + Sync {
        move |run| if run.key() == key { Err("it was refused".into()) } else { Ok(()) }
    }

    fn removing_the_limit_frees_a_group_behind_a_dead_letter(rig: Rig) {
        rig.add(Job::on_demand("hook", fails_at("dead")).in_order()).unwrap();
        rig.enqueue_all([hook("acme", "dead"), hook("acme", "next")]).unwrap();
        rig.await_failures("hook", 1);
        rig.enqueue(hook("other", "witness")).unwrap();
        rig.await_successes("hook", 1);

        let rig = rig.restart(|store| store);
        rig.add(Job::on_demand("hook", fails_at("dead"))).unwrap();
        rig.await_successes("hook", 2);
    }

    fn a_tighter_limit_takes_effect_on_the_backlog(rig: Rig) {
        add_paused(&rig, Job::on_demand("hook", |_| Ok(())));
        let backlog =
            (0..6).map(|n| hook("acme", n).priority([Priority::Low, Priority::High][n % 2]));
        rig.enqueue_all(backlog).unwrap();
        // Without an order, only those of high priority are admitted.
        let admitted = |priority| {
            format!(
                "SELECT count(*) FROM punctual_one_shots WHERE lease_until IS NULL AND priority = {priority}"
            )
        };
        rig.until(|| rig.number(&admitted(-1)) > 0);

        let (rig, probe) = (rig.restart(|store| store), Probe::open());
        rig.add(Job::on_demand("hook", probe.body()).in_order()).unwrap();
        rig.until(|| rig.number(&admitted(-1)) == 0);
        rig.resume("hook").unwrap();
        rig.await_successes("hook", 6);
        assert_eq!(probe.keys(), ["0", "1", "2", "3", "4", "5"]);
    }

    fn after_an_outage_a_process_keeps_to_its_own_limit(rig: Rig) {
        let probe = Probe::open();
        rig.add(Job::on_demand("hook", probe.body()).in_order()).unwrap();
        // This is how a looser replica looks to it.
        rig.sql("UPDATE punctual_declarations SET group_limit = 3");
        rig.enqueue(hook("acme", "first")).unwrap();
        rig.await_successes("hook", 1);
        // A round that had read the looser limit would go on under it.
        rig.until(|| rig.number("SELECT count(*) FROM punctual_wakes") == 0);

        rig.pause("hook").unwrap();
        rig.sql(
            "BEGIN; UPDATE punctual_declarations SET group_limit = 0;
            UPDATE punctual_instances SET expires_at = started_at; COMMIT",
        );
        rig.enqueue_all((0..6).map(|n| hook("acme", n))).unwrap();
        let admitted =
            || rig.number("SELECT count(*) FROM punctual_one_shots WHERE lease_until IS NULL");
        rig.until(|| admitted() > 0);
        assert_eq!(admitted(), 1);
    }

    fn the_loosest_limit_among_replicas_wins(rig: Rig) {
        // Three runs need the threads of both, and either may admit them, so both must poll.
        let (strict, loose, probe) = (rig.replica("strict"), rig.replica("loose"), Probe::shut());
        strict.add(Job::on_demand("hook", probe.body()).in_order()).unwrap();
        loose.add(Job::on_demand("hook", probe.body()).max_running_per_group(3)).unwrap();
        rig.enqueue_all((0..6).map(|n| hook("acme", n))).unwrap();
        rig.until(|| probe.count() == 3);
        rig.pass(5 * TICK);
        assert_eq!(probe.count(), 3);
        probe.let_go();
        rig.await_successes("hook", 6);
    }

    fn a_claim_refills_its_turn_under_a_limit_that_is_news_to_its_process(rig: Rig) {
        let (strict, probe) = (rig.replica("strict"), Probe::shut());
        strict.add(Job::on_demand("hook", probe.body()).in_order()).unwrap();
        // This is what a looser replica leaves after a round in which the turn was one.
        rig.sql(
            "BEGIN; UPDATE punctual_declarations SET group_limit = 3;
            INSERT INTO punctual_one_shots (job, key, group_name, due_at)
            VALUES ('hook', 'admitted', 'acme', (SELECT min(started_at) FROM punctual_instances)),
                ('hook', 'held', 'acme', (SELECT min(started_at) FROM punctual_instances));
            UPDATE punctual_one_shots SET lease_until = NULL WHERE key = 'admitted';
            DELETE FROM punctual_wakes; COMMIT",
        );
        rig.until(|| probe.count() == 2);
        probe.let_go();
        rig.await_successes("hook", 2);
    }
}

fn held_by(rig: &Rig, group: &str) -> Option<String> {
    rig.groups(&Query::job("hook").group(group)).unwrap().items.pop()?.held_by
}

fn batched_claims_keep_each_groups_order(rig: Rig) {
    let probe = Probe::open();
    let (body, running) = (probe.body(), Mutex::new(Vec::new()));
    let alone = move |run: &Run| {
        let group = run.group().unwrap_or_default().to_owned();
        assert!(!running.lock().unwrap().contains(&group), "two of {group} ran at once");
        running.lock().unwrap().push(group.clone());
        let result = body(run);
        running.lock().unwrap().retain(|other| *other != group);
        result
    };
    rig.add(Job::on_demand("hook", alone).in_order()).unwrap();
    // These make the job's claims large.
    rig.enqueue_all((0..200).map(|n| hook(&format!("single-{n}"), format!("single-{n}")))).unwrap();
    // The keys sort the other way.
    let keys = |group| (0..12).rev().map(move |n| format!("{group}/{n:02}"));
    for key in keys("a") {
        rig.enqueue(hook("a", key)).unwrap();
    }
    rig.enqueue_all(keys("b").map(|key| hook("b", key))).unwrap();
    rig.await_successes("hook", 224);
    for group in ["a", "b"] {
        let ran = probe.keys().into_iter().filter(|key| key.starts_with(group));
        assert_eq!(Vec::from_iter(ran), Vec::from_iter(keys(group)));
    }
}

fn a_batch_keeps_its_order_whatever_its_options(rig: Rig) {
    let probe = Probe::open();
    let batch = |group: &str| {
        let one_shot = |key: &str| hook(group, format!("{group}{key}")).payload(key);
        let fresh = OneShot::new("hook").group(group).payload("2");
        [one_shot("1"), fresh, one_shot("3"), one_shot("4").if_absent(), one_shot("1")]
    };
    let body = probe.body();
    let parent = move |run: &Run| match run.key() {
        "parent" => Ok(batch("then").into_iter().try_for_each(|it| run.then(it))?),
        _ => body(run),
    };
    rig.add(Job::on_demand("hook", parent).in_order()).unwrap();
    rig.enqueue_all(batch("all")).unwrap();
    rig.await_successes("hook", 4);
    rig.send("hook", "parent");
    rig.await_successes("hook", 9);
    assert_eq!(probe.each(|run| run.payload()[0]), b"12341234");
}

fn a_future_time_a_retry_and_a_snooze_hold_the_group(rig: Rig) {
    let probe = Probe::open();
    let seen = probe.clone();
    let body = move |run: &Run| {
        let is_first = !seen.keys().contains(&run.key().to_owned());
        seen.note(run);
        match run.key() {
            "retries" if is_first => Err("the endpoint is down".into()),
            "snoozes" if is_first => Err(Failure::snooze(3 * TICK).into()),
            _ => Ok(()),
        }
    };
    rig.add(Job::on_demand("hook", body).in_order().retry(Retry::fixed(2, HOUR))).unwrap();
    let rest = ["snoozes", "retries", "last"].map(|key| hook("acme", key));
    rig.enqueue_all([hook("acme", "future").after(3 * TICK)].into_iter().chain(rest)).unwrap();
    rig.await_failures("hook", 1);
    assert_eq!(held_by(&rig, "acme").as_deref(), Some("retries"));
    let retrying = rig.one_shot("hook", "retries");
    assert!(
        retrying.next_run > Some(rig.now() + HOUR / 2)
            && retrying.next_run < Some(rig.now() + 2 * HOUR)
    );

    assert_eq!(rig.retry(&Query::job("hook").group("acme")).unwrap(), 1);
    rig.await_successes("hook", 4);
    assert_eq!(probe.keys(), ["future", "snoozes", "snoozes", "retries", "retries", "last"]);
}

fn a_dead_letter_holds_the_group_until_it_is_retried_replaced_or_cancelled(rig: Rig) {
    let probe = Probe::open();
    let seen = probe.clone();
    let body = move |run: &Run| {
        let is_first = !seen.keys().contains(&run.key().to_owned());
        seen.note(run);
        if is_first && run.key().ends_with("dead") { Err("it was refused".into()) } else { Ok(()) }
    };
    rig.add(Job::on_demand("hook", body).in_order()).unwrap();
    let groups = ["retried", "replaced", "moved", "cancelled"];
    let pair = |group| ["dead", "next"].map(|key| hook(group, format!("{group}/{key}")));
    rig.enqueue_all(groups.into_iter().flat_map(pair)).unwrap();
    rig.await_failures("hook", 4);
    rig.enqueue(hook("other", "witness")).unwrap();
    rig.await_successes("hook", 1);
    assert_eq!(
        groups.map(|group| held_by(&rig, group)),
        groups.map(|it| Some(format!("{it}/dead")))
    );
    assert_eq!(probe.count(), 5);

    rig.retry(&Query::job("hook").group("retried")).unwrap();
    rig.await_successes("hook", 3);
    rig.enqueue(hook("replaced", "replaced/dead")).unwrap();
    rig.await_successes("hook", 5);
    rig.enqueue(hook("elsewhere", "moved/dead").after(HOUR)).unwrap();
    rig.await_successes("hook", 6);
    rig.cancel("hook", "cancelled/dead").unwrap();
    rig.await_successes("hook", 7);
    let expected = [
        "retried/dead",
        "retried/next",
        "replaced/dead",
        "replaced/next",
        "moved/next",
        "cancelled/next",
    ];
    assert_eq!(probe.keys()[5..], expected);
}

fn priority_counts_only_between_groups(rig: Rig) {
    let probe = Probe::open();
    add_paused(&rig, Job::on_demand("hook", probe.body()).in_order().max_running(1));
    rig.enqueue_all([
        hook("a", "a/low").priority(Priority::Low),
        hook("a", "a/high").priority(Priority::High),
        hook("b", "b/normal"),
        hook("c", "c/high").priority(Priority::High),
    ])
    .unwrap();
    rig.resume("hook").unwrap();
    rig.await_successes("hook", 4);
    assert_eq!(probe.keys(), ["c/high", "b/normal", "a/low", "a/high"]);
}

fn a_replacement_keeps_its_place_unless_it_was_running(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("hook", probe.body()).in_order()).unwrap();
    rig.enqueue_all(["running", "second", "third"].map(|key| hook("acme", key))).unwrap();
    rig.until(|| probe.count() == 1);
    for key in ["running", "second", "later", "running"] {
        rig.enqueue(hook("acme", key)).unwrap();
    }
    probe.let_go();
    rig.await_successes("hook", 5);
    assert_eq!(probe.keys(), ["running", "second", "third", "running", "later"]);
}

fn an_enqueue_as_the_last_run_ends_is_not_stranded(rig: Rig) {
    let (rig, (ending, ends)) = (rig.on_real_time(), std::sync::mpsc::channel());
    rig.add(Job::on_demand("hook", move |_| Ok(ending.send(())?)).in_order()).unwrap();
    for n in 0..100 {
        rig.enqueue(hook("acme", n)).unwrap();
        ends.recv_timeout(crate::rig::PATIENCE).unwrap();
    }
}

#[test]
fn the_memory_store_never_drops_a_dead_letter_that_holds_a_group() {
    let rig = Rig::memory();
    rig.add(Job::on_demand("hook", |_| Err("it was refused".into())).in_order()).unwrap();
    rig.enqueue_all([hook("acme", "dead"), hook("acme", "next")]).unwrap();
    rig.enqueue_all((0..1100).map(|_| OneShot::new("hook"))).unwrap();
    rig.await_failures("hook", 1101);
    assert_eq!(held_by(&rig, "acme").as_deref(), Some("dead"));
    assert_eq!(rig.status("hook").unwrap().failed, 1001);
}
