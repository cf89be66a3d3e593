//! A replica of 0.1.0 knows nothing of triggers, and must harm none.

use punctual::{Job, Query, Schedule, Trigger};

use crate::harness::fleet::Fleet;
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, Replica, WEEK, eventually, reporting};
use crate::release::start_old;
use crate::trigger_fleet;

on_each_database![an_old_replica_neither_runs_nor_changes_a_trigger];

fn an_old_replica_neither_runs_nor_changes_a_trigger(database: &Database) {
    let new = Replica::start(&database.url);
    new.set_trigger(Trigger::new("report", "ada", Schedule::fixed_rate(WEEK)).payload("weekly"))
        .unwrap();
    assert!(new.run_trigger_now("report", "ada").unwrap());
    let triggers = || format!("{:?}", new.triggers(&Query::all()).unwrap().items);
    let before = triggers();

    // It declares the job, and enqueues, cancels and completes one-shots with the trigger's key.
    let fleet = Fleet::new(HOUR);
    let old = start_old(&fleet, &database.url);
    new.submit("operate", "ada");
    new.await_status("operate", |status| status.successes == 1);
    eventually("its one-shot has run", || database.count("true") == 0);
    old.stop();
    assert_eq!(fleet.subjects("report"), ["ada"]);
    assert_eq!(triggers(), before);

    let (body, runs) = reporting();
    new.add(Job::on_demand("report", body)).unwrap();
    let run = runs.next();
    assert_eq!((run.is_trigger(), run.key(), run.payload()), (true, "ada", &b"weekly"[..]));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn ten_thousand_triggers_run_each_occurrence_once_beside_an_old_replica() {
    Member::run_if_child(trigger_fleet::serve);
    let (database, fleet) = (Database::postgres(), Fleet::new(HOUR));
    let old = start_old(&fleet, &database.url);
    trigger_fleet::assert_each_occurrence_runs_once(&database, &fleet);

    old.stop();
    assert!(fleet.entries("report").is_empty());
    fleet.assert_each_tick_ran_once();
}
