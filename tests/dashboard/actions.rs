//! What each action does, asks and reports.

use std::sync::atomic::Ordering;

use punctual::{OneShot, Outcome, Query};

use crate::site::{BEARER, DAY, Site, assert_has, wait_until};

#[test]
fn a_job_is_paused_resumed_and_run() {
    let site = Site::busy();
    assert_has(&site.act("pause?job=backup"), &["Paused “backup”."]);
    assert!(site.jobs.status("backup").unwrap().paused);
    assert_has(&site.read("job?job=backup"), &["Paused", "Resume"]);
    assert_eq!(site.act("resume?job=backup"), "Resumed “backup”.");
    assert!(!site.jobs.status("backup").unwrap().paused);
    site.act("run?job=backup");
    wait_until(|| site.jobs.status("backup").unwrap().successes == 1);
}

#[test]
fn the_result_shows_once_on_the_page_that_the_action_came_from() {
    let site = Site::busy();
    let forms = site.get("?search=back").values_after("action=\"");
    let answer = site.post(forms.iter().find(|it| it.starts_with("./pause")).unwrap(), &[]);
    assert_eq!(answer.header("location"), "./?search=back");

    let refresh = site.send("GET", "", &[BEARER, answer.cookie(), ("x-punctual-refresh", "1")], "");
    assert_eq!(refresh.header("set-cookie"), "");
    let page = site.send("GET", "?search=back", &[BEARER, answer.cookie()], "");
    assert_has(&page.text(), &["Paused “backup”."]);
    assert_has(page.header("set-cookie"), &["punctual_notice=;", "Max-Age=0"]);
}

#[test]
fn one_one_shot_is_retried_or_cancelled() {
    let site = Site::busy();
    site.is_broken.store(false, Ordering::SeqCst);
    assert_eq!(site.act("retry?job=mail&key=eu/1"), "Queued “eu/1” to run again.");
    wait_until(|| site.keys(Query::job("mail")) == ["eu/2", "later", "us/1"]);
    assert_has(&site.act("retry?job=mail&key=eu/1"), &["no longer failed"]);

    assert_has(&site.read("cancel?job=mail&key=later"), &["Cancel 1 one-shot?"]);
    assert_eq!(site.act("cancel?job=mail&key=later"), "Cancelled “later”.");
    assert_eq!(site.keys(Query::job("mail")), ["eu/2", "us/1"]);
    assert_has(&site.read("cancel?job=mail&key=later"), &["Nothing to cancel"]);
    assert_has(&site.act("cancel?job=mail&key=later"), &["already run or been cancelled"]);
}

#[test]
fn a_bulk_action_says_how_many_and_touches_only_those() {
    let site = Site::busy();
    site.is_broken.store(false, Ordering::SeqCst);
    assert_has(&site.read("retry-all?job=mail"), &["Retry 3 one-shots?"]);
    assert_has(&site.read("retry-all?job=mail&state=waiting"), &["Nothing to retry"]);
    assert_has(&site.read("cancel-all?job=mail"), &["Cancel 4 one-shots?"]);

    let links = site.get("one-shots?job=mail&prefix=eu/&state=failed").values_after("href=\"");
    let retry = links.iter().find(|it| it.starts_with("./retry-all")).unwrap();
    assert_has(&site.read(retry), &["Retry 2 one-shots?", "keys start with “eu/”"]);
    assert_eq!(site.act(retry), "Retrying 2 one-shots of “mail”.");
    wait_until(|| site.keys(Query::job("mail")) == ["later", "us/1"]);

    assert_eq!(site.act("cancel-all?job=mail&state=failed"), "Cancelled 1 one-shot of “mail”.");
    assert_eq!(site.keys(Query::job("mail")), ["later"]);
}

#[test]
fn a_question_stops_counting_but_the_action_does_not() {
    let site = Site::busy();
    site.jobs.enqueue_all((0..1200).map(|_| OneShot::new("mail").after(DAY))).unwrap();
    assert_has(&site.read("cancel-all?job=mail"), &["Cancel 1,000 or more one-shots?"]);
    assert_eq!(site.act("cancel-all?job=mail"), "Cancelled 1,204 one-shots of “mail”.");
}

#[test]
fn a_stuck_run_is_abandoned() {
    let site = Site::busy();
    assert_has(&site.read("abandon?job=export&key=file"), &["Abandon 1 run?", "“file”"]);
    assert_eq!(site.act("abandon?job=export&key=file"), "Abandoned 1 run of “export”.");
    let history = site.jobs.history(&Query::job("export")).unwrap().items;
    assert_eq!(history[0].outcome, Outcome::Abandoned);
    assert_has(&site.read("abandon?job=backup"), &["The run has ended"]);
    assert_has(&site.act("abandon?job=backup"), &["already ended"]);
}

#[test]
fn removing_a_job_says_what_goes_with_it() {
    let site = Site::busy();
    assert_has(&site.read("remove?job=mail"), &["4 one-shots and 1 trigger."]);
    let answer = site.post("remove?job=mail&back=./job?job=mail", &[]);
    assert_eq!(answer.header("location"), "./");
    assert_eq!(site.get("job?job=mail").status, 404);
}

#[test]
fn a_trigger_is_paused_resumed_run_and_removed() {
    let site = Site::busy();
    let trigger = || site.jobs.triggers(&Query::job("mail")).unwrap().items.pop();
    site.act("pause-trigger?job=mail&key=tenant");
    assert!(trigger().unwrap().paused);
    site.act("resume-trigger?job=mail&key=tenant");
    assert!(!trigger().unwrap().paused);
    site.act("run-trigger?job=mail&key=tenant");
    wait_until(|| trigger().unwrap().last_error.is_some());
    assert_has(&site.read("triggers?failed=1"), &["Failing tenant"]);

    site.is_broken.store(false, Ordering::SeqCst);
    site.act("run-trigger?job=mail&key=tenant");
    wait_until(|| trigger().unwrap().last_success.is_some());
    assert_has(&site.read("triggers"), &["Healthy tenant"]);

    let answer = site.post("remove-trigger?job=mail&key=tenant&back=trigger?key=tenant", &[]);
    assert_eq!((answer.header("location"), trigger()), ("./triggers", None));
    assert_has(&site.act("pause-trigger?job=mail&key=tenant"), &["no longer exists"]);
}

#[test]
fn a_bad_request_names_its_cause_and_changes_nothing() {
    let site = Site::busy();
    let before = site.snapshot();
    for (link, status, cause) in [
        ("pause", 400, "names no job"),
        ("pause?job=nope", 404, "no such job"),
        ("pause?job=a%00b", 400, "NUL"),
        ("run?job=mail", 400, "mail"),
        ("cancel?job=mail", 400, "names no key"),
        ("remove-trigger?job=mail&key=", 400, "names no key"),
        ("cancel-all", 400, "names no job"),
        ("cancel-all?job=mail&state=faild", 400, "not “faild”"),
    ] {
        let answer = site.post(link, &[]);
        assert_eq!(answer.status, status, "{link}");
        assert_has(&answer.text(), &[cause]);
    }
    let huge = site.post("pause?job=backup", &[("padding", &"x".repeat(300_000))]);
    assert_eq!(huge.status, 413);
    assert_eq!(site.snapshot(), before);
}
