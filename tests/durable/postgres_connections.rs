//! How a store shares out, keeps and drops its connections.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use punctual::{Error, ErrorKind, Job, OneShot, Schedule};

use crate::harness::application::Application;
use crate::harness::{Database, HOUR, Replica, eventually, gated};

const OURS: &str =
    "pg_stat_activity WHERE datname = current_database() AND application_name = 'punctual'";

fn backends(database: &Database) -> HashSet<String> {
    database.sql(&format!("SELECT pid FROM {OURS}")).lines().map(String::from).collect()
}

/// Other calls go through while six threads wait for what `lock` holds. Had they queued behind the
/// six, those would have run out of time first.
fn assert_only_the_blocked_wait(lock: &str, blocked: fn(&Replica) -> Result<(), Error>) {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    replica.recurring("report", Schedule::fixed_rate(HOUR));
    replica.recurring("sweep", Schedule::fixed_rate(HOUR));
    replica.submit("mail", "held");
    let application = Application::connect(&database);
    application.say(&format!("BEGIN; {lock}"));

    thread::scope(|scope| {
        let callers = [(); 6].map(|()| scope.spawn(|| blocked(&replica)));
        let waiting = format!("SELECT count(*) FROM {OURS} AND wait_event_type = 'Lock'");
        eventually("a call waits for the row", || {
            database.sql(&waiting) != "0" || callers.iter().any(|caller| caller.is_finished())
        });
        replica.pause("sweep").unwrap();
        replica.submit("mail", "free");
        assert!(replica.cancel("mail", "free").unwrap());
        assert_eq!(replica.status("mail").unwrap().waiting, 1);
        assert!(!callers.iter().any(|caller| caller.is_finished()));
        application.say("COMMIT");
        for caller in callers {
            caller.join().unwrap().unwrap();
        }
    });
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn calls_that_wait_for_a_locked_one_shot_hold_up_no_others() {
    assert_only_the_blocked_wait("SELECT FROM punctual_one_shots FOR UPDATE", |replica| {
        replica.enqueue(OneShot::new("mail").key("held")).map(drop)
    });
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn calls_that_wait_for_a_locked_job_hold_up_no_others() {
    let lock = "SELECT FROM punctual_jobs WHERE name = 'report' FOR UPDATE";
    assert_only_the_blocked_wait(lock, |replica| replica.pause("report"));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_call_gives_up_on_a_row_that_stays_locked_and_has_no_effect() {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    replica.submit("mail", "held");
    let application = Application::connect(&database);
    application.say("BEGIN; SELECT FROM punctual_one_shots FOR UPDATE");
    let error = replica.cancel("mail", "held").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Store);
    application.say("COMMIT");
    assert!(replica.cancel("mail", "held").unwrap());
}

/// Runs `body`, in PL/pgSQL, before each one-shot with the key `odd` is inserted.
fn before_odd_insert(database: &Database, body: &str) {
    database.sql(&format!(
        "CREATE FUNCTION odd() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN new; END $$;
         CREATE TRIGGER odd BEFORE INSERT ON punctual_one_shots
             FOR EACH ROW WHEN (new.key = 'odd') EXECUTE FUNCTION odd()"
    ));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_statement_that_fails_costs_no_connection() {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    replica.catch_up();
    before_odd_insert(&database, "RAISE 'not today'");
    let before = backends(&database);
    for _ in 0..3 {
        let error = replica.enqueue(OneShot::new("mail").key("odd")).unwrap_err();
        assert!(error.to_string().contains("not today"), "{error}");
        replica.catch_up();
    }
    assert!(before.is_subset(&backends(&database)));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_deadlock_or_a_serialization_failure_is_tried_again() {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    database.sql("CREATE SEQUENCE tries");
    before_odd_insert(
        &database,
        "CASE nextval('tries') WHEN 1 THEN RAISE deadlock_detected;
             WHEN 2 THEN RAISE serialization_failure; ELSE END CASE",
    );
    replica.submit("mail", "odd");
    assert_eq!(database.sql("SELECT last_value FROM tries"), "3");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn many_callers_stay_within_the_stated_connections_and_a_dropped_store_leaves_none() {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    replica.on_demand("mail");
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                for _ in 0..10 {
                    replica.enqueue(OneShot::new("mail")).unwrap();
                    replica.statuses().unwrap();
                }
            });
        }
    });
    assert!((1..=10).contains(&backends(&database).len()));
    replica.stop();
    eventually("the connections are closed", || backends(&database).is_empty());
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn writes_that_hang_and_fail_delay_no_renewal() {
    let database = Database::postgres();
    let replica = Replica::with_lease(&database.url, 2, Duration::from_secs(4));
    let (body, long_runs, _gate) = gated();
    replica.add(Job::on_demand("long", body)).unwrap();
    replica.submit("long", "a");
    let long_run = long_runs.next();

    // Each write of this job's outcome takes longer than a lease, and then times out.
    database.sql(
        "CREATE SEQUENCE tries;
         CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             PERFORM nextval('tries'), pg_sleep(60); RETURN old;
         END $$;
         CREATE TRIGGER hang BEFORE DELETE ON punctual_one_shots
             FOR EACH ROW WHEN (old.job = 'mail') EXECUTE FUNCTION hang()",
    );
    replica.on_demand("mail");
    replica.submit("mail", "a");
    eventually("one write has failed", || database.sql("SELECT last_value > 1 FROM tries") == "t");
    assert!(!long_run.is_cancelled());
    assert_eq!(database.count("job = 'long' AND lease_until > now() AND lost = 0"), 1);
}
