//! An action applies to what its page showed, once, whatever has happened since.

use punctual::{Job, OneShot, Query, Trigger};

use crate::backing::Backing;
use crate::site::{DAY, ERROR, Site, TOKEN, assert_has, encode};

on_every_store!(
    a_bulk_action_takes_only_what_its_question_counted,
    a_question_about_one_thing_spares_its_replacement,
    a_form_that_is_sent_twice_acts_once_and_gives_one_answer,
    saving_a_schedule_keeps_a_payload_that_was_changed_elsewhere,
    a_field_that_both_have_changed_is_a_conflict,
    a_form_that_is_sent_after_signing_out_keeps_its_text,
    a_preview_gives_back_exactly_what_was_typed,
);

const EDIT: &str = "edit-trigger?job=mail&key=acme";

fn with_mail(backing: &Backing) -> Site {
    let site = backing.site();
    site.add_breakable("mail", ERROR);
    site
}

fn set_trigger(site: &Site, schedule: &str, payload: &str) {
    let trigger = Trigger::new("mail", "acme", schedule.parse().unwrap());
    site.jobs.set_trigger(trigger.payload(payload)).unwrap();
}

fn stored(site: &Site) -> (String, String) {
    let trigger = site.trigger("mail", "acme").unwrap();
    (trigger.schedule.unwrap().to_string(), String::from_utf8(trigger.payload).unwrap())
}

fn a_bulk_action_takes_only_what_its_question_counted(backing: &Backing) {
    let site = with_mail(backing);
    site.fail("mail", ["a", "b", "c"]);
    // These are in the store already, and fail only after the questions have been asked.
    site.jobs.pause("mail").unwrap();
    site.jobs.enqueue_all((0..40).map(|_| OneShot::new("mail"))).unwrap();
    let cancel = site.get("cancel-all?job=mail&state=failed");
    assert_has(&cancel.text(), &["Cancel 3 one-shots?"]);
    let retry = site.get("retry-all?job=mail").form("retry-all");
    site.jobs.resume("mail").unwrap();
    site.await_attempts("mail", |status| status.failed == 43);

    let answer = site.submit(&cancel.form("cancel-all"), &[]);
    assert_eq!(answer.body, "Cancelled 3 one-shots of “mail”.\n");
    assert_has(&site.submit(&retry, &[]).body, &["have all changed or gone"]);
    let left = site.keys(Query::job("mail").failed());
    assert!(left.len() == 40 && left.iter().all(|key| key.len() > 1), "{left:?}");

    let retry = site.get("retry-all?job=mail").form("retry-all");
    site.jobs.cancel("mail", &left[0]).unwrap();
    site.fail("mail", ["d"]);
    assert_has(&site.submit(&retry, &[]).body, &["Retrying 39 one-shots", "The other 1 had"]);
}

fn a_question_about_one_thing_spares_its_replacement(backing: &Backing) {
    let site = with_mail(backing);
    site.fail("mail", ["a"]);
    set_trigger(&site, "every 1d", "pdf");
    let cancel = site.get("cancel?job=mail&key=a").form("cancel");
    let remove = site.get("remove-trigger?job=mail&key=acme").form("remove-trigger");
    site.jobs.enqueue(OneShot::new("mail").key("a").after(DAY)).unwrap();
    set_trigger(&site, "every 1d", "csv");

    let before = site.snapshot();
    assert_has(&site.submit(&cancel, &[]).body, &["has been replaced", "still there"]);
    assert_has(&site.submit(&remove, &[]).body, &["has been changed", "not removed"]);
    assert_eq!(site.snapshot(), before);
}

fn a_form_that_is_sent_twice_acts_once_and_gives_one_answer(backing: &Backing) {
    let site = with_mail(backing);
    site.fail("mail", (0..11).map(|number| number.to_string()));
    let twice = |form, typed: &[_]| {
        let answers = std::thread::scope(|scope| {
            let send = || scope.spawn(|| site.submit(&form, typed));
            [send(), send()].map(|thread| thread.join().unwrap())
        });
        assert_eq!(answers[0].headers, answers[1].headers);
        site.submit(&form, typed).body
    };
    let cancel = site.get("cancel-all?job=mail").form("cancel-all");
    assert_has(&twice(cancel, &[]), &["Cancelled 11 one-shots"]);
    let create = site.get("new-trigger?job=mail").form("new-trigger");
    assert_has(&twice(create, &[("key", "acme"), ("schedule", "every 1d")]), &["Created"]);

    // While the job is paused, each request for a run is kept. So the runs count the requests.
    site.jobs.pause("mail").unwrap();
    let run_now = || site.get("triggers").form("run-trigger");
    twice(run_now(), &[]);
    twice(run_now(), &[]);
    site.jobs.resume("mail").unwrap();
    site.await_attempts("mail", |status| status.failures >= 13 && status.running == 0);
    assert_has(&site.read("trigger?job=mail&key=acme"), &["Last 2 runs", "Next run in 23h"]);
}

fn saving_a_schedule_keeps_a_payload_that_was_changed_elsewhere(backing: &Backing) {
    let site = with_mail(backing);
    set_trigger(&site, "every 1d", "pdf\n");
    let form = site.get(EDIT).form("edit-trigger");
    set_trigger(&site, "every 1d", "csv");
    let typed = [("schedule", "every 2h"), ("payload", "pdf\r\n")];
    let previewed = site.submit(&form, &[typed[0], typed[1], ("preview", "1")]);
    assert_eq!(site.submit(&previewed.form("edit-trigger"), &typed).status, 303);
    assert_eq!(stored(&site), ("every 2h".into(), "csv".into()));

    let form = site.get(EDIT).form("edit-trigger");
    set_trigger(&site, "every 3h", "csv");
    site.submit(&form, &[("schedule", "every 2h"), ("payload", "xml")]);
    assert_eq!(stored(&site), ("every 3h".into(), "xml".into()));
}

fn a_field_that_both_have_changed_is_a_conflict(backing: &Backing) {
    let site = with_mail(backing);
    set_trigger(&site, "every 1d", "pdf");
    let mut page = site.get(EDIT);
    set_trigger(&site, "every 3h", "csv");
    let typed = [("schedule", "every 2h"), ("payload", "xml")];
    for change in ["schedule has been changed to “every 3h”", "payload has been changed to “csv”"]
    {
        page = site.submit(&page.form("edit-trigger"), &typed);
        assert_eq!((page.status, stored(&site)), (409, ("every 3h".into(), "csv".into())));
        assert_has(&page.text(), &["Nothing was saved", change, "xml"]);
    }
    site.submit(&page.form("edit-trigger"), &typed);
    assert_eq!(stored(&site), ("every 2h".into(), "xml".into()));

    site.jobs.add(Job::recurring("backup", "every 1d".parse().unwrap(), |_| Ok(()))).unwrap();
    let form = site.get("reschedule?job=backup").form("reschedule");
    site.jobs.reschedule("backup", "every 3h".parse().unwrap()).unwrap();
    let conflict = site.submit(&form, &typed);
    assert_has(&conflict.text(), &["schedule has been changed to “every 3h”"]);
    assert_eq!(site.submit(&conflict.form("reschedule"), &typed).status, 303);
}

fn a_form_that_is_sent_after_signing_out_keeps_its_text(backing: &Backing) {
    let site = with_mail(backing);
    set_trigger(&site, "every 1d", "pdf");
    let form = site.get(EDIT).form("edit-trigger");
    let typed = [("schedule", "every 2h"), ("payload", "a & b\r\nc")];
    let refused = site.send("POST", &form.action, &[], &form.body(&typed));
    assert_eq!(refused.status, 401);
    assert_has(&refused.text(), &["signed out, so nothing was saved", "every 2h", "a & b c"]);

    let sign_in = refused.form("sign-in");
    let mistyped = site.send("POST", &sign_in.action, &[], &sign_in.body(&[("token", "guess")]));
    let sign_in = mistyped.form("sign-in");
    let body = sign_in.body(&[("token", TOKEN)]);
    let signed_in = site.send("POST", &sign_in.action, &[], &body);
    assert_eq!(signed_in.status, 307);
    let page = site.send("POST", signed_in.header("location"), &[signed_in.cookie()], &body);
    assert_has(&page.text(), &["nothing was saved", "Every 2 hours", "a & b c"]);
    assert!(!page.body.contains("horse"));
    assert_eq!(stored(&site), ("every 1d".into(), "pdf".into()));

    site.submit(&page.form("edit-trigger"), &typed);
    assert_eq!(stored(&site), ("every 2h".into(), "a & b\nc".into()));

    // Signing in never repeats an action that has no preview.
    let refused = site.send("POST", "pause?job=mail", &[], "");
    assert_has(&refused.text(), &["signed out, so nothing was changed"]);
    let link = format!("sign-in?{}", encode(&[("back", "./pause?job=mail")]));
    assert_eq!(site.send("POST", &link, &[], &body).status, 303);
}

fn a_preview_gives_back_exactly_what_was_typed(backing: &Backing) {
    let site = with_mail(backing);
    for text in ["a\tb", "a\u{1b}\u{202e}\u{85}<\"&#9;b"] {
        let typed = [("key", text), ("schedule", "every 1d"), ("payload", text), ("preview", "1")];
        let page = site.post("new-trigger?job=mail", &typed);
        let key = page.values_after("name=\"key\" value=\"").remove(0);
        let payload = page.body.replace("</textarea>", "\"");
        let payload = crate::site::Answer { body: payload, ..page }.values_after("false\">\n");
        assert_eq!([&key, &payload[0]], [text; 2]);

        site.post("new-trigger?job=mail", &[("key", &key), ("schedule", "every 1d")]);
        assert!(site.trigger("mail", text).is_some());
    }
}
