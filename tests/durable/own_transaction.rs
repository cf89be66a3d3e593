//! The statement that the documentation gives to applications, taken from the documentation.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use punctual::Job;

use crate::harness::application::{Application, documented_statement};
use crate::harness::{Database, HOUR, Replica, eventually, gated};

on_each_database![
    the_documented_statement_commits_and_rolls_back_with_the_application,
    the_documented_statement_replaces_a_running_or_failed_one_shot,
    the_documented_statement_is_held_to_the_limits,
    the_documented_form_of_if_absent_replaces_only_a_failed_one_shot,
];

const PAST: Duration = Duration::from_secs(1_000_000_000);

fn the_documented_statement_commits_and_rolls_back_with_the_application(database: &Database) {
    let replica = Replica::start(&database.url);
    let runs = replica.on_demand("mail");
    let application = Application::connect(database);
    for (key, due, end) in [
        ("undone", UNIX_EPOCH, "ROLLBACK"),
        ("later", SystemTime::now() + HOUR, "COMMIT"),
        ("kept", UNIX_EPOCH + PAST, "COMMIT"),
    ] {
        application.say("BEGIN");
        assert!(application.enqueue("mail", key, b"\0\xff", due));
        application.say(end);
    }

    let run = runs.next();
    assert_eq!(
        (run.key(), run.payload(), run.due_at()),
        ("kept", &b"\0\xff"[..], UNIX_EPOCH + PAST)
    );
    replica.await_status("mail", |status| (status.successes, status.waiting) == (1, 1));
}

fn the_documented_statement_replaces_a_running_or_failed_one_shot(database: &Database) {
    let replica = Replica::start(&database.url);
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body)).unwrap();
    let application = Application::connect(database);
    let replace = |payload| assert!(application.enqueue("mail", "a", payload, UNIX_EPOCH));
    replace(b"1");
    assert_eq!(runs.next().payload(), b"1");

    replace(b"2");
    replica.catch_up();
    assert!(runs.so_far().is_empty());
    gate.send(Ok(())).unwrap();
    assert_eq!(runs.next().payload(), b"2");

    gate.send(Err("refused".into())).unwrap();
    eventually("it has failed", || replica.failed("mail", 1).unwrap().len() == 1);
    replace(b"3");
    let run = runs.next();
    assert_eq!((run.payload(), run.attempt()), (&b"3"[..], 1));
    assert_eq!(replica.failed("mail", 1).unwrap(), []);
}

fn the_documented_statement_is_held_to_the_limits(database: &Database) {
    punctual::Store::open(&database.url).unwrap();
    let application = Application::connect(database);
    let accepts = |job, key, bytes| application.enqueue(job, key, &vec![0; bytes], UNIX_EPOCH);
    let (longest, too_long) = ("é".repeat(127) + "e", "é".repeat(128));

    assert!(accepts(&longest, &longest, 1 << 20));
    assert!(!accepts("", "a", 0) && !accepts(&too_long, "a", 0));
    assert!(!accepts("mail", "", 0) && !accepts("mail", &too_long, 0));
    assert!(!accepts("mail", "a", (1 << 20) + 1));
}

fn the_documented_form_of_if_absent_replaces_only_a_failed_one_shot(database: &Database) {
    const CONDITION: &str = "WHERE punctual_one_shots.failed_at IS NOT NULL";
    assert!(include_str!("../../docs/durability.md").contains(CONDITION));
    let replica = Replica::start(&database.url);
    let (application, sql) = (Application::connect(database), documented_statement());
    let if_absent = format!("{sql} {CONDITION}");
    let offer = |payload| assert!(application.insert(&if_absent, "mail", "a", payload, UNIX_EPOCH));
    offer(b"first");
    offer(b"while it waits");
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body)).unwrap();
    assert_eq!(runs.next().payload(), b"first");

    offer(b"while it runs");
    gate.send(Err("refused".into())).unwrap();
    eventually("it has failed", || replica.failed("mail", 1).unwrap().len() == 1);
    offer(b"after it failed");
    let run = runs.next();
    assert_eq!((run.payload(), run.attempt()), (&b"after it failed"[..], 1));
}

#[cfg(feature = "sqlite")]
#[test]
fn on_sqlite_a_due_time_in_the_wrong_unit_is_refused() {
    let database = Database::sqlite();
    let (replica, connection) = (Replica::start(&database.url), database.connection());
    let insert = |key, due: u128| {
        connection.execute(documented_statement(), ("mail", key, b"", i64::try_from(due).unwrap()))
    };
    let in_a_week = SystemTime::now().duration_since(UNIX_EPOCH).unwrap() + crate::harness::WEEK;
    insert("existing", in_a_week.as_micros()).unwrap();
    let before = replica.status("mail").unwrap();

    for key in ["new", "existing"] {
        for due in [in_a_week.as_secs().into(), in_a_week.as_millis(), in_a_week.as_nanos()] {
            let error = insert(key, due).unwrap_err().to_string();
            assert!(error.contains("microseconds"), "{error}");
        }
    }
    assert_eq!(replica.status("mail").unwrap(), before);
    insert("at once", 0).unwrap();
}

#[cfg(feature = "sqlite")]
#[test]
fn on_sqlite_enqueue_takes_times_that_look_like_the_wrong_unit() {
    let database = Database::sqlite();
    let replica = Replica::start(&database.url);
    let runs = replica.on_demand("mail");
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let one_shot =
        |micros| punctual::OneShot::new("mail").at(UNIX_EPOCH + Duration::from_micros(micros));
    for micros in [1, now, now * 1_000] {
        replica.enqueue(one_shot(micros)).unwrap();
        assert_eq!(runs.next().due_at(), UNIX_EPOCH + Duration::from_micros(micros));
    }
    replica.enqueue(one_shot(now * 1_000_000_000)).unwrap();
    replica.await_status("mail", |status| (status.successes, status.waiting) == (3, 1));
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_open_transaction_that_holds_one_row_delays_no_other_and_loses_no_outcome() {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body)).unwrap();
    replica.submit("mail", "held");
    runs.next();

    let application = Application::connect(&database);
    application.say("BEGIN");
    assert!(application.enqueue("mail", "held", b"", UNIX_EPOCH));
    drop(gate);
    replica.submit("mail", "free");
    assert_eq!(runs.next().key(), "free");
    replica.await_status("mail", |status| status.successes == 1);

    application.say("ROLLBACK");
    replica.await_status("mail", |status| (status.successes, status.waiting) == (2, 0));
    assert!(runs.so_far().is_empty());
}
