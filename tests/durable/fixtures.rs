//! Databases that the first release wrote. Every later release must open them and carry on.
//!
//! The files are never regenerated. A new version of the schema adds a pair of its own.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use punctual::{Job, Retry, Schedule, Store};

use crate::harness::{Database, HOUR, Kind, Replica, WEEK, reporting};

on_each_database![
    a_version_1_database_keeps_its_jobs_and_one_shots,
    a_version_1_database_ends_up_with_the_same_tables_as_a_new_one,
];

/// When everything in the files fell due, since the Unix epoch.
const DUE: Duration = Duration::from_secs(1_700_000_000);

pub fn restore_version_1(database: &Database) {
    match database.kind {
        #[cfg(feature = "sqlite")]
        Kind::Sqlite(_) => {
            std::fs::write(database.path(), include_bytes!("../data/store-v1.sqlite")).unwrap();
        }
        #[cfg(feature = "postgres")]
        Kind::Postgres => drop(database.sql(include_str!("../data/store-v1.postgres.sql"))),
    }
}

fn a_version_1_database_keeps_its_jobs_and_one_shots(database: &Database) {
    restore_version_1(database);
    let replica = Replica::start(&database.url);

    let failed = &replica.failed("mail", 10).unwrap()[0];
    assert_eq!((&*failed.key, &*failed.payload), ("failed", &b"\0\xff"[..]));
    assert_eq!((failed.due_at, failed.attempts, &*failed.error), (UNIX_EPOCH + DUE, 1, "bounced"));
    let mail = replica.status("mail").unwrap();
    assert_eq!((mail.successes, mail.failures, mail.last_error.unwrap()), (1, 2, "bounced".into()));

    let (body, runs) = reporting();
    replica.add(Job::on_demand("mail", body).retry(Retry::fixed(2, HOUR))).unwrap();
    let ran = [(); 3].map(|()| runs.next());
    assert!(ran.iter().all(|run| run.due_at() == UNIX_EPOCH + DUE));
    let attempts: BTreeMap<_, _> = ran.iter().map(|run| (run.key(), run.attempt())).collect();
    assert_eq!(attempts, [("abandoned", 1), ("due", 1), ("retrying", 2)].into());
    replica.await_status("mail", |status| (status.successes, status.waiting) == (4, 1));
    assert!(replica.cancel("mail", "distant").unwrap());

    // The declarations are unchanged, so the one keeps its grid and the other its settings.
    let due_at = replica.recurring("report", Schedule::fixed_rate(WEEK)).next().due_at();
    assert_eq!(due_at.duration_since(UNIX_EPOCH + DUE).unwrap().as_nanos() % WEEK.as_nanos(), 0);
    replica.recurring("sweep", Schedule::fixed_delay(WEEK));
    let sweep = replica.status("sweep").unwrap();
    assert!(sweep.paused);
    assert_eq!(sweep.schedule, Some(Schedule::fixed_delay(HOUR).jitter(HOUR / 60)));

    #[cfg(feature = "cron")]
    {
        let cron = "30 2 * * *".parse::<punctual::Cron>().unwrap().in_zone("Europe/Berlin");
        assert_eq!(
            replica.status("nightly").unwrap().schedule,
            Some(Schedule::cron(cron.unwrap()))
        );
    }
}

/// An empty database of the same kind.
pub fn another(database: &Database) -> Database {
    match database.kind {
        #[cfg(feature = "sqlite")]
        Kind::Sqlite(_) => Database::sqlite(),
        #[cfg(feature = "postgres")]
        Kind::Postgres => Database::postgres(),
    }
}

/// Asserts that the tables, indexes and recorded steps are those of a new store.
#[track_caller]
pub fn assert_up_to_date(database: &Database) {
    let definitions = |database: &Database| {
        database.sql(database.either(
            "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND name GLOB 'punctual_*'
             UNION SELECT name FROM punctual_migrations ORDER BY 1",
            "SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default,
                 collation_name, generation_expression)
             FROM information_schema.columns WHERE table_name ~ '^punctual_'
             UNION SELECT concat(pg_get_indexdef(indexrelid), indisvalid) FROM pg_index
                 WHERE indrelid::regclass::text ~ '^punctual_'
             UNION SELECT concat(name, applied_at IS NULL) FROM punctual_migrations ORDER BY 1",
        ))
    };
    let new = another(database);
    Store::open(&new.url).unwrap();
    assert_eq!(definitions(database), definitions(&new));
}

fn a_version_1_database_ends_up_with_the_same_tables_as_a_new_one(database: &Database) {
    restore_version_1(database);
    let files = || {
        let files = "SELECT relfilenode FROM pg_class WHERE relname IN ('punctual_jobs', 'punctual_one_shots') ORDER BY 1";
        database.sql(database.either("SELECT 0", files))
    };
    let before = files();
    Store::open(&database.url).unwrap();
    assert_up_to_date(database);
    assert_eq!(files(), before, "a table was rewritten");
    assert_eq!(database.sql("SELECT version FROM punctual_schema"), "1");
}
