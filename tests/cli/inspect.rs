//! The commands that only read.

use std::time::Duration;

use punctual::{Job, Jobs, OneShot, Query, Store, Trigger};
use serde_json::json;

use crate::command::{add_dead_letters, column, enqueue_for_later, run};
use crate::harness::{DAY, Database, HOUR, POLL, Replica, eventually, gated};

on_each_database!(
    health_lists_the_worst_first_and_sets_the_exit_code,
    status_shows_every_job_or_all_about_one,
    running_and_instances_name_the_stuck_replica,
    history_is_newest_first_and_filtered,
    one_shots_are_filtered_and_shown_whole_by_key,
    a_limit_can_be_more_than_a_page,
    triggers_are_listed_in_words,
    an_empty_store_says_so,
);

fn health_lists_the_worst_first_and_sets_the_exit_code(database: &Database) {
    let app = Replica::start(&database.url);
    app.recurring("backup", "every 6h".parse().unwrap());
    app.on_demand("export");
    app.pause("export").unwrap();
    database.cli(&["health"]).says("healthy").says("paused");

    add_dead_letters(&app, "mail", "550 no such mailbox", &["a", "b"]);
    let client = Jobs::client(Store::open_existing(&database.url).unwrap()).unwrap();
    enqueue_for_later(&client, "mial", &["a"]);
    let list = database.cli(&["health", "--json"]).exits(1).json();
    assert_eq!(column(&list, "name"), ["mial", "mail", "export", "backup"]);
    assert_eq!(column(&list, "state"), ["no_runner", "failing", "paused", "healthy"]);
    let table = database.cli(&["health"]).exits(1);
    assert_eq!(table.stdout.lines().count(), 5);
    assert_eq!(table.line("mail "), "mail failing - - 0 2 550 no such mailbox");
    assert!(table.line("mial").ends_with("no live process has added this job"));
}

fn status_shows_every_job_or_all_about_one(database: &Database) {
    let app = Replica::start(&database.url);
    app.recurring("backup", "0 3 1 1 * Europe/Berlin".parse().unwrap());
    add_dead_letters(&app, "mail", "refused\ncaused by: 550", &["a"]);
    enqueue_for_later(&app, "mail", &["b", "c"]);

    assert_eq!(column(&database.json(&["status"]), "name"), ["backup", "mail"]);
    let table = database.cli(&["status"]).says("Europe/Berlin time");
    assert!(table.line("mail").ends_with("0 2 1 0 1 on demand"), "{table:#?}");

    let status = database.json(&["status", "mail"]);
    assert_eq!((&status["waiting"], &status["failed"]), (&json!(2), &json!(1)));
    let details = database.cli(&["status", "mail"]).says("2 waiting, 1 failed for good");
    assert_eq!(details.line("Health"), "Health failing");
    assert_eq!(details.line("Last error"), "Last error refused");
    assert_eq!(details.line("550"), "caused by: 550");
}

fn running_and_instances_name_the_stuck_replica(database: &Database) {
    let store = Store::open(&database.url).unwrap().poll_interval(POLL).instance_name("web-2");
    let app = Replica::with(2, store);
    let (body, _runs, _gate) = gated();
    app.add(Job::on_demand("export", body).timeout(Duration::from_millis(1))).unwrap();
    app.submit("export", "acme");
    eventually("it shows as stuck", || database.json(&["running"])[0]["timed_out"] == true);

    let line = database.cli(&["running"]).says("stuck").line("export");
    assert!(line.starts_with("export acme web-2 "), "{line}");
    let line = database.cli(&["health"]).exits(1).line("export");
    assert!(line.contains("stuck") && line.contains("on web-2"), "{line}");
    let instances = database.json(&["instances"]);
    assert_eq!(column(&instances, "name"), ["web-2"]);
    assert_eq!(instances[0]["jobs"], json!(["export"]));
    assert!(database.cli(&["instances"]).exits(0).line("web-2").ends_with(" export"));
}

fn history_is_newest_first_and_filtered(database: &Database) {
    let app = Replica::start(&database.url);
    add_dead_letters(&app, "mail", "550", &["user-1", "user-2", "admin"]);
    app.on_demand("export");
    app.submit("export", "user-1");
    app.await_status("export", |status| status.successes == 1);

    let cases: [(&[&str], &[&str]); 10] = [
        (&[], &["user-1", "admin", "user-2", "user-1"]),
        (&["mail"], &["admin", "user-2", "user-1"]),
        (&["--failed"], &["admin", "user-2", "user-1"]),
        (&["mail", "--prefix", "user-"], &["user-2", "user-1"]),
        (&["--key", "user-1"], &["user-1", "user-1"]),
        (&["mail", "--limit", "1"], &["admin"]),
        (&["export", "--since", "12h"], &["user-1"]),
        (&["--since", "2999-01-01T00:00Z"], &[]),
        (&["export", "--until", "2999-01-01T00:00Z"], &["user-1"]),
        (&["--until", "12h"], &[]),
    ];
    for (filters, keys) in cases {
        let list = database.json(&[&["history"], filters].concat());
        assert_eq!(column(&list, "key"), keys, "{filters:?}");
    }
    let line = database.cli(&["history", "mail"]).says("OUTCOME").line("admin");
    assert!(line.contains(" admin error ") && line.ends_with(" 550"), "{line}");
}

fn one_shots_are_filtered_and_shown_whole_by_key(database: &Database) {
    let app = Replica::start(&database.url);
    add_dead_letters(&app, "mail", "550", &["dead"]);
    let payload = r#"{"to":"someone@example.com","template":"welcome"}"#;
    app.enqueue(OneShot::new("mail").key("100%").payload(payload).after(DAY)).unwrap();
    enqueue_for_later(&app, "mail", &["1000"]);

    let cases: [(&[&str], &[&str]); 8] = [
        (&[], &["1000", "100%", "dead"]),
        (&["--failed"], &["dead"]),
        (&["--state", "failed"], &["dead"]),
        (&["--state", "waiting"], &["1000", "100%"]),
        (&["--until", "0s"], &["dead"]),
        (&["--prefix", "100%"], &["100%"]),
        (&["--key", "1000"], &["1000"]),
        (&["--key", "absent"], &[]),
    ];
    for (filters, keys) in cases {
        let list = database.json(&[&["one-shots", "mail"], filters].concat());
        assert_eq!(column(&list, "key"), keys, "{filters:?}");
    }
    let table = database.cli(&["one-shots", "mail"]).says(r#"{"to":"someone@example.com","#);
    assert!(!table.stdout.contains(payload) && table.line("dead").ends_with(" 550"));
    database.cli(&["one-shots", "mail", "--key", "100%"]).says(payload);

    app.enqueue(OneShot::new("mail").key("100%b").payload([0xff]).after(DAY)).unwrap();
    let list = database.json(&["one-shots", "mail", "--prefix", "100%"]);
    assert_eq!(list[0]["payload_text"], payload);
    assert_eq!(list[0]["payload"], json!(payload.as_bytes()));
    assert_eq!((&list[1]["payload"], list[1].get("payload_text")), (&json!([255]), None));
}

fn a_limit_can_be_more_than_a_page(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("mail");
    let keys = Vec::from_iter((0..1200).map(|number| format!("k{number:04}")));
    app.enqueue_all(keys.iter().map(|key| OneShot::new("mail").key(key).after(HOUR))).unwrap();
    let list = |limit: &[&str]| {
        run(database.punctual(&["one-shots", "mail", "--prefix=k", "--json"]).args(limit)).exits(0)
    };

    assert_eq!(column(&list(&[]).json(), "key"), keys);
    let table = database.cli(&["one-shots", "mail"]).exits(0).notes("--limit");
    assert_eq!(table.stdout.lines().count(), 101);
    assert_eq!(column(&list(&["--limit=1001"]).notes("--limit").json(), "key"), keys[..1001]);
    let all = list(&["--limit=1200"]);
    assert_eq!(column(&all.json(), "key"), keys);
    assert!(!all.stderr.contains("--limit"), "{}", all.stderr);
    assert!(database.cli(&["health"]).exits(0).line("mail").contains("1,000+"));
}

fn triggers_are_listed_in_words(database: &Database) {
    let app = Replica::start(&database.url);
    add_dead_letters(&app, "report", "no template", &[]);
    let schedule: punctual::Schedule = "0 9 1 1 * Asia/Tokyo".parse().unwrap();
    for key in ["eu/acme", "eu/bolt", "us/core"] {
        app.set_trigger(Trigger::new("report", key, schedule.clone()).payload("pdf")).unwrap();
    }
    app.pause_trigger("report", "eu/bolt").unwrap();
    app.run_trigger_now("report", "us/core").unwrap();
    let failing = Query::job("report").failed();
    eventually("it fails", || !app.triggers(&failing).unwrap().items.is_empty());

    let list = |filter| database.json(&["triggers", "report", filter]);
    assert_eq!(column(&list("--prefix=eu/"), "key"), ["eu/acme", "eu/bolt"]);
    assert_eq!(column(&list("--failed"), "key"), ["us/core"]);
    assert_eq!(column(&list("--failed"), "payload_text"), ["pdf"]);
    let table = database.cli(&["triggers", "report"]).says(&schedule.describe());
    assert!(table.line("eu/bolt").starts_with("eu/bolt paused"));
    assert!(table.line("us/core").ends_with("no template"));
    let details = database.cli(&["triggers", "report", "--key", "eu/acme"]).exits(0);
    assert_eq!(details.line("Payload"), "Payload pdf");
    app.pause("report").unwrap();
    database.cli(&["triggers", "report"]).exits(0).notes("is paused, so nothing runs");
}

fn an_empty_store_says_so(database: &Database) {
    Store::migrate(&database.url).unwrap();
    for command in ["health", "status", "running", "instances", "history"] {
        assert_eq!(database.json(&[command]), json!([]));
        let printed = database.cli(&[command]).exits(0);
        assert!(printed.stdout.is_empty() && !printed.stderr.is_empty(), "{printed:#?}");
    }
}
