//! PostgreSQL reads only the rows that a call needs, whatever its statistics say.

use punctual::{Job, Jobs, OneShot, Priority, Store};

use crate::harness::{Database, HOUR, Replica, eventually, reporting};

/// A connection reports its reads as it closes. Before PostgreSQL 15 they show a moment later.
fn await_no_connections(database: &Database) {
    let others = "FROM pg_stat_activity WHERE datname = current_database()
        AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
    eventually("they have closed", || database.sql(&format!("SELECT count(*) {others}")) == "0");
}

const STOP_AUTOVACUUM: &str = "SELECT format(
        'ALTER TABLE %I SET (autovacuum_enabled = false);', tablename
    ) FROM pg_tables WHERE schemaname = 'public'";

pub fn drained_database() -> Database {
    let database = Database::postgres();
    Store::migrate(&database.url).unwrap();
    database.sql(&database.sql(STOP_AUTOVACUUM));
    database.sql("VACUUM ANALYZE");
    database
}

/// How many rows of the store's tables `work` reads. It must close its connections.
///
/// `writes` is how many one-shots it inserts or deletes at least, which shows that it is recorded.
pub fn rows_read_by(database: &Database, writes: usize, work: impl FnOnce()) -> usize {
    await_no_connections(database);
    database.sql("SELECT pg_stat_reset()");
    work();
    await_no_connections(database);
    let number = |query| database.sql(query).parse::<usize>().unwrap();
    let written = "SELECT n_tup_ins + n_tup_del FROM pg_stat_user_tables
        WHERE relname = 'punctual_one_shots'";
    eventually("the work is recorded", || number(written) >= writes);
    number("SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_user_tables")
}

/// The rows read so far through the indexes that meet a condition.
fn rows_read(database: &Database, indexes: &str) -> usize {
    await_no_connections(database);
    let query = format!("SELECT sum(idx_tup_fetch) FROM pg_stat_user_indexes WHERE {indexes}");
    database.sql(&query).parse().expect("there should be such an index")
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn claims_do_not_sort_the_backlog() {
    const DUE: usize = 20_000;
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    let urgent = OneShot::new("mail").priority(Priority::High);
    let reminder = |n: u32| urgent.clone().key(format!("reminder-{n}")).after(HOUR * (n + 1));
    replica.enqueue_all((0..60_000).map(reminder)).unwrap();
    replica.enqueue_all((0..DUE).map(|_| OneShot::new("mail"))).unwrap();
    database.sql("VACUUM ANALYZE");
    // Polling the status would count the whole backlog each time.
    let runs = replica.on_demand("mail");
    (0..DUE).for_each(|_| _ = runs.next());
    replica.stop();

    // Each one-shot was read to be claimed. With fewer reads recorded, the bound below proves nothing.
    eventually("the reads are recorded", || {
        rows_read(&database, "relname = 'punctual_one_shots'") >= DUE
    });
    let read = rows_read(&database, "indexrelname = 'punctual_one_shots_claimable'");
    assert!(read < DUE, "{read} rows were read");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn changing_one_job_does_not_read_them_all() {
    const JOBS: usize = 500;
    let database = Database::postgres();
    let jobs = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
    database.sql(&format!(
        "INSERT INTO punctual_jobs (name, revision) SELECT 'job-' || n, 1 FROM generate_series(1, {JOBS}) AS n"
    ));
    database.sql("VACUUM ANALYZE");
    jobs.pause("job-99").unwrap();
    drop(jobs);

    let read = || rows_read(&database, "indexrelname = 'punctual_jobs_pkey'");
    eventually("the reads are recorded", || read() > 0);
    assert!(read() < 100, "{} rows were read", read());
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn health_does_not_read_a_backlog_that_came_after_its_plan() {
    const BACKLOG: usize = 30_000;
    for database in [Database::postgres(), drained_database()] {
        let read = rows_read_by(&database, BACKLOG, || {
            let jobs = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
            // A store prepares its statements only after a few calls.
            (0..20).for_each(|_| _ = jobs.status("mail"));
            database.sql(&format!(
                "INSERT INTO punctual_one_shots (job, key, due_at)
                 SELECT 'mail', n, now() FROM generate_series(1, {BACKLOG}) AS n;
                 INSERT INTO punctual_triggers (job, key, revision, schedule)
                 SELECT 'mail', n, 1, 'every 1h' FROM generate_series(1, {BACKLOG}) AS n;
                 INSERT INTO punctual_detached_leases
                     (job, kind, key, lease_token, lease_until, is_cancelled, is_job_removed)
                 VALUES ('mail', 'one-shot', 'cancelled', 1, now() + '1 hour', true, false)"
            ));
            assert_eq!(jobs.health().unwrap()[0].name, "mail");
        });
        assert!(read < BACKLOG / 2, "{read} rows were read");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_limited_claim_does_not_read_a_backlog_that_came_after_its_plan() {
    const BACKLOG: usize = 30_000;
    for database in [Database::postgres(), drained_database()] {
        let read = rows_read_by(&database, BACKLOG, || {
            let (replica, (body, runs)) = (Replica::start(&database.url), reporting());
            let job = Job::on_demand("mail", body).max_running(2).rate_limit(1_000_000, HOUR);
            replica.add(job).unwrap();
            let run_some = || {
                for _ in 0..20 {
                    replica.enqueue(OneShot::new("mail")).unwrap();
                    runs.next();
                }
            };
            run_some();
            database.sql(&format!(
                "INSERT INTO punctual_one_shots (job, key, due_at)
                 SELECT 'mail', n, now() + '1 day' FROM generate_series(1, {BACKLOG}) AS n;
                 INSERT INTO punctual_triggers (job, key, revision, schedule, paused)
                 SELECT 'mail', n, 1, 'every 1h', true FROM generate_series(1, {BACKLOG}) AS n;
                 INSERT INTO punctual_grants (job, earlier, runs, claimed_at)
                 SELECT 'mail', 100 + n, 1, now() FROM generate_series(1, {BACKLOG}) AS n"
            ));
            run_some();
            replica.stop();
        });
        // A wrong plan reads a whole table for each claim.
        assert!(read < 5 * BACKLOG, "{read} rows were read");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_grouped_batch_reads_one_row_of_each_group_and_wakes_it_once() {
    const BATCHES: usize = 10;
    const GROUPS: usize = 20;
    for database in [Database::postgres(), drained_database()] {
        let read = rows_read_by(&database, BATCHES * 2_000, || {
            let replica = Replica::start(&database.url);
            let member = |n: usize| OneShot::new("mail").group((n % GROUPS).to_string());
            for _ in 0..BATCHES {
                replica.enqueue_all((0..2_000).map(member)).unwrap();
            }
            replica.stop();
        });
        assert!(read < 5 * BATCHES * GROUPS, "{read} rows were read");
        let wakes = database.sql("SELECT count(*) FROM punctual_wakes");
        assert_eq!(wakes, (BATCHES * GROUPS).to_string());
    }
}
