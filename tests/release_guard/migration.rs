//! A replica of 0.1.0 runs on while today's code migrates its database, and restarts afterwards.

use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use punctual::Store;

use crate::harness::application::Application;
use crate::harness::fleet::{Fleet, Process};
use crate::harness::{Database, Replica, eventually};
use crate::release::start_old;

on_each_database![
    an_old_replica_runs_on_while_a_new_one_starts,
    an_old_replica_runs_on_while_a_migration_waits_for_a_reader,
    an_old_replica_runs_on_while_a_migration_waits_for_an_enqueue,
    an_old_replica_runs_on_while_a_million_rows_migrate,
];

/// A replica of 0.1.0 on tables that it made, with one run in progress throughout.
struct Rollout<'a> {
    database: &'a Database,
    old: Process,
    fleet: Fleet,
    enqueued: usize,
}

impl<'a> Rollout<'a> {
    fn start(database: &'a Database) -> Self {
        let fleet = Fleet::new(Duration::from_secs(30));
        let old = start_old(&fleet, &database.url);
        database.seed("hostage", 0..1);
        eventually("the long run has started", || fleet.entries("hostage").len() == 1);
        let mut rollout = Self { database, old, fleet, enqueued: 0 };
        rollout.see_jobs_run();
        rollout
    }

    fn see_jobs_run(&mut self) {
        let ticks = self.fleet.entries("tick").len();
        self.database.seed("work", self.enqueued..self.enqueued + 10);
        self.enqueued += 10;
        eventually("the one-shots have run", || self.fleet.entries("work").len() >= self.enqueued);
        eventually("the recurring job runs", || self.fleet.entries("tick").len() >= ticks + 2);
    }

    /// Migrates on another thread, while `beside` runs on this one.
    fn migrate(&mut self, beside: impl FnOnce(&mut Self, &dyn Fn() -> bool)) {
        let url = self.database.url.clone();
        let migration = thread::spawn(move || Store::migrate(&url));
        beside(self, &|| migration.is_finished());
        migration.join().unwrap().unwrap();
    }

    /// Sees the replica carry on, restart, and make every kind of call on the migrated tables.
    fn verify(mut self) {
        Store::open_existing(&self.database.url).unwrap();
        self.see_jobs_run();
        self.fleet.release("0", None);
        self.old.stop();
        self.old = start_old(&self.fleet, &self.database.url);
        self.see_jobs_run();
        let new = Replica::start(&self.database.url);
        new.submit("operate", "a");
        new.await_status("operate", |status| status.successes + status.failures == 1);
        assert_eq!(new.status("operate").unwrap().last_error, None);
        self.old.stop();

        assert_eq!(self.fleet.entries("hostage").len(), 1);
        assert_eq!(new.status("hostage").unwrap().successes, 1);
        assert_eq!(self.fleet.entries("work").len(), self.enqueued);
        assert_eq!(new.status("work").unwrap().successes, self.enqueued as u64);
        self.fleet.assert_each_tick_ran_once();
    }
}

fn an_old_replica_runs_on_while_a_new_one_starts(database: &Database) {
    let rollout = Rollout::start(database);
    Store::open_existing(&database.url).unwrap_err();
    Store::open(&database.url).unwrap();
    rollout.verify();
}

fn an_old_replica_runs_on_while_a_migration_waits_for_a_reader(database: &Database) {
    let (mut rollout, application) = (Rollout::start(database), Application::connect(database));
    application.say("BEGIN; SELECT count(*) FROM punctual_one_shots, punctual_jobs");
    rollout.migrate(|rollout, _| {
        (0..5).for_each(|_| rollout.see_jobs_run());
        application.say("COMMIT");
    });
    rollout.verify();
}

fn an_old_replica_runs_on_while_a_migration_waits_for_an_enqueue(database: &Database) {
    let (mut rollout, application) = (Rollout::start(database), Application::connect(database));
    application.say("BEGIN");
    assert!(application.enqueue("report", "own", b"", UNIX_EPOCH));
    rollout.migrate(|rollout, is_finished| {
        // Longer than the deadline of a call, which must not be the migration's.
        let end = Instant::now() + Duration::from_secs(6);
        while Instant::now() < end && !is_finished() {
            // SQLite has one writer, so there nothing can run.
            if database.either(false, true) {
                rollout.see_jobs_run();
            }
            thread::sleep(Duration::from_millis(200));
        }
        application.say("COMMIT");
    });
    eventually("the application's one-shot has run", || {
        rollout.fleet.subjects("report") == ["own"]
    });
    rollout.verify();
}

fn an_old_replica_runs_on_while_a_million_rows_migrate(database: &Database) {
    const ROWS: usize = 1_000_000;
    // Before the replica that is watched starts, since on SQLite this holds the file for long.
    start_old(&Fleet::new(Duration::from_secs(30)), &database.url).stop();
    database.seed("backlog", 0..ROWS);
    let mut rollout = Rollout::start(database);

    let start = Instant::now();
    rollout.migrate(|rollout, is_finished| {
        let (mut ticks, mut last_tick, mut longest_gap) = (0, start, Duration::ZERO);
        eventually("the migration has ended", || {
            longest_gap = longest_gap.max(last_tick.elapsed());
            let now = rollout.fleet.entries("tick").len();
            if std::mem::replace(&mut ticks, now) < now {
                last_tick = Instant::now();
            }
            is_finished()
        });
        println!("migrated in {:.1?}; longest gap between runs {longest_gap:.1?}", start.elapsed());
    });
    rollout.verify();
    assert_eq!(Replica::start(&database.url).status("backlog").unwrap().waiting, ROWS as u64);
}
