//! `enqueue` and `set-trigger`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use punctual::{OneShotStatus, Priority, Query, Schedule};

use crate::command::{run, stored_keys};
use crate::harness::{DAY, Database, HOUR, Replica};

on_each_database!(
    enqueue_runs_a_job_now_or_later,
    a_payload_arrives_unchanged,
    what_cannot_be_enqueued_changes_nothing,
    set_trigger_creates_and_updates,
);

fn stored(app: &Replica, key: &str) -> OneShotStatus {
    app.one_shots(&Query::job("mail").key(key)).unwrap().items.remove(0)
}

fn enqueue_runs_a_job_now_or_later(database: &Database) {
    let app = Replica::start(&database.url);
    let runs = app.on_demand("mail");

    let enqueued = database.json(&["enqueue", "mail", "--payload", "hello"]);
    let ran = runs.next();
    assert_eq!((ran.key(), ran.payload()), (enqueued["key"].as_str().unwrap(), &b"hello"[..]));

    database.cli(&["enqueue", "mail", "--key", "a", "--after", "1d"]).says("Enqueued");
    let wait = stored(&app, "a").due_at.duration_since(SystemTime::now()).unwrap();
    assert!(wait.abs_diff(DAY) < HOUR, "{wait:?}");
    database.cli(&["enqueue", "mail", "--key", "a", "--at", "2100-01-01T00:00Z"]).says("Replaced");
    assert_eq!(Ok(stored(&app, "a").due_at), humantime::parse_rfc3339("2100-01-01T00:00:00Z"));
    assert_eq!(stored(&app, "a").priority, Priority::Normal);
    database.cli(&["enqueue", "mail", "--key=b", "--after=1d", "--priority=high"]).exits(0);
    assert_eq!(stored(&app, "b").priority, Priority::High);
}

fn a_payload_arrives_unchanged(database: &Database) {
    let app = Replica::start(&database.url);
    let runs = app.on_demand("mail");
    let file = tempfile::NamedTempFile::new().unwrap();
    let enqueue = || database.punctual(&["enqueue", "mail"]);

    let largest = Vec::from_iter((0..=u8::MAX).cycle().take(1 << 20));
    for bytes in [&b""[..], b"\xef\xbb\xbf a;b \r\n\r\n", b"\xff\xfeh\0i\0", &largest] {
        fs::write(&file, bytes).unwrap();
        run(enqueue().arg("--payload-file").arg(file.path())).exits(0);
        assert!(runs.next().payload() == bytes);
        run(enqueue().arg("--payload-file=-").stdin(File::open(&file).unwrap())).exits(0);
        assert!(runs.next().payload() == bytes);
    }
    for bytes in [&b" caf\xe9\n"[..], b"-1"] {
        run(enqueue().arg("--payload").arg(OsStr::from_bytes(bytes))).exits(0);
        assert_eq!(runs.next().payload(), bytes);
    }
}

fn what_cannot_be_enqueued_changes_nothing(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("mail");
    app.pause("mail").unwrap();
    app.recurring("backup", Schedule::fixed_rate(DAY));
    let enqueue = |options: &[&str]| database.cli(&[&["enqueue", "mail"], options].concat());

    enqueue(&["--payload-file", "/dev/zero"]).fails(1, "1 MiB");
    enqueue(&["--payload-file", "/absent.json"]).fails(1, "\"/absent.json\": No such file");
    enqueue(&["--payload-file", "/dev/null", "--payload", "a"]).fails(2, "cannot be used with");
    enqueue(&["--after", "1h", "--at", "2100-01-01T00:00Z"]).fails(2, "cannot be used with");
    enqueue(&["--key", &"k".repeat(256)]).fails(1, "255 bytes");
    database.cli(&["enqueue", "backup"]).fails(1, "recurring job");
    database.cli(&["set-trigger", "backup", "a", "every 1h"]).fails(1, "recurring job");
    assert!(stored_keys(&app, "mail").is_empty() && stored_keys(&app, "backup").is_empty());
}

fn set_trigger_creates_and_updates(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("report");
    let set = |rest: &[&str]| database.cli(&[&["set-trigger", "report", "acme"], rest].concat());
    let stored = || {
        let trigger = app.triggers(&Query::all()).unwrap().items.remove(0);
        (trigger.schedule.unwrap().to_string(), String::from_utf8(trigger.payload).unwrap())
    };

    set(&["every 6h", "--payload", "pdf"]).says("Created the trigger \"acme\"").says("Next run");
    set(&["every 10ms"]).fails(1, "a second apart");
    set(&["every 1h; until 2001-01-01"]).fails(1, "no run to come");
    set(&["every blue moon"]).fails(1, "invalid schedule");
    assert_eq!(stored(), ("every 6h".into(), "pdf".into()));

    set(&["every 2h"]).says("Updated");
    assert_eq!(set(&["every 2h", "--json"]).exits(0).json()["payload_text"], "pdf");
    assert_eq!(stored(), ("every 2h".into(), "pdf".into()));
    assert_eq!(set(&["every 3h", "--payload=", "--json"]).exits(0).json()["schedule"], "every 3h");
    assert_eq!(stored(), ("every 3h".into(), String::new()));
    set(&["0 3 1 1 * Asia/Tokyo"]).exits(0);
    set(&["0 4 1 1 *"]).notes("was Asia/Tokyo and is now UTC");
}

#[test]
fn times_and_durations_are_read_as_people_type_them() {
    let database = Database::sqlite();
    let app = Replica::start(&database.url);
    app.on_demand("mail");
    let due = |option, text| {
        let mut enqueue = database.punctual(&["enqueue", "mail", "--key=a", option, text]);
        run(enqueue.env("TZ", "Asia/Tokyo")).exits(0);
        stored(&app, "a").due_at
    };

    for text in [
        "2100-03-01T08:00Z",
        " 2100-03-01t08:00:00.000z ",
        "2100-03-01 08:00:00 UTC",
        "2100-03-01 09:00 +01:00",
        "2100-03-01 03:00:00-05",
        "2100-03-01 09:00 europe/berlin",
        "2100-03-01T09:00+01:00[Europe/Berlin]",
        "2100-03-01\u{a0}17:00  local",
    ] {
        assert_eq!(
            Ok(due("--at", text)),
            humantime::parse_rfc3339("2100-03-01T08:00:00Z"),
            "{text}"
        );
    }
    let delay = Duration::from_secs(1530 * 60);
    for text in ["25.5h ", "1d1h30m", "1 Day, 90 Minutes", "25H 30m", "in 1530 min", "P1DT1H30M"] {
        let earliest = SystemTime::now() - Duration::from_secs(1);
        let enqueued_at = due("--after", text) - delay;
        assert!((earliest..=SystemTime::now()).contains(&enqueued_at), "{text}");
    }
}
