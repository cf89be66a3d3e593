//! Admission on PostgreSQL reads only the rows that it needs, however large or many the groups.
//!
//! Each test starts with statistics that were taken of a drained queue, which make any scan look free.

use punctual::prelude::*;
use punctual::{Job, OneShot, Run, Store};

use crate::harness::{Database, HOUR, Replica, gated, reporting};
use crate::postgres_plans::{drained_database, rows_read_by};

/// Inserts one-shots of `mail` as an application would, with its own settings. The group and the
/// due time are SQL that may use the row's number, `n`.
fn insert(database: &Database, rows: usize, group: &str, due_at: &str) {
    let read = rows_read_by(database, rows, || {
        database.sql(&format!(
            "INSERT INTO punctual_one_shots (job, key, due_at, group_name)
             SELECT 'mail', n, {due_at}, {group} FROM generate_series(1, {rows}) AS n"
        ));
    });
    assert!(read < 5 * rows, "inserting read {read} rows");
}

/// It does not poll, so what it reads does not grow with the time that a test takes.
fn quiet_replica(database: &Database) -> Replica {
    Replica::with(4, Store::open(&database.url).unwrap().lease(HOUR).poll_interval(HOUR))
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_saturated_group_is_not_read_to_run_a_group_of_one() {
    const BACKLOG: usize = 10_000;
    const RUNS: usize = 5;
    let database = drained_database();
    insert(&database, BACKLOG, "'large'", "now()");

    for statistics in ["stale", "fresh"] {
        for slots in [1, 2] {
            let read = rows_read_by(&database, 2 * RUNS, || {
                let replica = quiet_replica(&database);
                let ((large, large_runs, gate), (small, small_runs)) = (gated(), reporting());
                let body = move |run: &Run| {
                    if run.group() == Some("large") { large(run) } else { small(run) }
                };
                let job = Job::on_demand("mail", body);
                replica
                    .add(if slots == 1 { job.in_order() } else { job.max_running_per_group(slots) })
                    .unwrap();
                (0..slots).for_each(|_| _ = large_runs.next());
                for _ in 0..RUNS {
                    replica.enqueue(OneShot::new("mail").group("small")).unwrap();
                    small_runs.next();
                    gate.send(Ok(())).unwrap();
                    large_runs.next();
                }
                replica.executor.shutdown();
                drop(gate);
                replica.stop();
            });
            assert!(
                read < BACKLOG / 2,
                "{read} rows, with {slots} slots and {statistics} statistics"
            );
        }
        database.sql("ANALYZE");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn each_of_very_many_groups_of_one_costs_a_few_rows() {
    const GROUPS: usize = 4_000;
    /// Those whose numbers start with 1.
    const DUE: usize = 1_111;
    const RUNS: usize = 5;
    let database = drained_database();
    insert(&database, GROUPS, "'tenant-' || n", "now() + interval '1 day'");
    let start = || {
        let (replica, (body, runs)) = (quiet_replica(&database), reporting());
        replica.add(Job::on_demand("mail", body).max_running_per_group(2)).unwrap();
        (replica, runs)
    };

    let read = rows_read_by(&database, RUNS, || {
        let (replica, runs) = start();
        (0..RUNS).for_each(|_| _ = replica.enqueue(OneShot::new("mail")).unwrap());
        (0..RUNS).for_each(|_| _ = runs.next());
        database.await_admission();
        replica.stop();
    });
    assert!(read < 20 * GROUPS, "giving each group its timer read {read} rows");

    let read = rows_read_by(&database, RUNS, || {
        let (replica, runs) = start();
        for _ in 0..RUNS {
            replica.enqueue(OneShot::new("mail").group("newcomer")).unwrap();
            runs.next();
        }
        replica.stop();
    });
    assert!(read < GROUPS, "a newcomer read {read} rows");

    database.sql("UPDATE punctual_one_shots SET due_at = now() WHERE group_name < 'tenant-2'");
    let read = rows_read_by(&database, DUE, || {
        let (replica, runs) = start();
        (0..DUE).for_each(|_| _ = runs.next());
        replica.stop();
    });
    assert!(read < 50 * DUE, "the drain read {read} rows");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn one_groups_many_wakes_do_not_delay_another() {
    const WAKES: usize = 200_000;
    let database = drained_database();
    // Each enqueue that is made while no process runs the job leaves one like these.
    database.sql(&format!(
        "INSERT INTO punctual_wakes (job, after_job, group_name)
         SELECT 'mail', '', 'noisy' FROM generate_series(1, {WAKES})"
    ));
    let replica = quiet_replica(&database);
    replica.enqueue(OneShot::new("mail").group("quiet")).unwrap();
    // Wakes are deleted by the round that admits the one-shot, so this counts them at that moment.
    database.sql(
        "CREATE TABLE noted (wakes bigint);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN INSERT INTO noted SELECT count(*) FROM punctual_wakes; RETURN NULL; END $$;
         CREATE TRIGGER note AFTER UPDATE OF is_group_head ON punctual_one_shots
             FOR EACH ROW EXECUTE FUNCTION note()",
    );
    replica.on_demand("mail").next();
    assert_eq!(database.sql("SELECT wakes FROM noted"), (WAKES + 1).to_string());
}
