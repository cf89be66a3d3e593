//! How workers that never poll hear of `enqueue_statement` on PostgreSQL.

use std::time::Duration;

use punctual::{Jobs, OneShot, Statement, Store};

use crate::harness::application::Application;
use crate::harness::postgres::Cluster;
use crate::harness::{Database, HOUR, Replica, Runs, eventually};

/// A worker of the job `mail` that is listening, and has nothing left to look for.
fn listening_worker(database: &Database) -> (Replica, Runs) {
    let replica = Replica::with(2, Store::open(&database.url).unwrap().poll_interval(HOUR));
    let runs = replica.on_demand("mail");
    // Several in a row, since a listener that has only just connected looks for work anyway.
    let client = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
    for count in 1..=3 {
        client.enqueue(OneShot::new("mail")).unwrap();
        runs.next();
        replica.await_status("mail", |status| status.successes == count);
    }
    (replica, runs)
}

fn mail(jobs: &Jobs, key: &str) -> Statement {
    jobs.enqueue_statement([OneShot::new("mail").key(key)]).unwrap()
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_process_that_made_it_hears_too_for_every_kind_of_one_shot() {
    let database = Database::postgres();
    let ((replica, runs), application) =
        (listening_worker(&database), Application::connect(&database));
    let (plain, soon) = (OneShot::new("mail").key("k"), Duration::from_millis(50));
    for one_shot in [
        plain.clone().key("now"),
        plain.clone().key("soon").after(soon),
        plain.clone().key("capped").after(100 * HOUR).max_wait(soon),
        plain.key("grouped").group("acme"),
    ] {
        let statement = replica.enqueue_statement([one_shot]).unwrap();
        application.run(&statement).unwrap();
        runs.expect(&[&statement.keys()[0]]);
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_statement_that_was_dropped_or_rolled_back_silences_no_other() {
    let database = Database::postgres();
    let ((replica, runs), application) =
        (listening_worker(&database), Application::connect(&database));
    let [_dropped, undone, kept] = ["dropped", "undone", "kept"].map(|key| mail(&replica, key));
    application.say("BEGIN");
    application.run(&undone).unwrap();
    application.say("ROLLBACK");
    application.run(&kept).unwrap();
    runs.expect(&["kept"]);
}

/// Ends the transaction. PostgreSQL refuses to prepare one that has sent a notice.
fn has_sent_a_notice(application: &Application) -> bool {
    match application.try_to_say("PREPARE TRANSACTION 'probe'") {
        Ok(()) => application.say("ROLLBACK PREPARED 'probe'"),
        Err(refusal) => return refusal.contains("NOTIFY"),
    }
    false
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_notice_is_left_out_for_late_work_and_beside_another_of_the_same_burst() {
    let cluster = Cluster::start_with(|_| "max_prepared_transactions = 1".into());
    let database = Database::on(&cluster);
    let jobs = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
    let (holder, other) = (Application::connect(&database), Application::connect(&database));
    let notifies = |statement: &Statement| {
        other.say("BEGIN");
        other.run(statement).unwrap();
        has_sent_a_notice(&other)
    };
    assert!(!notifies(&jobs.enqueue_statement([OneShot::new("later").after(HOUR)]).unwrap()));

    // A burst needs statements that are made close together, which a busy machine may not allow at once.
    eventually("a notice is left out", || {
        let [.., pending, optional] = ["a", "b", "c", "d"].map(|key| mail(&jobs, key));
        assert!(notifies(&optional));
        holder.say("BEGIN");
        holder.run(&pending).unwrap();
        let is_left_out = !notifies(&optional);
        holder.say("ROLLBACK");
        is_left_out
    });
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_worker_keeps_looking_after_the_notice_of_a_burst() {
    let database = Database::postgres();
    let ((_replica, runs), application) =
        (listening_worker(&database), Application::connect(&database));
    // Each try commits a row with no notice, just after a notice of work that is not yet due. So only
    // a later look finds it.
    let notice = format!("SELECT pg_notify('punctual.public', 'burst@{} mail')", i64::MAX / 1000);
    eventually("a look has found the row", || {
        application.say(&notice);
        application.enqueue("mail", "silent", b"", std::time::UNIX_EPOCH);
        !runs.so_far().is_empty()
    });
}
