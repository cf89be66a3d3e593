//! Looking at a store needs only the right to read.

use punctual::{Error, ErrorKind, Job, Jobs, OneShot, Query, Schedule, Store, Trigger};

use crate::fixtures::restore_version_2;
use crate::harness::{Database, HOUR, Replica};

on_each_database![
    every_change_is_refused_though_the_account_may_write,
    tables_that_are_missing_or_out_of_date_are_refused,
];

/// Leaves a recurring job, and a job with a success, a waiting one-shot and a trigger.
fn fill(url: &str) {
    let replica = Replica::start(url);
    replica.recurring("report", Schedule::fixed_rate(HOUR));
    replica.on_demand("mail");
    replica.submit("mail", "done");
    replica.await_status("mail", |status| status.successes == 1);
    replica.enqueue(OneShot::new("mail").key("later").after(HOUR)).unwrap();
    replica.set_trigger(Trigger::new("mail", "digest", Schedule::fixed_rate(HOUR))).unwrap();
    replica.stop();
}

fn look(url: &str) -> Jobs {
    Jobs::client(Store::open_read_only(url).unwrap()).unwrap()
}

/// Makes every call that only reads.
fn assert_shows_what_was_filled(jobs: &Jobs) {
    let mail = Query::job("mail");
    assert_eq!(jobs.health().unwrap().len(), 2);
    assert_eq!(jobs.statuses().unwrap().len(), 2);
    assert_eq!(jobs.status("mail").unwrap().successes, 1);
    assert_eq!(jobs.history(&mail).unwrap().items[0].key, "done");
    assert_eq!(jobs.history(&mail.clone().key("done")).unwrap().items.len(), 1);
    assert_eq!(jobs.one_shots(&mail).unwrap().items[0].key, "later");
    assert_eq!(jobs.count_one_shots(&mail, 10).unwrap(), 1);
    assert_eq!(jobs.triggers(&mail).unwrap().items[0].key, "digest");
    assert!(jobs.failed("mail", 10).unwrap().is_empty());
    assert!(jobs.running().unwrap().is_empty());
    assert!(jobs.instances().unwrap().is_empty());
}

#[track_caller]
fn assert_read_only<T>(outcome: Result<T, Error>) {
    let error = outcome.err().expect("the change should be refused");
    assert_eq!(error.kind(), ErrorKind::Store, "{error}");
    assert!(error.to_string().contains("opened read-only"), "{error}");
}

fn every_change_is_refused_though_the_account_may_write(database: &Database) {
    fill(&database.url);
    let (jobs, hourly) = (look(&database.url), Schedule::fixed_rate(HOUR));
    assert_read_only(jobs.enqueue(OneShot::new("mail")));
    assert_read_only(jobs.enqueue_all((0..2_000).map(|_| OneShot::new("mail"))));
    assert_read_only(jobs.cancel("mail", "later"));
    assert_read_only(jobs.cancel_all(&Query::job("mail")));
    assert_read_only(jobs.pause("report"));
    assert_read_only(jobs.resume("report"));
    assert_read_only(jobs.run_now("report"));
    assert_read_only(jobs.reschedule("report", hourly.clone()));
    assert_read_only(jobs.set_trigger(Trigger::new("mail", "other", hourly)));
    assert_read_only(jobs.remove_trigger("mail", "digest"));
    assert_read_only(jobs.remove("mail"));

    let worker = Replica::with(1, Store::open_read_only(&database.url).unwrap());
    assert_read_only(worker.add(Job::on_demand("mail", |_| Ok(()))));
    assert_shows_what_was_filled(&jobs);
}

fn tables_that_are_missing_or_out_of_date_are_refused(database: &Database) {
    let refusal = || Store::open_read_only(&database.url).unwrap_err().to_string();
    assert!(refusal().contains(database.either("does not exist", "no punctual tables")));
    restore_version_2(database);
    assert!(refusal().contains("older release"));
}

#[cfg(feature = "postgres")]
mod on_postgres {
    use super::*;
    use crate::harness::postgres::{Cluster, PASSWORD, USER};

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn an_account_is_asked_only_for_the_right_to_read() {
        let database = Database::postgres();
        fill(&database.url);
        database.sql(&format!(
            "CREATE ROLE onlooker LOGIN PASSWORD '{PASSWORD}';
             GRANT SELECT ON punctual_schema, punctual_migrations TO onlooker"
        ));
        let url = database.url.replacen(USER, "onlooker", 1);
        let advice = Store::open_read_only(&url).unwrap_err().to_string();
        assert!(!advice.contains("DELETE"), "{advice}");
        database.sql(&advice[advice.find("GRANT").unwrap()..]);
        assert_shows_what_was_filled(&look(&url));
    }

    #[test]
    #[ignore = "starts two PostgreSQL clusters"]
    fn a_standby_will_do_unless_the_url_asks_for_the_primary() {
        let primary = Cluster::start();
        fill(&primary.url());
        let standby = primary.start_standby();
        primary.crash();
        let both = standby.url().replace('@', &format!("@127.0.0.1:{},", primary.port()));
        for url in [standby.url(), both] {
            assert_shows_what_was_filled(&look(&url));
            let refusal = Store::open_read_only(&format!("{url}?target_session_attrs=primary"));
            assert!(refusal.unwrap_err().to_string().contains("read-only"));
        }
    }
}

#[cfg(all(feature = "sqlite", target_os = "linux"))]
mod on_sqlite {
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::{fs, thread};

    use rustix::process::{Uid, geteuid};

    use super::*;

    fn set_mode(path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Root may write anywhere. On Linux one thread can give that up.
    fn unprivileged<T: Send>(work: impl FnOnce() -> T + Send) -> T {
        let demoted = || {
            if geteuid().is_root() {
                rustix::thread::set_thread_uid(Uid::from_raw(65_534)).unwrap();
            }
            work()
        };
        thread::scope(|scope| scope.spawn(demoted).join().unwrap())
    }

    #[test]
    fn a_read_only_file_is_read_and_nothing_is_left_beside_it() {
        for (journal_mode, folder_mode) in [("wal", 0o555), ("wal", 0o777), ("delete", 0o555)] {
            let database = Database::sqlite();
            Store::migrate(&database.url).unwrap();
            fill(&database.url);
            // A copy has no connection that is still closing.
            let folder = tempfile::tempdir().unwrap();
            let copy = folder.path().join("a copy?.db");
            database.sql(&format!("VACUUM INTO '{}'", copy.display()));
            let connection = rusqlite::Connection::open(&copy).unwrap();
            connection.pragma_update(None, "journal_mode", journal_mode).unwrap();
            drop(connection);
            set_mode(&copy, 0o444);
            set_mode(folder.path(), folder_mode);

            let url = format!("sqlite:{}", copy.display()).replace('?', "%3F") + "?mode=ro";
            unprivileged(|| assert_shows_what_was_filled(&look(&url)));
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "{journal_mode}");
            set_mode(folder.path(), 0o700);
        }
    }

    #[test]
    fn a_reader_follows_a_service_that_starts_and_stops() {
        let database = Database::sqlite();
        Store::migrate(&database.url).unwrap();
        assert_eq!(database.sql("PRAGMA journal_mode = wal"), "wal");
        set_mode(database.path().parent().unwrap(), 0o755);
        let jobs = unprivileged(|| look(&database.url));
        let waiting = || unprivileged(|| jobs.count_one_shots(&Query::job("mail"), 10).unwrap());
        for enqueued in 1..=2 {
            let service = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
            service.enqueue(OneShot::new("mail")).unwrap();
            assert_eq!(waiting(), enqueued);
            drop(service);
            assert_eq!(waiting(), enqueued);
        }
    }
}
