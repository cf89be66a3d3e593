//! Checkpoints among replicas, beside the application's own SQL, and through an outage.

use std::time::{Duration, UNIX_EPOCH};

use futures_executor::block_on;
use punctual::{ErrorKind, Job, Retry};

use crate::harness::application::Application;
use crate::harness::work::Work;
use crate::harness::{Database, HOUR, Replica, eventually, gated};

on_each_database![
    a_holder_that_has_lost_its_lease_cannot_save,
    a_replacement_by_the_documented_insert_inherits_nothing,
    a_save_that_a_later_one_has_overtaken_succeeds_and_changes_nothing,
    a_save_waits_through_an_outage,
    a_save_gives_up_with_the_lease,
    the_same_state_again_does_not_save_work_that_keeps_losing_its_lease,
    a_checkpoint_that_has_ended_is_deleted,
];

fn a_holder_that_has_lost_its_lease_cannot_save(database: &Database) {
    for work in [Work::OneShot, Work::Trigger, Work::Occurrence] {
        let name = format!("{work:?}");
        // The first does not renew during the test, so it never learns of its loss in that way.
        let first = Replica::with_lease(&database.url, 1, HOUR);
        let (body, runs, _first_gate) = gated();
        first.add(work.job(&name, body)).unwrap();
        work.make_due(database, &name, "events");
        let stale = runs.next();
        stale.checkpoint("kept").unwrap();

        let second = Replica::with_lease(&database.url, 1, HOUR);
        let (body, runs, gate) = gated();
        second.add(work.job(&name, body).retry(Retry::fixed(2, Duration::ZERO))).unwrap();
        work.expire_leases(database);
        assert_eq!(runs.next().last_checkpoint().unwrap(), b"kept", "{work:?}");
        assert_eq!(stale.checkpoint("stale").unwrap_err().kind(), ErrorKind::Stopped);
        gate.send(Err("again".into())).unwrap();
        assert_eq!(runs.next().last_checkpoint().unwrap(), b"kept", "{work:?}");
    }
}

fn a_replacement_by_the_documented_insert_inherits_nothing(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    let due = UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    let insert = || assert!(application.enqueue("purge", "events", b"same", due));
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("purge", body)).unwrap();
    insert();

    let replaced = runs.next();
    replaced.checkpoint("before").unwrap();
    insert();
    replaced.checkpoint("after").unwrap();
    gate.send(Err("refused".into())).unwrap();

    let failing = runs.next();
    assert_eq!(failing.last_checkpoint(), None);
    failing.checkpoint("of a dead letter").unwrap();
    gate.send(Err("refused".into())).unwrap();
    replica.await_status("purge", |status| status.failed == 1);
    insert();
    assert_eq!(runs.next().last_checkpoint(), None);
}

fn a_save_that_a_later_one_has_overtaken_succeeds_and_changes_nothing(database: &Database) {
    let (replica, (body, runs, _gate)) = (Replica::start(&database.url), gated());
    replica.add(Job::on_demand("purge", body)).unwrap();
    replica.submit("purge", "events");
    let run = runs.next();
    run.checkpoint("later").unwrap();
    database.sql("UPDATE punctual_checkpoints SET serial = 3");
    run.checkpoint("overtaken").unwrap();
    let stored = replica.wait("purge", "events", Duration::ZERO).unwrap().unwrap();
    assert_eq!(stored.checkpoint.unwrap(), b"later");
}

fn a_save_waits_through_an_outage(database: &Database) {
    let link = database.link();
    let replica = Replica::with_lease(&link.url, 1, HOUR);
    let (body, runs, _gate) = gated();
    replica.add(Job::on_demand("purge", body)).unwrap();
    replica.submit("purge", "events");
    let run = runs.next();

    link.cut();
    let save = run.checkpoint_async(b"half".to_vec());
    // A call of the store fails as this one does, so the save has failed once by then.
    replica.pause("purge").unwrap_err();
    link.mend();
    block_on(save).unwrap();
    let stored = replica.wait("purge", "events", Duration::ZERO).unwrap().unwrap();
    assert_eq!(stored.checkpoint.unwrap(), b"half");
}

fn a_save_gives_up_with_the_lease(database: &Database) {
    let link = database.link();
    let replica = Replica::with_lease(&link.url, 1, Duration::from_secs(3));
    let (body, runs, _gate) = gated();
    replica.add(Job::on_demand("purge", body)).unwrap();
    replica.submit("purge", "events");
    let run = runs.next();

    link.cut();
    let error = run.checkpoint("half").unwrap_err();
    link.mend();
    assert!(
        error.kind() == ErrorKind::Stopped && error.to_string().contains("not saved"),
        "{error}"
    );
}

fn the_same_state_again_does_not_save_work_that_keeps_losing_its_lease(database: &Database) {
    let mut holders = Vec::new();
    Replica::start(&database.url).submit("purge", "events");
    for (state, lost) in [("one", 0), ("one", 1), ("one", 2), ("two", 0)] {
        database.expire_leases();
        let (replica, (body, runs, gate)) = (Replica::with_lease(&database.url, 1, HOUR), gated());
        replica.add(Job::on_demand("purge", body)).unwrap();
        runs.next().checkpoint(state).unwrap();
        assert_eq!(database.count(&format!("lost = {lost}")), 1, "{state}");
        holders.push((gate, replica));
    }
}

fn a_checkpoint_that_has_ended_is_deleted(database: &Database) {
    let replica = Replica::start(&database.url);
    let body = |run: &punctual::Run| {
        run.checkpoint(run.key())?;
        if run.key() == "dead" { Err("refused".into()) } else { Ok(()) }
    };
    replica.add(Job::on_demand("purge", body)).unwrap();
    ["dead", "done"].into_iter().for_each(|key| replica.submit("purge", key));
    Work::Trigger.make_due(database, "purge", "acme");
    replica.await_status("purge", |status| (status.successes, status.failed) == (2, 1));
    eventually("only one is left", || {
        database.sql("SELECT key FROM punctual_checkpoints") == "dead"
    });
}
