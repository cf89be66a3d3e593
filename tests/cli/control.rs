//! The commands that act on one job, trigger or run.

use punctual::{ErrorKind, Job, Outcome, Query, Schedule, Trigger, TriggerStatus};
use serde_json::json;

use crate::command::{enqueue_for_later, stored_keys};
use crate::harness::{DAY, Database, Replica, eventually, gated};

on_each_database!(
    a_job_is_paused_resumed_and_run,
    a_key_makes_it_the_trigger,
    abandon_lets_a_job_go_on,
    reschedule_changes_only_a_recurring_job,
    remove_needs_consent_for_more_than_one_thing,
    an_unknown_job_is_an_error_everywhere,
);

fn daily() -> Schedule {
    Schedule::fixed_rate(DAY)
}

fn triggers(app: &Replica) -> Vec<TriggerStatus> {
    app.triggers(&Query::all()).unwrap().items
}

fn a_job_is_paused_resumed_and_run(database: &Database) {
    let app = Replica::start(&database.url);
    let runs = app.recurring("backup", daily());

    database.cli(&["pause", "backup"]).says("Paused the job \"backup\"");
    assert!(app.status("backup").unwrap().paused);
    let resumed = database.json(&["resume", "backup"]);
    assert_eq!(resumed, json!({ "job": "backup", "key": null, "resumed": true }));
    assert!(!app.status("backup").unwrap().paused);
    database.cli(&["resume", "backup"]).says("was not paused");
    database.cli(&["run", "backup"]).says("Asked for a run");
    runs.next();

    app.stop();
    eventually("it has gone", || database.json(&["instances"]) == json!([]));
    database.cli(&["run", "backup"]).exits(0).notes("no live process");
}

fn a_key_makes_it_the_trigger(database: &Database) {
    let app = Replica::start(&database.url);
    let runs = app.on_demand("report");
    app.set_trigger(Trigger::new("report", "acme", daily())).unwrap();
    enqueue_for_later(&app, "report", &["once"]);

    database.cli(&["pause", "report", "acme"]).says("Paused the trigger \"acme\"");
    assert!(triggers(&app)[0].paused && !app.status("report").unwrap().paused);
    database.cli(&["resume", "report", "acme"]).says("Resumed the trigger");
    assert!(!triggers(&app)[0].paused);
    database.cli(&["run", "report", "acme"]).exits(0);
    assert_eq!(runs.next().key(), "acme");

    for command in ["pause", "resume", "run", "remove"] {
        database.cli(&[command, "report", "acne"]).fails(1, "no trigger with the key \"acne\"");
        database.cli(&[command, "report", "once"]).fails(1, "a one-shot has that key");
        // An unset shell variable must not turn it into the whole job.
        database.cli(&[command, "report", "", "--yes"]).fails(1, "a key must be");
    }
    database.cli(&["run", "report"]).fails(1, "on-demand job");
    database.cli(&["remove", "report", "acme"]).says("Removed the trigger");
    assert!(triggers(&app).is_empty());
    assert_eq!(stored_keys(&app, "report"), ["once"]);
}

fn abandon_lets_a_job_go_on(database: &Database) {
    let app = Replica::start(&database.url);
    let ((export, _, _export_gate), (backup, _, _backup_gate)) = (gated(), gated());
    app.add(Job::on_demand("export", export)).unwrap();
    app.add(Job::recurring("backup", daily(), backup)).unwrap();
    database.cli(&["abandon", "backup"]).fails(1, "no run of \"backup\" is in progress");
    app.submit("export", "acme");
    app.run_now("backup").unwrap();
    eventually("both show", || database.json(&["running"]).as_array().unwrap().len() == 2);

    database.cli(&["abandon", "export"]).fails(1, "say which");
    database.cli(&["abandon", "export", "acne"]).fails(1, "\"acne\"");
    database.cli(&["abandon", "export", "acme"]).says("Abandoned");
    assert_eq!(database.json(&["abandon", "backup"])["abandoned"], true);
    let history = app.history(&Query::all()).unwrap().items;
    assert_eq!(Vec::from_iter(history.iter().map(|run| run.outcome)), [Outcome::Abandoned; 2]);
}

fn reschedule_changes_only_a_recurring_job(database: &Database) {
    let app = Replica::start(&database.url);
    app.recurring("backup", daily());
    app.on_demand("mail");

    database.cli(&["reschedule", "backup", "61 * * * *"]).fails(1, "61");
    database.cli(&["reschedule", "backup", "every day at 3"]).fails(1, "invalid schedule");
    database.cli(&["reschedule", "mail", "every 6h"]).fails(1, "on-demand job");
    assert_eq!(app.status("backup").unwrap().schedule, Some(daily()));

    database.cli(&["reschedule", "backup", "every 6h"]).says("from 'every 1d'").says("Next run");
    assert_eq!(app.status("backup").unwrap().schedule, "every 6h".parse().ok());
    assert_eq!(database.json(&["reschedule", "backup", "every", "2h"])["schedule"], "every 2h");

    database.cli(&["reschedule", "backup", "0 3 1 1 * Europe/Berlin"]).exits(0);
    database.cli(&["reschedule", "backup", "0 4 1 1 *"]).notes("was Europe/Berlin and is now UTC");
}

fn remove_needs_consent_for_more_than_one_thing(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("unused");
    app.on_demand("mail");
    enqueue_for_later(&app, "mail", &["a", "b"]);
    app.set_trigger(Trigger::new("mail", "digest", daily())).unwrap();
    app.submit("mail", "sent");
    app.await_status("mail", |status| status.successes == 1);

    let refusal = database.cli(&["remove", "mail"]);
    refusal.fails(2, "2 one-shots, 1 trigger and its history").notes("--yes");
    assert_eq!(stored_keys(&app, "mail"), ["a", "b"]);

    database.cli(&["remove", "unused"]).says("Removed").notes("will add it again");
    app.stop();
    database.cli(&["remove", "mail", "--yes"]).says("Removed the job \"mail\"");
    let app = Replica::start(&database.url);
    assert_eq!(app.status("mail").unwrap_err().kind(), ErrorKind::UnknownJob);
    assert!(app.statuses().unwrap().is_empty() && triggers(&app).is_empty());
}

fn an_unknown_job_is_an_error_everywhere(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("send-mail");
    let before = app.statuses().unwrap();

    let commands = "status history one-shots triggers pause resume run abandon remove retry cancel \
                    enqueue reschedule set-trigger";
    for command in commands.split(' ') {
        let rest: &[&str] = match command {
            "reschedule" => &["every 1h"],
            "set-trigger" => &["acme", "every 1h"],
            _ => &[],
        };
        let printed = database.cli(&[&[command, "--yes", "send_mail"], rest].concat());
        printed.fails(1, "no job is named \"send_mail\"").notes("did you mean \"send-mail\"?");
    }
    database.cli(&["status", "backup"]).fails(1, "`punctual health` lists the jobs");
    assert_eq!(app.statuses().unwrap(), before);
}
