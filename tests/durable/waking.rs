//! Hearing of another process's work without waiting for a poll.

use punctual::{Jobs, OneShot, Store};

use crate::harness::fleet::{Fleet, run_to_end};
use crate::harness::member::Member;
use crate::harness::postgres::Cluster;
use crate::harness::{Database, HOUR, Replica, Runs, eventually};
use crate::pgbouncer::{PgBouncer, ROUND_ROBIN, session_state};

fn rarely_polling(url: &str) -> Store {
    Store::open(url).unwrap().poll_interval(HOUR).lease(HOUR)
}

/// Several in a row, since a listener that has only just connected looks for work anyway.
fn assert_each_enqueue_runs(database: &Database, runs: &Runs) {
    let other = Replica::with(1, rarely_polling(&database.url));
    for _ in 0..3 {
        let key = other.enqueue(OneShot::new("mail")).unwrap();
        assert_eq!(runs.next().key(), key);
        // A replica also looks for more work as it writes an outcome.
        eventually("its outcome is written", || database.count("true") == 0);
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_process_that_enqueues_and_exits_wakes_a_replica() {
    Member::run_if_child(|member| {
        Jobs::client(member.store()).unwrap().enqueue(OneShot::new("mail")).unwrap();
    });
    let database = Database::postgres();
    let replica = Replica::with(2, rarely_polling(&database.url));
    let runs = replica.on_demand("mail");
    let fleet = Fleet::new(HOUR);
    for _ in 0..3 {
        run_to_end(&mut fleet.command(&database.url));
        runs.next();
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_listening_connection_that_is_killed_or_goes_silent_loses_nothing() {
    let database = Database::postgres();
    let link = database.link();
    let replica = Replica::with(2, rarely_polling(&link.url));
    let runs = replica.on_demand("mail");
    assert_each_enqueue_runs(&database, &runs);

    database.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE datname = current_database() AND application_name = 'punctual'",
    );
    assert_each_enqueue_runs(&database, &runs);

    link.cut();
    link.mend();
    assert_each_enqueue_runs(&database, &runs);
}

#[test]
#[ignore = "starts a PostgreSQL cluster and PgBouncer"]
fn a_store_listens_through_a_session_pooler() {
    let database = Database::postgres();
    let pgbouncer = PgBouncer::start(Cluster::shared(), "pool_mode = session");
    let replica = Replica::with(2, rarely_polling(&pgbouncer.url(&database.url)));
    assert_each_enqueue_runs(&database, &replica.on_demand("mail"));
}

#[test]
#[ignore = "starts a PostgreSQL cluster and PgBouncer"]
fn behind_a_transaction_pooler_a_store_polls_and_leaves_no_session_listening() {
    for settings in ["default_pool_size = 1", "", ROUND_ROBIN] {
        let database = Database::postgres();
        let pgbouncer = PgBouncer::start(Cluster::shared(), settings);
        let url = pgbouncer.url(&database.url);
        let replica = Replica::start(&url);
        assert_each_enqueue_runs(&database, &replica.on_demand("mail"));
        assert_eq!(session_state(&url), "", "{settings}");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_client_that_enqueues_now_and_then_wakes_a_replica_each_time() {
    let database = Database::postgres();
    let replica = Replica::with(2, rarely_polling(&database.url));
    let runs = replica.on_demand("mail");
    // After its first few calls, it sends each notice in the round trip of its enqueue.
    let client = Jobs::client(rarely_polling(&database.url)).unwrap();
    for _ in 0..12 {
        let key = client.enqueue(OneShot::new("mail")).unwrap();
        assert_eq!(runs.next().key(), key);
        eventually("its outcome is written", || database.count("true") == 0);
    }
}
