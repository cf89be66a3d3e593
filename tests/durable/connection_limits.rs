//! How many of the server's connections a store takes.

use std::thread;
use std::time::Duration;

use punctual::{
    ErrorKind, Job, Jobs, OneShot, Outcome, Schedule, ScheduledThreadPoolExecutor, Store,
};

use crate::harness::postgres::Session;
use crate::harness::{Database, HOUR, POLL, Replica, eventually, gated};

/// Looks at the server's list of sessions, through a connection that is not among the store's.
struct Sessions(Session);

impl Sessions {
    fn of(database: &Database) -> Self {
        Self(Session::open(&database.url))
    }

    fn count(&self) -> usize {
        let ours = "SELECT FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = 'punctual'";
        self.0.wait(self.0.client.query(ours, &[])).unwrap().len()
    }
}

/// Makes the store's calls overlap, since each insert takes a while.
fn make_a_burst(database: &Database, jobs: &Jobs, mut meanwhile: impl FnMut()) {
    database.sql(
        "CREATE OR REPLACE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN PERFORM pg_sleep(0.01); RETURN NULL; END $$;
         DROP TRIGGER IF EXISTS linger ON punctual_one_shots;
         CREATE TRIGGER linger AFTER INSERT ON punctual_one_shots EXECUTE FUNCTION linger()",
    );
    let call = || {
        for _ in 0..5 {
            jobs.enqueue_all([OneShot::new("mail"), OneShot::new("mail")]).unwrap();
            jobs.statuses().unwrap();
        }
    };
    thread::scope(|scope| {
        let callers = [(); 8].map(|()| scope.spawn(call));
        eventually("the calls have ended", || {
            meanwhile();
            callers.iter().all(|caller| caller.is_finished())
        });
    });
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn after_a_burst_an_idle_worker_holds_two_connections_and_an_idle_client_one() {
    let database = Database::postgres();
    let sessions = Sessions::of(&database);
    let worker = Replica::with(2, Store::open(&database.url).unwrap());
    worker.on_demand("mail");
    worker.recurring("report", Schedule::fixed_rate(HOUR));
    let client = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
    make_a_burst(&database, &worker, || ());
    make_a_burst(&database, &client, || ());
    assert!(sessions.count() > 3);
    eventually("the spare connections are closed", || sessions.count() == 3);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_busy_worker_stays_within_its_limit_and_does_all_its_work() {
    for limit in 1..=3 {
        let database = Database::postgres();
        let sessions = Sessions::of(&database);
        let store = Store::open(&database.url).unwrap().poll_interval(POLL);
        let worker = Replica::with(2, store.max_connections(limit));
        worker.on_demand("mail");
        make_a_burst(&database, &worker, || assert!(sessions.count() <= limit, "limit {limit}"));
        database.seed("mail", 0..1);
        worker.await_status("mail", |status| status.successes == 81);
        assert!(sessions.count() <= limit, "limit {limit}");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn on_a_single_connection_a_call_that_hangs_gives_way_to_renewals() {
    let database = Database::postgres();
    let store = Store::open(&database.url).unwrap().lease(Duration::from_secs(4));
    let worker = Replica::with(2, store.max_connections(1));
    let (body, runs, gate) = gated();
    worker.add(Job::on_demand("export", body)).unwrap();
    worker.submit("export", "long");
    let run = runs.next();

    // The insert would hold the connection for longer than the lease.
    database.sql(
        "CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN PERFORM pg_sleep(60); RETURN new; END $$;
         CREATE TRIGGER hang BEFORE INSERT ON punctual_one_shots
             FOR EACH ROW EXECUTE FUNCTION hang()",
    );
    assert_eq!(worker.enqueue(OneShot::new("mail")).unwrap_err().kind(), ErrorKind::Store);
    assert!(!run.is_cancelled());
    drop(gate);
    worker.await_status("export", |status| status.successes == 1);
    assert_eq!(worker.outcomes("export"), [Outcome::Success]);
}

#[test]
fn a_limit_of_zero_is_refused_and_any_other_is_ignored_in_memory() {
    let executor = ScheduledThreadPoolExecutor::new(1).unwrap();
    let store = |limit| Store::open("memory:").unwrap().max_connections(limit);
    let error = Jobs::with_store(&executor, store(0)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidConfig);
    assert!(error.to_string().contains("`max_connections`"), "{error}");
    Replica::with(1, store(1)).catch_up();
}
