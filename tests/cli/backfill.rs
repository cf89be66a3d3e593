//! `backfill`, for a recurring job and a trigger.

use punctual::{Schedule, Trigger};

use crate::harness::{Database, Replica};

on_each_database!(a_backfill_is_started_shown_and_cancelled);

fn a_backfill_is_started_shown_and_cancelled(database: &Database) {
    let app = Replica::start(&database.url);
    let yearly = || "0 9 1 7 *".parse::<Schedule>().unwrap();
    app.recurring("report", yearly());
    app.on_demand("bill");
    app.set_trigger(Trigger::new("bill", "acme", yearly())).unwrap();
    app.pause("report").unwrap();
    app.pause_trigger("bill", "acme").unwrap();

    for (work, show) in [
        (&["report"][..], &["status", "report"][..]),
        (&["bill", "acme"], &["triggers", "bill", "--key", "acme"]),
    ] {
        let backfill = |options: &[&str]| database.cli(&[&["backfill"], work, options].concat());
        let range = ["--since", "2020-01-01 UTC", "--until", "2023-01-01 UTC"];
        backfill(&range).says("Backfilling 3 runs").notes("is paused");
        assert_eq!(database.cli(show).line("Backfill"), "Backfill 3 runs left");
        backfill(&range).fails(1, "a backfill is under way");
        backfill(&["--cancel"]).says("Cancelled the backfill");
        backfill(&["--cancel"]).says("no backfill under way");
    }
    database.cli(&["backfill", "bill", "acne", "--cancel"]).fails(1, "no trigger");
    database.cli(&["backfill", "bill", "--since", "3d"]).fails(1, "give the key of a trigger");
    let future = ["backfill", "report", "--since", "3d", "--until", "2999-01-01 UTC"];
    database.cli(&future).fails(1, "ends in the future");

    app.resume("report").unwrap();
    let started = database.json(&["backfill", "report", "--since", "2020-01-01 UTC"]);
    let runs = started["backfilling"].as_u64().unwrap();
    assert!(runs > 3);
    app.await_status("report", |status| status.successes == runs);
}
