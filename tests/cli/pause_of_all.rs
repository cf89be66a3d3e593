//! `pause --all`, and what the other commands say meanwhile.

use punctual::Schedule;
use serde_json::json;

use crate::harness::{DAY, Database, Replica};

on_each_database!(each_hint_names_the_pause_that_holds_a_job);

fn each_hint_names_the_pause_that_holds_a_job(database: &Database) {
    let app = Replica::start(&database.url);
    app.recurring("backup", Schedule::fixed_rate(DAY));
    app.on_demand("mail");
    app.pause("backup").unwrap();
    assert_eq!(database.json(&["pause", "--all"]), json!({ "all": true, "paused": true }));
    assert!(app.all_paused_since().unwrap().is_some());

    let health = database.cli(&["health"]).exits(0).notes("all jobs have been paused for");
    assert!(health.line("mail").starts_with("mail all paused"));
    assert!(health.line("backup").starts_with("backup paused"));
    database.cli(&["status", "mail"]).says("`punctual resume --all` ends");
    database.cli(&["enqueue", "mail"]).exits(0).notes("resume --all");
    database.cli(&["resume", "mail"]).fails(1, "resume --all");
    database.cli(&["resume", "backup"]).says("Ended the pause").notes("resume --all");

    app.pause("backup").unwrap();
    database.cli(&["resume", "--all"]).says("Ended").notes("\"backup\" has a pause of its own");
    app.await_status("mail", |status| status.successes == 1);
    database.cli(&["resume", "--all"]).says("was not in force");
}
