//! Replicas of both releases on one database.

use std::collections::HashSet;

use crate::harness::fleet::{Fleet, Process};
use crate::harness::{Database, HOUR, Replica, eventually};
use crate::program::run;
use crate::release::start_old;

on_each_database![
    children run run;
    a_calm_run_of_both_releases_loses_and_repeats_nothing,
];

fn a_calm_run_of_both_releases_loses_and_repeats_nothing(database: &Database) {
    const PORTION: usize = 2_000;
    let fleet = Fleet::new(HOUR);
    // Today's code makes the tables, as it has before a rollback.
    let new = [(); 2].map(|()| fleet.start(&database.url));
    let old = [(); 2].map(|()| start_old(&fleet, &database.url));
    let have_run = |processes: &[Process], event| {
        let pids = processes.iter().map(Process::id).collect::<HashSet<_>>();
        fleet.entries(event).iter().any(|entry| pids.contains(&entry.pid))
    };

    let mut enqueued = 0;
    eventually("each release has had a share of the one-shots", || {
        database.seed("work", enqueued..enqueued + PORTION);
        enqueued += PORTION;
        eventually("all have run", || fleet.entries("work").len() >= enqueued);
        have_run(&old, "work") && have_run(&new, "work")
    });
    // Either may have won every occurrence so far, so each now gets a turn alone.
    new.into_iter().for_each(Process::stop);
    eventually("the old release has run the recurring job", || have_run(&old, "tick"));
    let new = [fleet.start(&database.url)];
    old.into_iter().for_each(Process::stop);
    eventually("today's has", || have_run(&new, "tick"));
    new.into_iter().for_each(Process::stop);

    for (event, expected) in [("work", enqueued), ("failed", enqueued / 10)] {
        let keys = fleet.subjects(event);
        assert_eq!((keys.len(), keys.iter().collect::<HashSet<_>>().len()), (expected, expected));
    }
    let status = Replica::start(&database.url).status("work").unwrap();
    assert_eq!((status.successes, status.failures), (enqueued as u64, enqueued as u64 / 10));
    assert_eq!(database.count("true"), 0);
    fleet.assert_each_tick_ran_once();
}
