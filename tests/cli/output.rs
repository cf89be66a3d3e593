//! What must hold for all that is printed.

use std::io;

use punctual::{OneShot, Schedule, Store, Trigger};

use crate::command::{Printed, add_dead_letters, enqueue_for_later, punctual, run};
use crate::harness::{DAY, Database, POLL, Replica};

/// Escape, bell, return, newline, DEL, the one-byte CSI and a direction override.
const HOSTILE: &str = "a\x1b[2J\x07\r\n\x7f\u{9b}\u{202e}'\"\\z";

on_each_database!(stored_text_never_prints_as_control_characters);

#[track_caller]
fn assert_harmless(printed: &Printed) {
    let text = format!("{}{}", printed.stdout, printed.stderr);
    assert!(!text.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{text:?}");
}

fn stored_text_never_prints_as_control_characters(database: &Database) {
    let store = Store::open(&database.url).unwrap().poll_interval(POLL).instance_name(HOSTILE);
    let app = Replica::with(2, store);
    add_dead_letters(&app, HOSTILE, HOSTILE, &[HOSTILE]);
    app.enqueue(OneShot::new(HOSTILE).key("text").payload(HOSTILE).after(DAY)).unwrap();
    app.enqueue(OneShot::new(HOSTILE).key("bytes").payload(*b"\xff\x1b\x9b").after(DAY)).unwrap();
    let trigger = Trigger::new(HOSTILE, HOSTILE, Schedule::fixed_rate(DAY));
    app.set_trigger(trigger.payload(HOSTILE)).unwrap();

    for args in [
        &["health"][..],
        &["status"],
        &["status", HOSTILE],
        &["instances"],
        &["history"],
        &["one-shots", HOSTILE],
        &["one-shots", HOSTILE, "--key", "text"],
        &["triggers", HOSTILE],
        &["triggers", HOSTILE, "--key", HOSTILE],
        &["pause", HOSTILE, HOSTILE],
        &["cancel", HOSTILE],
        &["status", &HOSTILE[1..]],
        &["explain", HOSTILE],
        &["history", "--since", HOSTILE],
        &[HOSTILE],
    ] {
        for format in [None, Some("--json")] {
            let printed = run(database.punctual(args).args(format));
            assert_harmless(&printed);
            assert!(
                printed.stdout.contains("[2J") || printed.stderr.contains("[2J"),
                "{printed:#?}"
            );
        }
    }
    assert_eq!(database.cli(&["history"]).stdout.lines().count(), 2);
    database.cli(&["one-shots", HOSTILE]).says(r"\xff\x1b\x9b");
    let record = &database.json(&["history"])[0];
    assert_eq!([&record["job"], &record["key"], &record["error"]], [HOSTILE; 3]);
}

#[test]
fn columns_line_up_with_wide_characters() {
    let database = Database::sqlite();
    let app = Replica::start(&database.url);
    for job in ["日本語", "résumé"] {
        app.on_demand(job);
    }
    database.cli(&["health"]).says("\n日本語  healthy").says("\nrésumé  healthy");
}

#[test]
fn a_url_in_the_wrong_place_does_not_show_its_password() {
    let database = Database::sqlite();
    Store::migrate(&database.url).unwrap();
    let long = format!("postgres://ops:hunter2{}@db/app", "x".repeat(100));
    for url in ["postgres://ops:p@ss:hunter2@db/app", "postgres://db/app?password=hunter2", &long] {
        let places: [&[&str]; 7] = [
            &[url, "health"],
            &["health", url],
            &["status", url],
            &["explain", url],
            &["history", "--since", url],
            &["health", &format!("--stor={url}")],
            &["health", "--store", &url.replace("postgres", "postgress")],
        ];
        for args in places {
            let printed = database.cli(args).notes("error:").stderr;
            assert!(!printed.contains("hunter2"), "{printed}");
        }
        let help = run(punctual(&["--help"]).env("PUNCTUAL_STORE", url)).says("PUNCTUAL_STORE");
        assert!(!help.stdout.contains("hunter2"));
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let database = Database::sqlite();
    let app = Replica::start(&database.url);
    add_dead_letters(&app, "mail", "550", &["dead"]);
    enqueue_for_later(&app, "mail", &["a"]);
    let closed = || io::pipe().unwrap().1;

    // The verdict of `health` outlives the pipe.
    for (args, code) in [
        (&["one-shots", "mail"][..], 0),
        (&["status", "--json"], 0),
        (&["--help"], 0),
        (&["health"], 1),
    ] {
        let stderr = run(database.punctual(args).stdout(closed())).exits(code).stderr;
        // A busy machine may show progress.
        assert!(stderr.lines().all(|line| line.contains("... ")), "{stderr}");
    }
    run(database.punctual(&["status", "absent"]).stderr(closed())).exits(1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_failure() {
    let full = std::fs::File::create("/dev/full").unwrap();
    run(punctual(&["explain", "every 5m"]).stdout(full)).fails(1, "cannot write the output");
}
