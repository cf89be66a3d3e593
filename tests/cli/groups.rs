//! `groups`, and `--group` on the other commands.

use std::time::{Duration, SystemTime};

use punctual::{Failure, GroupStatus, Job, Jobs, OneShot, Query, Retry, Schedule};
use serde_json::json;

use crate::command::{column, stored_keys};
use crate::harness::{DAY, Database, HOUR, Replica, eventually, gated};

on_each_database!(
    the_list_says_what_holds_each_group,
    the_list_is_filtered_and_limited,
    a_group_is_paused_before_it_has_one_shots,
    retry_and_cancel_take_one_group,
    enqueue_says_what_the_store_made_of_its_options,
    any_text_can_name_a_group,
);

/// Adds `hook`, in order. A key that starts with `dead` fails for good, and one with `retry` waits
/// a day for its next attempt.
fn start(database: &Database) -> Replica {
    let app = Replica::start(&database.url);
    let hook = Job::on_demand("hook", |run| match run.key() {
        key if key.starts_with("dead") => Err(Failure::permanent("410 Gone").into()),
        key if key.starts_with("retry") => Err("503 Busy".into()),
        _ => Ok(()),
    });
    app.add(hook.in_order().retry(Retry::fixed(3, DAY))).unwrap();
    app
}

fn status(jobs: &Jobs, group: &str) -> Option<GroupStatus> {
    jobs.groups(&Query::job("hook").group(group)).unwrap().items.pop()
}

/// Enqueues the keys, and waits until the first has failed and holds the rest.
fn hold(jobs: &Jobs, group: &str, keys: &[&str]) {
    jobs.enqueue_all(keys.iter().map(|key| OneShot::new("hook").group(group).key(*key))).unwrap();
    eventually("it is held", || status(jobs, group).is_some_and(|it| it.held_by.is_some()));
}

fn for_later(group: &str) -> OneShot {
    OneShot::new("hook").group(group).after(2 * HOUR)
}

fn the_list_says_what_holds_each_group(database: &Database) {
    let app = start(database);
    hold(&app, "acme", &["dead-1", "next"]);
    hold(&app, "bolt", &["retry-1"]);
    app.enqueue(for_later("cora").key("later")).unwrap();
    app.pause_group("hook", "dune").unwrap();

    let list = database.cli(&["groups", "hook"]).exits(0);
    assert_eq!(
        list.line("acme"),
        r#"acme 1 0 1 held until the dead letter "dead-1" is retried or cancelled: 410 Gone"#
    );
    assert!(list.line("bolt").starts_with(r#"bolt 1 0 0 held by the retry of "retry-1", due in "#));
    assert!(list.line("bolt").ends_with(": 503 Busy"));
    assert!(list.line("cora").contains(r#"its first one-shot, "later", is due in "#));
    assert_eq!(list.line("dune"), "dune 0 0 0 the group is paused");
    let acme = json!([{
        "job": "hook", "name": "acme", "paused": false,
        "waiting": 1, "running": 0, "failed": 1, "held_by": "dead-1",
    }]);
    assert_eq!(database.json(&["groups", "hook", "--group", "acme"]), acme);

    let (body, runs, gate) = gated();
    app.add(Job::on_demand("slow", body).in_order()).unwrap();
    app.enqueue_all([(); 2].map(|()| OneShot::new("slow").group("echo"))).unwrap();
    runs.next();
    assert_eq!(database.cli(&["groups", "slow"]).line("echo"), "echo 1 1 0 1 run is in progress");
    drop(gate);

    app.pause_all().unwrap();
    database.cli(&["groups", "hook"]).says("the group is paused; all jobs are paused");
    app.pause("hook").unwrap();
    database.cli(&["groups", "hook"]).says("its job is paused; held until");
    app.stop();
    database.cli(&["groups", "hook"]).says("no live process has added its job");
}

fn the_list_is_filtered_and_limited(database: &Database) {
    let app = start(database);
    app.recurring("backup", Schedule::fixed_rate(DAY));
    database.cli(&["groups", "hook"]).exits(0).notes("There are no groups.");
    database.cli(&["groups", "hok"]).fails(1, "did you mean");
    database.cli(&["groups", "backup"]).fails(1, "has no groups");

    hold(&app, "eu/dead", &["dead-1"]);
    app.enqueue_all((0..1001).map(|number| for_later(&format!("us/{number:04}")))).unwrap();
    app.enqueue_all((0..1001).map(|_| for_later("eu/large"))).unwrap();
    assert_eq!(column(&database.json(&["groups", "hook"]), "name").len(), 1003);
    assert_eq!(column(&database.json(&["groups", "hook", "--failed"]), "name"), ["eu/dead"]);
    let european = database.json(&["groups", "hook", "--prefix", "eu/"]);
    assert_eq!(column(&european, "name"), ["eu/dead", "eu/large"]);
    let first = database.cli(&["groups", "hook", "--limit", "2"]).notes("more groups than these 2");
    assert!(first.line("eu/large").starts_with("eu/large 1,000+ 0 0"));
    database.cli(&["groups", "hook", "--group", "eu"]).exits(0).notes("No groups match.");
}

fn a_group_is_paused_before_it_has_one_shots(database: &Database) {
    let app = start(database);
    database.cli(&["pause", "hok", "--group", "acme"]).fails(1, "did you mean");
    database.cli(&["resume", "hok", "--group", "acme"]).fails(1, "did you mean");
    database.cli(&["pause", "hook", "--group", ""]).fails(1, "a group's name must be");
    database.cli(&["pause", "hook", "--group", "acme"]).says("It has no one-shots now");
    assert!(!app.status("hook").unwrap().paused);

    database.cli(&["enqueue", "hook", "--key=a", "--group=acme"]).exits(0).notes("is paused");
    database.cli(&["one-shots", "hook", "--key=a"]).exits(0).notes("is paused");
    app.catch_up();
    assert_eq!(stored_keys(&app, "hook"), ["a"]);
    let resumed = database.json(&["resume", "hook", "--group", "acme"]);
    assert_eq!(resumed, json!({ "job": "hook", "group": "acme", "resumed": true }));
    app.await_status("hook", |status| status.successes == 1);
    database.cli(&["resume", "hook", "--group", "acme"]).says("was not paused");

    hold(&app, "bolt", &["dead-1"]);
    database.cli(&["pause", "hook", "--group", "bolt"]).says("Runs in progress will finish");
    database.cli(&["resume", "hook", "--group", "bolt"]).says("Resumed").notes("\"dead-1\"");
}

fn retry_and_cancel_take_one_group(database: &Database) {
    let app = start(database);
    hold(&app, "acme", &["dead-1", "a2", "a3"]);
    hold(&app, "bolt", &["dead-2", "b2"]);
    let listed = database.json(&["one-shots", "hook", "--group", "acme"]);
    assert_eq!(column(&listed, "key"), ["dead-1", "a2", "a3"]);
    assert!(database.cli(&["one-shots", "hook"]).line("b2").starts_with("b2 bolt waiting"));

    app.pause_group("hook", "acme").unwrap();
    let retried = database.cli(&["retry", "hook", "--group", "acme"]).notes("is paused");
    retried.says(r#"Retried 1 one-shot of "hook" in the group "acme""#);
    assert_eq!(status(&app, "bolt").unwrap().failed, 1);

    let asked = database.cli(&["cancel", "hook", "--group", "acme"]);
    asked.fails(2, "3 one-shots of \"hook\" in the group \"acme\"\n");
    database.cli(&["cancel", "hook", "--group", "", "--yes"]).fails(1, "a group's name must be");
    database.cli(&["cancel", "hook", "b2", "--group", "acme"]).says("Cancelled 0");
    database.cli(&["cancel", "hook", "--group", "acme", "--yes"]).says("Cancelled 3");
    assert_eq!(stored_keys(&app, "hook"), ["b2", "dead-2"]);
    database.cli(&["cancel", "hook", "--group", "bolt", "--failed"]).says("Cancelled 1");
    app.await_status("hook", |status| status.successes == 1);
}

fn enqueue_says_what_the_store_made_of_its_options(database: &Database) {
    let app = start(database);
    let summaries = app.on_demand("sum");
    let enqueue = |options: &[&str]| database.cli(&[&["enqueue"], options].concat());
    enqueue(&["hook", "--key=a", "--group=acme", "--after=1d"]).says("in the group \"acme\"");
    let moved = enqueue(&["hook", "--key=a", "--group=bolt", "--after=1d"]);
    moved.says("in the group \"acme\"").notes("keeps its group");

    enqueue(&["sum", "--after-group=acme", "--after-job=hok"]).fails(1, "did you mean");
    let awaited = r#""acme" of "hook""#;
    let waiter = enqueue(&["sum", "--key=s", "--after-group=acme", "--after-job=hook"]);
    assert_eq!(waiter.says(awaited).stderr, "");
    database.cli(&["one-shots", "sum"]).says("AFTER GROUP").says(awaited);
    database.cli(&["one-shots", "sum", "--key=s"]).says("After group").says(awaited);
    app.cancel_all(&Query::job("hook")).unwrap();
    assert_eq!(summaries.next().key(), "s");
    enqueue(&["sum", "--after-group=acme"]).exits(0).notes("nothing left to wait for");

    let capped = enqueue(&["hook", "--key=d", "--after=30d", "--max-wait=90m"]);
    capped.says("due in 1h");
    let stored = app.one_shots(&Query::job("hook").key("d")).unwrap().items.remove(0);
    assert!(stored.due_at < SystemTime::now() + Duration::from_secs(91 * 60));
}

fn any_text_can_name_a_group(database: &Database) {
    let app = start(database);
    app.enqueue(for_later("other").key("kept")).unwrap();
    for name in ["a/b", "..", "<script>", "%", " ", " a b ", "-x", "--yes", "a\n\u{1b}[31m\u{202e}"]
    {
        let group = &format!("--group={name}");
        let printed = [
            database.cli(&["pause", "hook", group]),
            database.cli(&["enqueue", "hook", group, "--after=1d"]),
            database.cli(&["groups", "hook", group]).says("is paused"),
            database.cli(&["one-shots", "hook", group]).says("waiting"),
        ];
        let found = database.json(&["groups", "hook", &format!("--prefix={name}")]);
        assert_eq!(column(&found, "name"), [name]);
        let ended = [
            database.cli(&["cancel", "hook", group]).says("Cancelled 1 "),
            database.cli(&["resume", "hook", group]).says("Resumed"),
        ];
        for printed in printed.into_iter().chain(ended).map(|it| it.exits(0)) {
            let text = printed.stdout + &printed.stderr;
            assert!(!text.contains(['\u{1b}', '\u{202e}']) && !text.contains("a\n"), "{text}");
        }
        assert_eq!(status(&app, name), None);
    }
    assert_eq!(stored_keys(&app, "hook"), ["kept"]);
}
