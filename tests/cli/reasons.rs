//! What the commands say is wrong, and what they say they leave out.

use std::time::Duration;

use punctual::{Failure, Job, Query, Retry, Run, Schedule, Store, Trigger};
use serde_json::json;

use crate::command::{punctual, run};
use crate::harness::postgres::Port;
use crate::harness::{DAY, Database, HOUR, POLL, Replica, eventually, gated};

on_each_database!(
    health_gives_each_failure_its_own_error,
    an_unreadable_schedule_is_named_and_can_be_replaced,
    a_stuck_job_is_unhealthy_while_paused_and_blocked_once_abandoned,
    history_says_where_it_was_pruned,
);

fn health_gives_each_failure_its_own_error(database: &Database) {
    let app = Replica::start(&database.url);
    let body = |run: &Run| match run.key() {
        "dead" => Err(Failure::permanent("550").into()),
        "acme" => Err("no template".into()),
        _ => Err("421".into()),
    };
    app.add(Job::on_demand("mail", body).retry(Retry::fixed(2, HOUR))).unwrap();
    app.submit("mail", "dead");
    app.await_status("mail", |status| status.failures == 1);
    app.set_trigger(Trigger::new("mail", "acme", "1d; first after 0s".parse().unwrap())).unwrap();
    app.await_status("mail", |status| status.failures == 2);
    app.submit("mail", "later");
    app.await_status("mail", |status| status.failures == 3);

    let line = database.cli(&["health"]).exits(1).line("mail");
    let why = " 550; the trigger \"acme\": no template; the last attempt: 421";
    assert!(line.ends_with(why), "{line}");
    let health = database.cli(&["health", "--json"]).exits(1).json();
    let dead = json!({"reason": "dead_letters", "key": "dead", "error": "550"});
    assert_eq!(health[0]["reasons"][0], dead);
    assert_eq!(database.cli(&["status", "mail"]).says("\"acme\"").line("Why"), "Why 550");
}

fn an_unreadable_schedule_is_named_and_can_be_replaced(database: &Database) {
    let app = Replica::start(&database.url);
    app.recurring("backup", Schedule::fixed_rate(DAY));
    database.sql("UPDATE punctual_jobs SET schedule = '0 3 * * * Mars/Olympus'");

    assert!(database.cli(&["health"]).exits(1).line("backup").contains("cannot be read"));
    for command in [&["status"][..], &["status", "backup"]] {
        let printed = database.cli(command).says("cannot be read: 0 3 * * * Mars/Olympus");
        assert!(!printed.stdout.contains("on demand"), "{printed:#?}");
    }
    database.cli(&["reschedule", "backup", "every 6h"]).says("from '0 3 * * * Mars/Olympus'");
    database.cli(&["health"]).says("healthy");
}

fn a_stuck_job_is_unhealthy_while_paused_and_blocked_once_abandoned(database: &Database) {
    let store = Store::open(&database.url).unwrap().poll_interval(POLL).instance_name("web-2");
    let app = Replica::with(2, store);
    let (body, _runs, _gate) = gated();
    let job = Job::recurring("export", Schedule::fixed_rate(DAY), body);
    app.add(job.timeout(Duration::from_millis(1))).unwrap();
    app.run_now("export").unwrap();
    eventually("it shows as stuck", || database.json(&["running"])[0]["timed_out"] == true);

    database.cli(&["pause", "export"]).exits(0);
    let line = database.cli(&["health"]).exits(1).line("export");
    assert!(line.starts_with("export stuck, paused") && line.contains("on web-2"), "{line}");

    let warning = "web-2 cannot run \"export\" until it is restarted";
    database.cli(&["abandon", "export"]).exits(0).notes(warning);
    eventually("it is blocked", || app.health().unwrap()[0].is_blocked());
    database.cli(&["run", "export"]).exits(0).notes(warning);
    database.cli(&["status", "export"]).says("restart web-2");
}

fn history_says_where_it_was_pruned(database: &Database) {
    let store = Store::open(&database.url).unwrap().poll_interval(POLL).keep_history(DAY, 2);
    let app = Replica::with(2, store);
    app.on_demand("mail");
    ["a", "b"].into_iter().for_each(|key| app.submit("mail", key));
    app.await_status("mail", |status| status.successes == 2);
    assert!(!database.cli(&["history"]).exits(0).stderr.contains("pruned"));

    app.submit("mail", "c");
    app.await_status("mail", |status| status.successes == 3);
    eventually("it is pruned", || app.history(&Query::all()).unwrap().items.len() == 2);
    database.cli(&["history"]).exits(0).notes("Some runs of \"mail\" from before");
    assert!(!database.cli(&["history", "--limit=1"]).exits(0).stderr.contains("pruned"));
}

#[test]
fn a_store_that_cannot_be_reached_has_an_exit_status_of_its_own() {
    let port = Port::reserve();
    let url = format!("postgres://ops@127.0.0.1:{}/app", port.number());
    run(&mut punctual(&["health", "--store", &url])).fails(3, "refused");
}
