//! Bringing the tables up to date: when it happens, what is refused, and carrying on after a kill.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use punctual::{ErrorKind, Store};

use crate::fixtures::{another, assert_up_to_date, restore_version_1};
use crate::harness::application::Application;
use crate::harness::fleet::Fleet;
use crate::harness::member::Member;
use crate::harness::{Database, Replica, assert_refused, eventually};

on_each_database![
    children run migrate;
    open_existing_creates_and_migrates_nothing,
    many_may_migrate_at_once,
    a_later_step_is_accepted_unless_it_needs_a_later_release,
    a_migration_that_is_killed_in_any_step_is_finished_by_the_next,
];

pub fn migrate(member: &'static Member) {
    Store::migrate(&member.url).unwrap();
}

fn open_existing_creates_and_migrates_nothing(database: &Database) {
    let objects = || {
        database.sql(database.either(
            "SELECT count(*) FROM sqlite_schema",
            "SELECT count(*) FROM pg_class WHERE relname ~ '^punctual_'",
        ))
    };
    let assert_left_alone = |cause: &str| {
        let before = objects();
        let error = Store::open_existing(&database.url).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Store);
        let message = error.to_string();
        assert!(message.contains(cause) && message.contains("`Store::migrate`"), "{message}");
        assert_eq!(objects(), before);
    };
    assert_left_alone("no punctual tables");
    restore_version_1(database);
    assert_left_alone("older release");

    Store::migrate(&database.url).unwrap();
    Replica::with(1, Store::open_existing(&database.url).unwrap()).catch_up();
}

fn many_may_migrate_at_once(database: &Database) {
    restore_version_1(database);
    let start = Barrier::new(6);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                start.wait();
                Store::migrate(&database.url).unwrap();
            });
        }
    });
    assert_up_to_date(database);
}

fn a_later_step_is_accepted_unless_it_needs_a_later_release(database: &Database) {
    Store::migrate(&database.url).unwrap();
    let record = |name, release| {
        database.sql(&format!(
            "INSERT INTO punctual_migrations (name, oldest_release, applied_at)
             VALUES ('{name}', '{release}', {})",
            database.long_ago()
        ))
    };
    record("98_additive", env!("CARGO_PKG_VERSION"));
    Replica::start(&database.url).catch_up();
    record("99_breaking", "0.100.0");
    assert_refused(&database.url, ErrorKind::Store, "need punctual 0.100.0 or later");
}

/// Holds a migration just before it records the step named in the table `stop`.
const STOP_SQLITE: &str = "CREATE TRIGGER stop BEFORE INSERT ON punctual_migrations
    WHEN new.name IN (SELECT name FROM stop) BEGIN
        SELECT (WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT 0 FROM n) SELECT count(*) FROM n);
    END";
const STOP_POSTGRES: &str = "CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE new.name IN (SELECT name FROM stop) LOOP PERFORM pg_sleep(0.01); END LOOP;
        RETURN new;
    END $$;
    CREATE TRIGGER stop BEFORE INSERT ON punctual_migrations
        FOR EACH ROW WHEN (new.applied_at IS NOT NULL) EXECUTE FUNCTION stop()";

fn a_migration_that_is_killed_in_any_step_is_finished_by_the_next(database: &Database) {
    let applied = |database: &Database| {
        database.sql("SELECT name FROM punctual_migrations WHERE applied_at IS NOT NULL ORDER BY 1")
    };
    let new = another(database);
    Store::migrate(&new.url).unwrap();
    let steps = applied(&new);
    let steps = Vec::from_iter(steps.lines());

    restore_version_1(database);
    let one_shots = database.count("true");
    let application = Application::connect(database);
    application.say(database.either(
        include_str!("../../src/jobs/store/sqlite/migrations/02_migrations.sql"),
        include_str!("../../src/jobs/store/postgres/migrations/02_migrations.sql"),
    ));
    application.say(&format!(
        "INSERT INTO punctual_migrations (name, oldest_release, applied_at) VALUES ('{}', '0.1.0', {});
         CREATE TABLE stop AS SELECT '' AS name; {}",
        steps[0],
        database.long_ago(),
        database.either(STOP_SQLITE, STOP_POSTGRES),
    ));

    let fleet = Fleet::new(Duration::from_secs(30));
    for (index, step) in steps.iter().enumerate().skip(1) {
        application.say(&format!("UPDATE stop SET name = '{step}'"));
        let process = fleet.spawn(&database.url);
        let earlier = steps[..index].join("\n");
        eventually("the step has run", || applied(database) == earlier && is_held(database));
        drop(process);
        assert_eq!(applied(database), earlier);
    }
    application.say("DELETE FROM stop");
    Store::open(&database.url).unwrap();
    assert_up_to_date(database);
    assert_eq!(database.count("true"), one_shots);
}

fn is_held(database: &Database) -> bool {
    #[cfg(feature = "sqlite")]
    if database.either(true, false) {
        let connection = database.connection();
        connection.busy_timeout(Duration::ZERO).unwrap();
        return connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK").is_err();
    }
    let asleep = "SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event = 'PgSleep'";
    database.sql(asleep) == "1"
}
