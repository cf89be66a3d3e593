//! The previous release runs what today's code admits, and leaves what is held as it is.

use std::collections::{BTreeSet, HashMap};
use std::time::UNIX_EPOCH;

use punctual::{Job, OneShot, Query};

use crate::harness::application::{Application, documented};
use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, eventually};
use crate::program::run_with_group_limits;
use crate::replicas::{Release, Replicas};

on_each_database![
    children run run;
    order_holds_through_kills_of_either_release,
    a_limit_holds_through_kills_of_either_release,
    an_old_replicas_cancel_frees_a_running_slot_at_once,
    after_a_rollback_held_rows_wait_intact_until_the_documented_statement_frees_them,
];

/// The `max_running_per_group` of the job `limited`.
const LIMIT: usize = 2;
/// One replica has too few workers for a run of each, so both must run some.
const GROUPS: usize = 6;
/// How many one-shots each group gets for each kill.
const EACH: usize = 10;

fn run(member: &'static Member) {
    run_with_group_limits(member, Job::in_order, |job| job.max_running_per_group(LIMIT));
}

/// The keys of the runs that have begun, in order.
fn begun(fleet: &Fleet) -> Vec<String> {
    let subjects = fleet.subjects("grouped");
    subjects.iter().filter_map(|it| it.strip_prefix("begins ")).map(String::from).collect()
}

/// One process of each release drains a job's groups twice, and each time one of them is killed in
/// mid-run. Asserts that no group passed its slots, and returns the numbers that each began.
fn drain_through_kills(database: &Database, job: &str, slots: usize) -> Vec<Vec<usize>> {
    let replicas = Replicas::new(database, HOUR);
    let fleet = &replicas.fleet;
    replicas.client();
    let releases = [Release::Old, Release::New];
    let mut workers = Vec::from(releases.map(|release| replicas.start(release)));
    let application = Application::connect(database);
    // The process that had died by each position in the log.
    let mut deaths = HashMap::new();

    for (round, victim) in releases.into_iter().enumerate() {
        let earlier = fleet.entries("grouped").len();
        for number in round * EACH..(round + 1) * EACH {
            for (word, end) in [("undone".to_owned(), "ROLLBACK"), (round.to_string(), "COMMIT")] {
                application.say("BEGIN");
                for group in 0..GROUPS {
                    application.enqueue_in_group(
                        job,
                        &format!("{word}-{group}-{number}"),
                        &group.to_string(),
                    );
                }
                application.say(end);
            }
        }
        eventually("both releases are running some", || {
            let entries = &fleet.entries("grouped")[earlier..];
            workers.iter().all(|worker| entries.iter().any(|it| it.pid == worker.id()))
        });

        let process = workers.remove(0);
        let pid = process.id();
        drop(process);
        deaths.insert(fleet.entries("grouped").len(), pid);
        workers.push(replicas.start(victim));
        fleet.release(&round.to_string(), None);
        eventually("the groups have drained", || {
            // This is repeated, since a claim may commit after its process has died.
            database.sql(&format!(
                "UPDATE punctual_one_shots SET lease_until = {}
                 WHERE claimed_by LIKE '%:{pid}' AND lease_token IS NOT NULL",
                database.long_ago()
            ));
            database.count("true") == 0
        });
    }
    workers.into_iter().for_each(Process::stop);
    assert_eq!(replicas.client().status(job).unwrap().successes, (GROUPS * 2 * EACH) as u64);

    let (mut running, mut begun) = (vec![Vec::new(); GROUPS], vec![Vec::new(); GROUPS]);
    for (position, entry) in fleet.entries("grouped").iter().enumerate() {
        if let Some(dead) = deaths.get(&position) {
            running.iter_mut().for_each(|runs| runs.retain(|(pid, _)| pid != dead));
        }
        let [event, word, group, number] = Vec::from_iter(entry.subject.split([' ', '-']))[..]
        else {
            panic!("{}", entry.subject);
        };
        assert_ne!(word, "undone");
        let (group, number): (usize, usize) = (group.parse().unwrap(), number.parse().unwrap());
        if event == "begins" {
            begun[group].push(number);
            running[group].push((entry.pid, number));
            assert!(running[group].len() <= slots, "group {group} ran {:?}", running[group]);
        } else {
            running[group].retain(|&run| run != (entry.pid, number));
        }
    }
    begun
}

fn order_holds_through_kills_of_either_release(database: &Database) {
    for mut numbers in drain_through_kills(database, "ordered", 1) {
        // A run that was killed begins again, before the next.
        numbers.dedup();
        assert_eq!(numbers, Vec::from_iter(0..2 * EACH));
    }
}

fn a_limit_holds_through_kills_of_either_release(database: &Database) {
    for numbers in drain_through_kills(database, "limited", LIMIT) {
        assert_eq!(BTreeSet::from_iter(numbers), BTreeSet::from_iter(0..2 * EACH));
    }
}

fn ordered(key: &str) -> OneShot {
    OneShot::new("ordered").key(key).payload(key)
}

fn an_old_replicas_cancel_frees_a_running_slot_at_once(database: &Database) {
    let replicas = Replicas::new(database, HOUR);
    let _new = replicas.start(Release::New);
    replicas
        .client()
        .enqueue_all(["first", "second"].map(|key| ordered(key).group("ada")))
        .unwrap();
    eventually("the first has begun", || begun(&replicas.fleet) == ["first"]);

    let _old = replicas.start(Release::Old);
    replicas.command(Release::Old, "cancel ordered first");
    eventually("the second has begun", || begun(&replicas.fleet) == ["first", "second"]);
}

fn after_a_rollback_held_rows_wait_intact_until_the_documented_statement_frees_them(
    database: &Database,
) {
    let replicas = Replicas::new(database, HOUR);
    let (fleet, client) = (&replicas.fleet, replicas.client());
    let new = replicas.start(Release::New);
    client.pause_group("ordered", "bob").unwrap();
    client.pause("ordered").unwrap();
    // They are long overdue, which the previous release would report of any that it could see.
    let overdue = |key| ordered(key).at(UNIX_EPOCH);
    client
        .enqueue_all([
            overdue("any-admitted").group("ada"),
            overdue("any-behind").group("ada"),
            overdue("any-paused").group("bob"),
            overdue("any-waiter").after_group("ordered", "ada"),
        ])
        .unwrap();
    eventually("the first is admitted", || database.count("lease_until IS NULL") == 1);
    new.stop();

    let old = replicas.start(Release::Old);
    fleet.release("any", None);
    client.resume("ordered").unwrap();
    eventually("the admitted one has ended", || database.count("true") == 3);
    let held = || client.one_shots(&Query::job("ordered").key_prefix("")).unwrap().items;
    let before = held();
    replicas.see_jobs_run(1);
    replicas.command(Release::Old, "see-waiting ordered 3");
    replicas.command(Release::Old, "retry ordered");
    replicas.command(Release::Old, "make-every-call");
    assert_eq!(held(), before);
    assert_eq!(begun(fleet), ["any-admitted"]);

    database.sql(documented("SET group_name = NULL"));
    eventually("the rest have ended", || database.count("job = 'ordered'") == 0);
    old.stop();
    replicas.assert_recorded("ordered", 4, 0);
}
