//! A group's limit and order hold when a real process is killed or stalls.

use std::sync::mpsc::Sender;

use punctual::{Job, JobResult, OneShot, Outcome, Run};
use rustix::process::Signal;

use crate::harness::application::Application;
use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::Member;
use crate::harness::{Body, Database, HOUR, Replica, Runs, eventually, gated};

on_each_database![
    children run serve;
    a_killed_run_keeps_the_only_slot_until_its_lease_ends,
    a_killed_head_runs_again_before_the_rest,
    a_stalled_holder_that_finishes_after_losing_its_lease_frees_no_slot,
    the_admission_lock_of_a_dead_process_is_taken_over,
];

const KEYS: [&str; 3] = ["first", "second", "third"];

/// The job `ordered` or `limited`. Each has one slot for a group.
fn declare(name: &str, body: impl Body) -> Job {
    let job = Job::on_demand(name, body);
    if name == "ordered" { job.in_order() } else { job.max_running_per_group(1) }
}

fn serve(member: &'static Member) {
    // It pays no heed when it is asked to stop, so it outlasts its lease.
    let hostage = |run: &Run| {
        member.log("hostage", run.key());
        eventually("the hostage is released", || member.is_released(run.key()));
        Ok(())
    };
    member.serve(3, member.store(), |jobs| {
        jobs.add(declare("ordered", hostage)).unwrap();
        jobs.add(declare("limited", hostage)).unwrap();
    });
}

/// A replica in this process, which carries on with a group that another has begun.
struct Survivor<'a> {
    // The gate is dropped first, so that no run outlasts a test that fails.
    gate: Sender<JobResult>,
    runs: Runs,
    replica: Replica,
    database: &'a Database,
}

impl<'a> Survivor<'a> {
    /// Also returns a process that is running the group's first one-shot.
    fn beside_holder(database: &'a Database, fleet: &Fleet, job: &str) -> (Self, Process) {
        let replica = Replica::start(&database.url);
        replica.enqueue_all(KEYS.map(|key| OneShot::new(job).key(key).group("ada"))).unwrap();
        let holder = fleet.start(&database.url);
        eventually("the first has started", || fleet.subjects("hostage") == ["first"]);
        let (body, runs, gate) = gated();
        replica.add(declare(job, body)).unwrap();
        (Self { gate, runs, replica, database }, holder)
    }

    #[track_caller]
    fn assert_starts_nothing(&self) {
        self.database.await_admission();
        self.replica.catch_up();
        assert!(self.runs.so_far().is_empty());
    }

    /// Lets the whole group run, and returns its keys. Each must have the slot to itself.
    fn run_one_at_a_time(&self) -> [String; 3] {
        KEYS.map(|_| {
            let key = self.runs.next().key().to_owned();
            self.assert_starts_nothing();
            self.gate.send(Ok(())).unwrap();
            key
        })
    }
}

/// Returns the order in which the group runs after the holder of its slot is killed.
fn run_after_a_kill(database: &Database, job: &str) -> [String; 3] {
    let fleet = Fleet::new(HOUR);
    let (survivor, holder) = Survivor::beside_holder(database, &fleet, job);
    drop(holder);
    // A replacement makes admission look at the group while the dead process has its slot.
    survivor.replica.enqueue(OneShot::new(job).key("third")).unwrap();
    survivor.assert_starts_nothing();

    database.expire_leases();
    let keys = survivor.run_one_at_a_time();
    survivor.replica.await_status(job, |status| (status.successes, status.waiting) == (3, 0));
    keys
}

fn a_killed_run_keeps_the_only_slot_until_its_lease_ends(database: &Database) {
    let mut keys = run_after_a_kill(database, "limited");
    keys.sort();
    assert_eq!(keys, KEYS);
}

fn a_killed_head_runs_again_before_the_rest(database: &Database) {
    assert_eq!(run_after_a_kill(database, "ordered"), KEYS);
}

fn a_stalled_holder_that_finishes_after_losing_its_lease_frees_no_slot(database: &Database) {
    let fleet = Fleet::new(HOUR);
    let (survivor, holder) = Survivor::beside_holder(database, &fleet, "ordered");
    // On SQLite a process that stalls inside a write would stop the survivor too.
    let link = database.link();
    link.cut();
    holder.stall();
    link.mend();
    database.expire_leases();
    survivor.runs.expect(&["first"]);

    fleet.release("first", None);
    holder.signal(Signal::CONT);
    holder.stop();
    survivor.assert_starts_nothing();
    assert_eq!(fleet.subjects("hostage"), ["first"]);
    assert_eq!(database.count("true"), KEYS.len());

    drop(survivor.gate);
    survivor.runs.expect(&KEYS[1..]);
    survivor.replica.await_status("ordered", |status| (status.waiting, status.running) == (0, 0));
    let outcomes = || survivor.replica.outcomes("ordered");
    eventually("all are recorded", || {
        outcomes().iter().filter(|&&it| it == Outcome::Success).count() >= 3
    });
    assert_eq!(survivor.replica.status("ordered").unwrap().successes, 3);
}

/// These fail the last transaction of every round, so that its process goes on holding the lock.
const STOP_SQLITE: &str = "CREATE TRIGGER stop BEFORE UPDATE OF group_limit ON punctual_admissions
    BEGIN SELECT RAISE(ABORT, 'stop'); END";
const STOP_POSTGRES: &str = "CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE 'stop'; END $$;
    CREATE TRIGGER stop BEFORE UPDATE OF group_limit ON punctual_admissions
        FOR EACH ROW EXECUTE FUNCTION stop()";

fn the_admission_lock_of_a_dead_process_is_taken_over(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    application.say(database.either(STOP_SQLITE, STOP_POSTGRES));
    KEYS.iter().for_each(|key| application.enqueue_in_group("ordered", key, "ada"));
    let fleet = Fleet::new(HOUR);
    let holder = fleet.start(&database.url);
    let is_locked = || database.sql("SELECT count(token) FROM punctual_admissions") == "1";
    eventually("a round has taken the lock", is_locked);
    drop(holder);
    application.say(database.either("DROP TRIGGER stop", "DROP FUNCTION stop CASCADE"));
    assert!(is_locked() && fleet.entries("hostage").is_empty());

    // The dead process's heartbeat lasts an hour, and nothing wakes the group again.
    let (body, runs, gate) = gated();
    replica.add(declare("ordered", body)).unwrap();
    assert_eq!(Survivor { gate, runs, replica, database }.run_one_at_a_time(), KEYS);
}
