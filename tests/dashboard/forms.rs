//! Rescheduling, and creating and editing triggers.

use punctual::{Schedule, Trigger};

use crate::site::{Site, assert_has};

#[test]
fn a_preview_shows_the_runs_in_their_own_zone_and_saves_nothing() {
    let site = Site::busy();
    let before = site.snapshot();
    let text = "0 9 * * * Asia/Tokyo; from 2999-03-01";
    let words = text.parse::<Schedule>().unwrap().describe();
    for link in
        ["reschedule?job=backup", "new-trigger?job=mail", "edit-trigger?job=mail&key=tenant"]
    {
        let answer = site.post(link, &[("schedule", text), ("key", "new"), ("preview", "1")]);
        assert_eq!(answer.status, 200);
        assert_has(&answer.text(), &[&words, "1 Mar 2999, 09:00:00 JST", "5 Mar 2999"]);
        assert!(!answer.text().contains("6 Mar 2999"));
    }
    assert_eq!(site.snapshot(), before);
}

#[test]
fn a_job_is_rescheduled() {
    let site = Site::busy();
    assert_has(&site.get("reschedule?job=backup").body, &[r#"value="every 6h""#]);
    let answer = site.post("reschedule?job=backup", &[("schedule", " Every 15m ")]);
    assert_eq!(answer.header("location"), "./job?job=backup");
    assert_eq!(site.jobs.status("backup").unwrap().schedule, "every 15m".parse().ok());
}

#[test]
fn a_refused_form_says_why_and_keeps_what_was_typed() {
    let site = Site::busy();
    let before = site.snapshot();
    let (long_key, long_schedule) = ("k".repeat(256), "1,".repeat(20_000));
    for (job, key, schedule, cause) in [
        ("mail", "new", "61 * * * \"<b>\"", "Invalid"),
        ("mail", "new", &long_schedule, "too long"),
        ("mail", "new", "every 10ms", "a second apart"),
        ("mail", "tenant", "every 1h", "exists"),
        ("mail", "", "every 1h", "needs a job and a key"),
        ("mail", &long_key, "every 1h", "255 bytes"),
        ("backup", "new", "every 1h", "recurs"),
        ("nope", "new", "every 1h", "no job named"),
    ] {
        let form = [("job", job), ("key", key), ("schedule", schedule), ("payload", "</textarea>")];
        let answer = site.post("new-trigger", &form);
        assert!((400..500).contains(&answer.status), "{cause}");
        assert_has(&answer.text(), &[cause, "</textarea>"]);
        assert_eq!(answer.values_after("name=\"schedule\" value=\""), [schedule]);
        assert_eq!(answer.values_after("name=\"key\" value=\""), [key]);
        assert_has(&answer.body, &[&format!("value=\"job={job}\" selected")]);
    }
    for (job, schedule) in [("backup", "every day at 3"), ("backup", ""), ("mail", "every 1h")] {
        let answer = site.post(&format!("reschedule?job={job}"), &[("schedule", schedule)]);
        assert_eq!(answer.status, 400);
        assert_eq!(answer.values_after("name=\"schedule\" value=\""), [schedule]);
    }
    assert_eq!(site.snapshot(), before);
}

#[test]
fn a_trigger_is_created_and_edited() {
    let site = Site::busy();
    let form =
        [("with", "job=mail"), ("key", " new "), ("schedule", "every 2h"), ("payload", "a\r\nb")];
    assert_eq!(site.post("new-trigger", &form).header("location"), "./trigger?job=mail&key=new");
    assert_eq!(site.trigger("mail", "new").unwrap().payload, b"a\nb");

    assert_has(&site.get("edit-trigger?job=mail&key=new").body, &[">\na\nb</textarea>"]);
    site.post("edit-trigger?job=mail&key=new", &[("schedule", "every 3h"), ("payload", "")]);
    let edited = site.trigger("mail", "new").unwrap();
    assert_eq!((edited.schedule, edited.payload), ("every 3h".parse().ok(), Vec::new()));
}

#[test]
fn editing_keeps_a_payload_that_a_text_area_would_damage() {
    let site = Site::busy();
    for payload in [vec![0xff, 0], b"a\r\nb".to_vec(), vec![b'x'; 1 << 20]] {
        let stored = Trigger::new("mail", "tenant", "every 1h".parse().unwrap());
        site.jobs.set_trigger(stored.payload(payload.clone())).unwrap();
        let form = site.get("edit-trigger?job=mail&key=tenant");
        assert!(!form.body.contains("<textarea"));
        let kept = &form.values_after("name=\"kept\" value=\"")[0];
        site.post("edit-trigger?job=mail&key=tenant", &[("schedule", "every 2h"), ("kept", kept)]);
        let edited = site.trigger("mail", "tenant").unwrap();
        assert_eq!((edited.schedule, edited.payload), ("every 2h".parse().ok(), payload));
    }
}

#[test]
fn editing_does_not_bring_a_removed_trigger_back() {
    let site = Site::busy();
    site.jobs.remove_trigger("mail", "tenant").unwrap();
    let answer = site.post("edit-trigger?job=mail&key=tenant", &[("schedule", "every 2h")]);
    assert_eq!((answer.status, site.trigger("mail", "tenant")), (404, None));
}
