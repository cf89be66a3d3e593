//! A SQLite file that others read, write or delete while a store has it open.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use punctual::{ErrorKind, OneShot};

use crate::harness::application::documented_statement;
use crate::harness::{Database, Replica, WEEK, eventually};

fn has_log(database: &Database) -> bool {
    database.sql("PRAGMA journal_mode") == "wal"
}

/// Raises the flag when dropped, so that a failed assertion also stops the threads that watch it.
struct RaiseOnDrop<'a>(&'a AtomicBool);

impl Drop for RaiseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn no_call_succeeds_on_a_file_that_was_deleted_moved_or_replaced() {
    let delete = |path: &str| fs::remove_file(path).unwrap();
    let rename = |path: &str| fs::rename(path, format!("{path}.old")).unwrap();
    let replace = |path: &str| {
        rename(path);
        fs::copy(format!("{path}.old"), path).unwrap();
    };
    for (suffix, mishap) in
        [("", &delete as &dyn Fn(&str)), ("", &rename), ("", &replace), ("-wal", &delete)]
    {
        let database = Database::sqlite();
        let replica = Replica::start(&database.url);
        replica.submit("mail", "a");
        if suffix.is_empty() || has_log(&database) {
            mishap(&format!("{}{suffix}", database.path().display()));
            let write = replica.enqueue(OneShot::new("mail")).unwrap_err();
            for error in [write, replica.statuses().unwrap_err()] {
                assert_eq!(error.kind(), ErrorKind::Store);
                assert!(error.to_string().contains("deleted, moved or replaced"), "{error}");
            }
        }
    }
}

#[test]
fn readers_that_overlap_on_a_rollback_journal_do_not_starve_a_write() {
    let database = Database::sqlite();
    database.sql("CREATE TABLE orders (id)");
    let replica = Replica::start(&database.url);
    let (reads, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let read_slowly = |millis| {
        let reader = database.connection();
        while !is_done.load(SeqCst) {
            reader.execute_batch("BEGIN; SELECT count(*) FROM orders").unwrap();
            reads.fetch_add(1, SeqCst);
            thread::sleep(Duration::from_millis(millis));
            reader.execute_batch("COMMIT").unwrap();
        }
    };
    thread::scope(|scope| {
        let _stop = RaiseOnDrop(&is_done);
        for millis in (0..8).map(|reader| 150 + 13 * reader) {
            scope.spawn(move || read_slowly(millis));
        }
        for round in 1..=4 {
            eventually("the readers are busy", || reads.load(SeqCst) >= 16 * round);
            replica.enqueue(OneShot::new("mail")).unwrap();
        }
    });
    assert_eq!(database.count("true"), 4);
}

#[test]
fn reports_that_follow_one_another_do_not_let_the_log_grow() {
    const MIB: usize = 1 << 20;

    let database = Database::sqlite();
    database.sql("PRAGMA journal_mode = WAL");
    let replicas = [(); 2].map(|()| Replica::start(&database.url));
    database.seed("backlog", 0..20_000);
    let log = format!("{}-wal", database.path().display());
    let (reports, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        let _stop = RaiseOnDrop(&is_done);
        for replica in &replicas {
            scope.spawn(|| {
                while !is_done.load(SeqCst) {
                    replica.statuses().unwrap();
                    reports.fetch_add(1, SeqCst);
                }
            });
        }
        // Tying the writes to the reports keeps the bound the same on a machine of any speed.
        for round in 0..64 {
            let seen = reports.load(SeqCst);
            eventually("another report has ended", || reports.load(SeqCst) > seen);
            let large = OneShot::new("mail").key("large").payload(vec![round; MIB]);
            replicas[0].enqueue(large).unwrap();
            let size = fs::metadata(&log).unwrap().len() as usize;
            assert!(size < 40 * MIB, "the log has {size} bytes");
        }
    });
}

#[test]
fn an_insert_with_a_due_time_in_another_unit_is_refused() {
    let database = Database::sqlite();
    let replica = Replica::start(&database.url);
    let insert = |due_at: u128| {
        let values = ("mail", "a", &b""[..], i64::try_from(due_at).unwrap());
        database.connection().execute(documented_statement(), values)
    };
    let due = (SystemTime::now() + WEEK).duration_since(UNIX_EPOCH).unwrap();
    for right in [0, due.as_micros()] {
        for wrong in [WEEK.as_secs().into(), due.as_secs().into(), due.as_millis(), due.as_nanos()]
        {
            let error = insert(wrong).unwrap_err();
            assert!(error.to_string().contains("microseconds"), "{error}");
        }
        insert(right).unwrap();
    }
    assert_eq!(replica.status("mail").unwrap().waiting, 1);
}
