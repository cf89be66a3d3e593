//! `retry` and `cancel`.

use punctual::Query;
use serde_json::json;

use crate::command::{add_dead_letters, enqueue_for_later, stored_keys};
use crate::harness::{Database, Replica};

on_each_database!(
    retry_revives_what_matches,
    cancel_deletes_what_matches_with_consent,
    a_key_or_a_state_chooses_the_one_shots
);

fn retry_revives_what_matches(database: &Database) {
    let broken = Replica::start(&database.url);
    add_dead_letters(&broken, "mail", "550", &["eu/1", "eu/2", "us/1", "us/2"]);
    enqueue_for_later(&broken, "mail", &["eu/later"]);
    broken.stop();
    let fixed = Replica::start(&database.url);
    fixed.on_demand("mail");

    database.cli(&["retry", "mail", "--since", "2999-01-01T00:00Z"]).says("Retried 0 one-shots");
    database.cli(&["retry", "mail", "--prefix", "eu/"]).says("Retried 2 one-shots");
    let retried = database.json(&["retry", "mail", "--key", "us/2"]);
    assert_eq!(retried, json!({ "job": "mail", "retried": 1 }));
    fixed.await_status("mail", |status| status.successes == 3);
    assert_eq!(stored_keys(&fixed, "mail"), ["eu/later", "us/1"]);

    fixed.pause("mail").unwrap();
    database.cli(&["retry", "mail", "--failed"]).says("Retried 1 one-shot ").notes("is paused");
    assert_eq!(fixed.count_one_shots(&Query::job("mail").failed(), 10).unwrap(), 0);
}

fn cancel_deletes_what_matches_with_consent(database: &Database) {
    let app = Replica::start(&database.url);
    add_dead_letters(&app, "mail", "550", &["dead"]);
    enqueue_for_later(&app, "mail", &["eu/1", "eu/2", "us/1", "us/2"]);

    database.cli(&["cancel", "mail"]).fails(2, "5 one-shots").notes("--yes");
    database.cli(&["cancel", "mail", "--prefix", "eu/"]).fails(2, "2 one-shots");
    database.cli(&["cancel", "mail", "--prefix", "", "--yes"]).fails(2, "prefix is empty");
    database.cli(&["cancel", "mail", "--key", "", "--yes"]).fails(1, "a key must be");
    database.cli(&["cancel", "mail", "--limit", "1", "--yes"]).fails(2, "--limit");
    database.cli(&["cancel", "mail", "--key", "absent"]).says("Cancelled 0 one-shots");
    assert_eq!(stored_keys(&app, "mail").len(), 5);

    database.cli(&["cancel", "mail", "--failed"]).says("Cancelled 1 one-shot ");
    database.cli(&["cancel", "mail", "--key", "us/2"]).says("Cancelled 1 one-shot ");
    let cancelled = database.json(&["cancel", "mail", "--prefix", "eu/", "--yes"]);
    assert_eq!(cancelled, json!({ "job": "mail", "cancelled": 2 }));
    assert_eq!(stored_keys(&app, "mail"), ["us/1"]);
}

fn a_key_or_a_state_chooses_the_one_shots(database: &Database) {
    let app = Replica::start(&database.url);
    add_dead_letters(&app, "mail", "550", &["a", "b", "c"]);
    app.pause("mail").unwrap();
    enqueue_for_later(&app, "mail", &["later"]);

    database.cli(&["cancel", "mail", "", "--yes"]).fails(1, "a key must be");
    database.cli(&["retry", "mail", "a"]).says("Retried 1 one-shot ");
    database.cli(&["cancel", "mail", "b"]).says("Cancelled 1 one-shot ");
    assert_eq!(stored_keys(&app, "mail"), ["a", "c", "later"]);
    database.cli(&["cancel", "mail", "--state=waiting", "--until=0s"]).says("Cancelled 1 ");
    assert_eq!(stored_keys(&app, "mail"), ["c", "later"]);
}
