//! The times that pages and previews promise.

use std::time::Duration;

use punctual::{Job, Retry, Schedule, Trigger};

use crate::backing::Backing;
use crate::site::{DAY, ERROR, Site, assert_has, assert_lacks};

on_every_store!(
    a_retry_or_a_request_is_an_extra_run_before_the_unchanged_schedule,
    the_preview_of_a_shorter_period_says_that_it_runs_now,
    a_schedule_that_has_ended_is_refused_in_the_form,
);

/// The whole hours until each of a page's next runs.
fn hours_until_runs(site: &Site, link: &str) -> Vec<u32> {
    let page = site.get(link).body;
    let list = page.split("next-runs").nth(1).unwrap().split("</ol>").next().unwrap();
    let hours = |item: &str| {
        let relative = item.split_once('<').unwrap().0;
        let hours = relative.strip_prefix("in ").and_then(|wait| wait.split_once('h'));
        hours.map_or(0, |(hours, _)| hours.parse().unwrap())
    };
    list.split("muted\">").skip(1).map(hours).collect()
}

fn a_retry_or_a_request_is_an_extra_run_before_the_unchanged_schedule(backing: &Backing) {
    let mut site = backing.site();
    let schedule: Schedule = "every 4h; first after 270m".parse().unwrap();
    let retry = Retry::fixed(2, Duration::from_secs(90 * 60));
    let backup = Job::recurring("backup", schedule.clone(), |_| Err(ERROR.into()));
    site.jobs.add(backup.retry(retry)).unwrap();
    site.jobs.run_now("backup").unwrap();
    site.await_attempts("backup", |status| status.failures == 1);
    assert_eq!(hours_until_runs(&site, "job?job=backup"), [1, 4, 8, 12, 16]);
    // The timeline has the retry, and the five occurrences up to 20 h 30 min.
    assert_eq!(site.get("").values_after("%\" width=\"").len(), 6);

    let export = Job::on_demand("export", site.hanging());
    site.jobs.add(export).unwrap();
    site.jobs.set_trigger(Trigger::new("export", "acme", schedule)).unwrap();
    site.act("run-trigger?job=export&key=acme");
    site.await_text("job?job=export", "Running acme");
    site.act("run-trigger?job=export&key=acme");
    assert_eq!(hours_until_runs(&site, "trigger?job=export&key=acme"), [0, 4, 8, 12, 16]);
}

fn the_preview_of_a_shorter_period_says_that_it_runs_now(backing: &Backing) {
    let site = backing.site();
    site.jobs.add(Job::on_demand("report", |_| Ok(()))).unwrap();
    // This leaves it as if its last occurrence were three days and five and a half hours ago.
    let rest_of_week = 4 * DAY - Duration::from_secs(330 * 60);
    let weekly = Schedule::fixed_rate(7 * DAY);
    for schedule in [weekly.clone().first_after(rest_of_week), weekly] {
        site.jobs.set_trigger(Trigger::new("report", "acme", schedule)).unwrap();
    }
    let form = site.get("edit-trigger?job=report&key=acme");
    assert_has(&form.text(), &["UTC in 3d 18h"]);

    let form = form.form("edit-trigger");
    let preview = site.submit(&form, &[("schedule", "every day"), ("preview", "1")]).text();
    assert_has(&preview, &["UTC now", "UTC in 18h 2", "UTC in 1d 18h"]);
    assert_eq!(site.jobs.status("report").unwrap().successes, 0);

    site.submit(&form, &[("schedule", "every day")]);
    site.await_attempts("report", |status| status.successes == 1);
    assert_has(&site.read("trigger?job=report&key=acme"), &["Next run in 18h 2"]);
}

fn a_schedule_that_has_ended_is_refused_in_the_form(backing: &Backing) {
    const ENDED: &str = "every 1h; until 2001-01-01";
    let site = backing.site();
    site.add_breakable("mail", ERROR);
    site.jobs.set_trigger(Trigger::new("mail", "old", "every 1h".parse().unwrap())).unwrap();
    let before = site.snapshot();
    for link in ["new-trigger?job=mail", "edit-trigger?job=mail&key=old"] {
        let answer = site.post(link, &[("key", "new"), ("schedule", ENDED)]);
        assert_eq!(answer.status, 400);
        assert_has(&answer.text(), &["no run to come"]);
        assert_eq!(answer.values_after("name=\"schedule\" value=\""), [ENDED]);
    }
    assert_eq!(site.snapshot(), before);

    site.jobs.set_trigger(Trigger::new("mail", "old", ENDED.parse().unwrap())).unwrap();
    let list = site.read("triggers");
    assert_has(&list, &["Ended old"]);
    assert_lacks(&list, &["Healthy"]);
}

#[test]
fn each_example_in_the_schedule_form_can_be_saved() {
    let site = Site::busy();
    let page = site.get("new-trigger").body;
    let examples = page.split("<code>").skip(1).map(|it| it.split_once('<').unwrap().0);
    let examples: Vec<_> = examples.collect();
    assert_has(&examples.join("\n"), &["monthly on", "every other Monday", "; except "]);
    for example in examples {
        let answer = site.post("new-trigger?job=mail", &[("key", example), ("schedule", example)]);
        assert_eq!(answer.status, 303, "{example}: {}", answer.text());
    }
}
