//! Progress, checkpoints, kept successes and `wait`.

use std::io::{BufRead, BufReader};

use punctual::{Job, OneShotState, Query};

use crate::command::{Printed, add_dead_letters};
use crate::harness::{DAY, Database, Replica, eventually, gated};

on_each_database!(a_long_run_is_followed_to_its_output);

fn a_long_run_is_followed_to_its_output(database: &Database) {
    let app = Replica::start(&database.url);
    let (body, runs, gate) = gated();
    app.add(Job::on_demand("export", body).keep_successes(DAY)).unwrap();
    app.pause("export").unwrap();
    app.submit("export", "acme");
    // Its warning shows that it has found the one-shot waiting.
    let mut waiter = database.punctual(&["wait", "export", "acme"]).spawn().unwrap();
    let (mut stderr, mut warning) = (BufReader::new(waiter.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut warning).unwrap();
    assert!(warning.contains("is paused"), "{warning}");
    app.resume("export").unwrap();

    let run = runs.next();
    run.progress(0, 1_000_000_000);
    run.checkpoint("row\u{1b}7").unwrap();
    run.progress(1, 1_000_000_000);
    eventually("it shows", || database.json(&["running"])[0]["progress"][0] == 1);
    database.cli(&["running"]).says("0% (1 of 1,000,000,000), about").says(" left");
    database.cli(&["one-shots", "export", "--key", "acme"]).says(r"row\u{1b}7");
    database.cli(&["wait", "export", "acme", "--timeout", "0s"]).fails(4, "still running");

    run.set_output("7.csv\t").unwrap();
    drop(gate);
    assert_eq!(Printed::from(waiter.wait_with_output().unwrap()).exits(0).stdout, "7.csv\t");
    assert_eq!(database.json(&["wait", "export", "acme"])["output_text"], "7.csv\t");
    database.cli(&["one-shots", "export"]).exits(0).notes("--state succeeded");
    database.cli(&["one-shots", "export", "--state", "succeeded"]).says(r"7.csv\t");
    database.cli(&["retry", "export", "acme"]).says("Retried 0");
    database.cli(&["cancel", "export", "--state", "succeeded"]).says("Cancelled 1");
    let kept = Query::job("export").state(OneShotState::Succeeded);
    assert_eq!(app.count_one_shots(&kept, 1).unwrap(), 0);
    database.cli(&["wait", "export", "acme"]).fails(5, "no one-shot");

    add_dead_letters(&app, "mail", "550 no such mailbox", &["ada"]);
    database.cli(&["wait", "mail", "ada"]).fails(1, "550 no such mailbox");
}
