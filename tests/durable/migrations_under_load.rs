//! Migrating a PostgreSQL database that others are using, or own.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use punctual::{ErrorKind, Store};

use crate::fixtures::{assert_up_to_date, restore_version_1, restore_version_2};
use crate::harness::application::Application;
use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::Member;
use crate::harness::postgres::{Cluster, USER, psql};
use crate::harness::{Database, Kind, Replica, assert_refused, eventually};
use crate::pgbouncer::{PgBouncer, ROUND_ROBIN, session_state};

/// Locks the one-shots against a new column.
const WRITER: &str = "BEGIN; DELETE FROM punctual_one_shots WHERE false";
/// Locks none of our tables, but a concurrent index build waits for its snapshot.
const LONG_REPORT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1";

const BUILDS: &str = "pg_stat_activity WHERE datname = current_database() AND state = 'active'
    AND backend_type = 'client backend' AND query ~ '^CREATE INDEX CONCURRENTLY'";

fn version_1_beside(transaction: &str) -> (Database, Application) {
    let database = Database::postgres();
    restore_version_1(&database);
    let application = Application::connect(&database);
    application.say(transaction);
    (database, application)
}

fn await_waiting_build(database: &Database) {
    let waiting = format!("SELECT count(*) FROM {BUILDS} AND wait_event = 'virtualxid'");
    eventually("an index build waits", || database.sql(&waiting) == "1");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_migration_waits_for_an_open_transaction_without_blocking_other_writers() {
    let (database, application) = version_1_beside(WRITER);
    thread::scope(|scope| {
        let migration = scope.spawn(|| Store::migrate(&database.url));
        let is_altering = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
            WHERE datname = current_database() AND NOT granted AND mode = 'AccessExclusiveLock'";
        let other = Application::connect(&database);
        other.say("SET statement_timeout = '20s'");
        for key in ["a", "b", "c"] {
            eventually("the migration waits for the table", || database.sql(is_altering) == "1");
            other.say(&format!(
                "INSERT INTO punctual_one_shots (job, key, due_at) VALUES ('other', '{key}', now())"
            ));
        }
        assert!(!migration.is_finished());
        application.say("COMMIT");
        migration.join().unwrap().unwrap();
    });
    assert_up_to_date(&database);
    assert_eq!(database.count("job = 'other'"), 3);
}

#[test]
#[ignore = "starts a PostgreSQL cluster and PgBouncer"]
fn a_migration_that_runs_out_of_time_has_stopped_and_can_be_resumed() {
    let pgbouncer = PgBouncer::start(Cluster::shared(), "");
    let scenario = |transaction, is_pooled| {
        let (database, application) = version_1_beside(transaction);
        let url = if is_pooled { pgbouncer.url(&database.url) } else { database.url.clone() };
        let error = assert_refused(&url, ErrorKind::Store, "could not be migrated within 30s");
        assert!(error.to_string().contains("`Store::migrate`"), "{error}");
        let running = "SELECT query FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = 'punctual' AND state <> 'idle'";
        assert_eq!(database.sql(running), "", "pooled: {is_pooled}");

        application.say("COMMIT");
        Store::open_existing(&url).unwrap_err();
        Store::open(&url).unwrap();
        assert_up_to_date(&database);
    };
    thread::scope(|scope| {
        for (transaction, is_pooled) in [(WRITER, false), (LONG_REPORT, false), (LONG_REPORT, true)]
        {
            scope.spawn(move || scenario(transaction, is_pooled));
        }
    });
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_index_build_blocks_no_writer_and_outlasts_a_kill_and_the_timeouts_of_the_account() {
    Member::run_if_child(crate::migrations::migrate);
    let (database, application) = version_1_beside(LONG_REPORT);
    let url =
        format!("{}?options=-c%20lock_timeout%3D1%20-c%20statement_timeout%3D1500", database.url);
    let fleet = Fleet::new(Duration::from_secs(30));

    // The server ends one build, which leaves an invalid index. The next outlives its process.
    let mut first = Process::spawn(fleet.command(&url).stderr(Stdio::null()));
    await_waiting_build(&database);
    database.sql(&format!("SELECT pg_terminate_backend(pid) FROM {BUILDS}"));
    eventually("the first process fails", || first.has_ended());
    assert_eq!(database.sql("SELECT count(*) FROM pg_index WHERE NOT indisvalid"), "1");
    let second = fleet.spawn(&url);
    await_waiting_build(&database);
    drop(second);

    thread::scope(|scope| {
        let third = scope.spawn(|| Store::migrate(&url));
        assert!(Application::connect(&database).enqueue("mail", "new", b"", UNIX_EPOCH));
        database.sql("UPDATE punctual_jobs SET paused = paused");
        let is_old = format!("SELECT now() - query_start > '3s' FROM {BUILDS}");
        eventually("one build has outlasted the timeouts", || database.sql(&is_old) == "t");
        application.say("COMMIT");
        third.join().unwrap().unwrap();
    });
    assert_up_to_date(&database);
}

#[test]
#[ignore = "starts a PostgreSQL cluster and PgBouncer"]
fn several_migrate_a_named_schema_through_a_pooler_and_leave_no_session_state() {
    let database = Database::postgres();
    restore_version_1(&database);
    database.sql("ALTER SCHEMA public RENAME TO \"Billing\"; CREATE SCHEMA public");
    let pgbouncer = PgBouncer::start(Cluster::shared(), ROUND_ROBIN);
    let pooled = pgbouncer.url(&database.url);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| Store::migrate(&format!("{pooled}?schema=Billing")).unwrap());
        }
    });
    assert_eq!(session_state(&pooled), "");
    database.sql("DROP SCHEMA public; ALTER SCHEMA \"Billing\" RENAME TO public");
    assert_up_to_date(&database);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_account_that_cannot_migrate_is_told_how_and_keeps_its_rights_afterwards() {
    let database = Database::postgres();
    restore_version_1(&database);
    psql(
        &database.url,
        &format!(
            "CREATE ROLE tenant LOGIN PASSWORD '{}'; GRANT CREATE ON SCHEMA public TO tenant;
             GRANT SELECT ON punctual_schema TO tenant;
             GRANT SELECT, INSERT, UPDATE, DELETE ON punctual_jobs, punctual_one_shots TO tenant",
            crate::harness::postgres::PASSWORD
        ),
    );
    let tenant = database.url.replace(USER, "tenant");
    let error = assert_refused(&tenant, ErrorKind::Store, "`Store::migrate`");
    assert!(error.to_string().contains("GRANT SELECT, INSERT, UPDATE, DELETE"), "{error}");
    assert_eq!(database.sql("SELECT to_regclass('punctual_migrations')"), "");

    Store::migrate(&database.url).unwrap();
    Replica::start(&tenant).catch_up();
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn autovacuum_may_work_faster_on_the_tables_where_runs_leave_dead_rows() {
    let database = Database::postgres();
    restore_version_2(&database);
    Store::migrate(&database.url).unwrap();
    let tables = database.sql(
        "SELECT string_agg(substr(relname, 10), ' ' ORDER BY relname) FROM pg_class
         WHERE 'autovacuum_vacuum_cost_limit=2000' = ANY (reloptions)",
    );
    assert_eq!(tables, "checkpoints history one_shots triggers wakes");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_accounts_of_a_version_2_database_need_no_new_grants() {
    let database = Database::postgres();
    restore_version_2(&database);
    database.sql(&format!(
        "CREATE ROLE worker LOGIN PASSWORD '{0}'; CREATE ROLE web_tier LOGIN PASSWORD '{0}';
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO worker;
         GRANT SELECT, INSERT, UPDATE ON punctual_one_shots TO web_tier",
        crate::harness::postgres::PASSWORD
    ));
    Store::migrate(&database.url).unwrap();

    // The documented statement adds one key, and replaces a one-shot in each state.
    let web_tier = Database { url: database.url.replace(USER, "web_tier"), kind: Kind::Postgres };
    let application = Application::connect(&web_tier);
    let keys = ["new", "waiting-low", "retrying-low", "running-low", "failed-low"];
    for key in keys {
        assert!(application.enqueue("mail", key, b"own", UNIX_EPOCH), "{key}");
    }
    assert_eq!(database.count("payload = 'own'"), keys.len());

    let worker = Replica::start(&database.url.replace(USER, "worker"));
    assert!(worker.cancel("mail", "running-high").unwrap());
    worker.on_demand("mail");
    eventually("they have run", || database.count("payload = 'own'") == 0);
}
