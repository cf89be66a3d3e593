//! `enqueue --header`, and the headers in `one-shots`.

use punctual::OneShot;
use serde_json::json;

use crate::command::{run, stored_keys};
use crate::harness::{DAY, Database, Replica};

on_each_database!(
    headers_reach_the_run,
    a_bad_header_enqueues_nothing,
    a_one_shot_shows_its_headers_as_text,
);

fn headers_reach_the_run(database: &Database) {
    let app = Replica::start(&database.url);
    let runs = app.on_demand("mail");

    let headers = ["tenant=first", "tracestate=a=1,b=2", "empty=", "tenant= the last "];
    let options = headers.map(|header| ["--header", header]).concat();
    database.cli(&[&["enqueue", "mail", "--group", "acme"], &options[..]].concat()).exits(0);
    let ran = runs.next();
    let expected = [("tenant", " the last "), ("tracestate", "a=1,b=2"), ("empty", "")];
    assert_eq!(Vec::from_iter(ran.headers()), expected);
    assert_eq!(ran.group(), Some("acme"));
}

fn a_bad_header_enqueues_nothing(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("mail");
    app.pause("mail").unwrap();
    let enqueue = |header: &str| database.cli(&["enqueue", "mail", "--header", header]);

    enqueue("tenant: acme").fails(2, "write a header as NAME=VALUE");
    enqueue("=acme").fails(2, "needs a name");
    enqueue(&format!("{}=a", "n".repeat(256))).fails(1, "255 bytes");
    enqueue(&format!("a={}", "v".repeat(8192))).fails(1, "8 KiB");
    let many = (0..33).map(|number| format!("--header=h{number}=a"));
    run(database.punctual(&["enqueue", "mail"]).args(many)).fails(1, "32");
    assert!(stored_keys(&app, "mail").is_empty());
}

fn a_one_shot_shows_its_headers_as_text(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("mail");
    let one_shot = |key: &str| OneShot::new("mail").key(key).after(DAY);
    let (name, value) = ("odd\n\u{1b}[2J", "red\u{1b}[31m\nforged=1\u{202e}\u{9b}");
    app.enqueue(one_shot("with").header("tenant", "acme").header(name, value)).unwrap();
    app.enqueue(one_shot("without")).unwrap();

    let shown = database.cli(&["one-shots", "mail", "--key", "with"]).exits(0);
    assert_eq!(shown.line("tenant"), "Headers tenant=acme");
    assert_eq!(shown.line("odd"), r"odd\n\u{1b}[2J=red\u{1b}[31m\nforged=1\u{202e}\u{9b}");
    let plain = database.cli(&["one-shots", "mail", "--key", "without"]).says("Payload");
    assert!(!plain.stdout.contains("Headers"), "{plain:#?}");

    let printed = database.cli(&["one-shots", "mail", "--key", "with", "--json"]).exits(0);
    assert!(!printed.stdout.contains(['\u{1b}', '\u{202e}', '\u{9b}']), "{printed:#?}");
    assert_eq!(printed.json()[0]["headers"], json!([["tenant", "acme"], [name, value]]));
}
