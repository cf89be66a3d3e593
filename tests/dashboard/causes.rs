//! What the pages say is wrong, and what they say of work that will not run.

use std::sync::atomic::Ordering;
use std::time::Duration;

use punctual::{Failure, Job, OneShot, Query, Retry, Run, Trigger};

use crate::backing::Backing;
use crate::site::{DAY, ERROR, Site, assert_has, assert_lacks, wait_until};

on_every_store!(
    dead_letters_are_shown_with_a_dead_letters_error,
    a_failing_trigger_is_named_after_another_has_succeeded,
    an_error_that_has_left_the_history_is_still_shown,
    every_problem_has_its_cause_however_many_there_are,
    an_action_on_a_paused_job_says_that_nothing_runs,
    a_misspelt_job_is_an_error_on_every_page,
);

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod databases {
    use punctual::{Access, Dashboard, Jobs};

    use super::*;
    use crate::site::mount;

    on_each_database!(
        an_unreadable_schedule_is_shown_with_its_cause_and_its_text,
        an_action_on_a_job_with_no_runner_says_that_nothing_runs,
    );

    fn an_unreadable_schedule_is_shown_with_its_cause_and_its_text(backing: &Backing) {
        const TEXT: &str = "0 3 * * * Mars/Olympus";
        let site = backing.site();
        site.jobs.add(Job::recurring("backup", "every 1d".parse().unwrap(), |_| Ok(()))).unwrap();
        site.add_breakable("mail", ERROR);
        site.jobs.set_trigger(Trigger::new("mail", "acme", "every 1d".parse().unwrap())).unwrap();
        backing.sql(&format!("UPDATE punctual_jobs SET schedule = '{TEXT}' WHERE name = 'backup'"));
        backing.sql(&format!("UPDATE punctual_triggers SET schedule = '{TEXT}'"));
        site.jobs.run_trigger_now("mail", "acme").unwrap();

        let overview = site.await_text("", "The schedule of the trigger “acme” cannot be read.");
        assert_has(&overview, &["backup Its schedule cannot be read."]);
        for link in ["?search=backup", "job?job=backup", "trigger?job=mail&key=acme"] {
            let text = site.read(link);
            assert_has(&text, &["Its schedule cannot be read", "Mars/Olympus"]);
            assert_lacks(
                &text,
                &["last attempt failed", "last run failed", "n demand", "Next run in"],
            );
        }
        for link in ["reschedule?job=backup", "edit-trigger?job=mail&key=acme"] {
            let page = site.get(link);
            assert_eq!(page.values_after("name=\"schedule\" value=\""), [TEXT]);
            assert_eq!(
                site.submit(
                    &page.form(link.split('?').next().unwrap()),
                    &[("schedule", "every 2h")]
                )
                .status,
                303
            );
        }
        assert_lacks(&site.read("job?job=backup"), &["cannot be read"]);
        assert_has(&site.read("trigger?job=mail&key=acme"), &["Every 2 hours"]);
    }

    fn an_action_on_a_job_with_no_runner_says_that_nothing_runs(backing: &Backing) {
        let app = backing.site();
        add_work(&app);
        drop(app);
        let client = Jobs::client(backing.store("tool")).unwrap();
        wait_until(|| client.instances().unwrap().is_empty());
        let mut site = Site::empty();
        site.app = mount(Dashboard::new(&client, Access::checked_by_app()));

        assert_has(&site.act("run?job=backup"), &["No live process has added “backup”"]);
        assert_has(&site.read("job?job=backup"), &["Next run No runner"]);
        assert_warns(&site, "No live process has added “mail”, so nothing runs", "No runner");
    }
}

fn dead_letters_are_shown_with_a_dead_letters_error(backing: &Backing) {
    let site = backing.site();
    let body = |run: &Run| match run.key() {
        "dead" => Err(Failure::permanent("550 No such mailbox").into()),
        _ => Err("421 Try again later".into()),
    };
    site.jobs.add(Job::on_demand("mail", body).retry(Retry::fixed(2, DAY))).unwrap();
    site.fail("mail", ["dead"]);
    site.fail("mail", ["later"]);
    for link in ["", "job?job=mail"] {
        let line = "1 one-shot failed for good. The latest is “dead”. 550 No such mailbox";
        assert_has(&site.read(link), &[line]);
    }
}

fn a_failing_trigger_is_named_after_another_has_succeeded(backing: &Backing) {
    let site = backing.site();
    let body = |run: &Run| if run.key() == "acme" { Err(ERROR.into()) } else { Ok(()) };
    site.jobs.add(Job::on_demand("report", body)).unwrap();
    let at_once = |key| Trigger::new("report", key, "1d; first after 0s".parse().unwrap());
    site.jobs.set_trigger(at_once("acme")).unwrap();
    site.await_attempts("report", |status| status.failures == 1);
    site.jobs.set_trigger(at_once("bolt")).unwrap();
    site.await_attempts("report", |status| status.successes == 1);

    for link in ["", "job?job=report"] {
        let text = site.read(link);
        assert_has(&text, &[&format!("The trigger “acme” is failing. {ERROR}")]);
        assert_lacks(&text, &["The last attempt failed"]);
    }
    assert_has(&site.read(&site.get("").link("triggers?")), &["Failing acme"]);
}

fn an_error_that_has_left_the_history_is_still_shown(backing: &Backing) {
    let site = Site::on(backing.store("web-1").keep_history(Duration::from_millis(1), 10));
    site.add_breakable("mail", ERROR);
    site.jobs.set_trigger(Trigger::new("mail", "acme", "every 2d".parse().unwrap())).unwrap();
    // A job's ten newest records never age out.
    for run in 1..=11 {
        site.jobs.run_trigger_now("mail", "acme").unwrap();
        site.await_attempts("mail", |status| status.successes + status.failures == run);
        site.is_broken.store(false, Ordering::SeqCst);
    }
    wait_until(|| site.jobs.history(&Query::all().failed()).unwrap().items.is_empty());

    for link in ["job?job=mail", "trigger?job=mail&key=acme"] {
        assert_has(&site.read(link), &["Healthy", &format!("Last error {ERROR}")]);
    }
}

fn every_problem_has_its_cause_however_many_there_are(backing: &Backing) {
    let site = backing.site();
    let errors = ["E1", "E2", "E3", "E4", "E5", "E6", "E7"];
    for error in errors {
        site.add_breakable(error, error);
        site.fail(error, ["a"]);
    }
    let text = site.read("");
    for error in errors {
        assert_eq!(text.matches(&format!("The latest is “a”. {error}")).count(), 1, "{text}");
    }
}

fn add_work(site: &Site) {
    site.jobs.add(Job::recurring("backup", "every 1d".parse().unwrap(), |_| Ok(()))).unwrap();
    site.add_breakable("mail", ERROR);
    site.fail("mail", ["a", "b"]);
    site.jobs.set_trigger(Trigger::new("mail", "acme", "every 1d".parse().unwrap())).unwrap();
}

/// Each way to make work of `mail` due gives the warning, and no page then promises a run.
fn assert_warns(site: &Site, warning: &str, label: &str) {
    assert_has(&site.read("retry-all?job=mail"), &[warning]);
    for action in
        ["retry?key=a&", "retry-all?", "run-trigger?key=acme&", "resume-trigger?key=acme&"]
    {
        assert_has(&site.act(&format!("{action}job=mail")), &[warning]);
    }
    let saved = site.post("new-trigger?job=mail", &[("key", "bolt"), ("schedule", "every 1h")]);
    assert_has(&saved.body, &["Created", warning]);
    assert_has(&site.read("one-shots?job=mail&key=a"), &[&format!("Next attempt {label}")]);
    assert_has(&site.read("trigger?job=mail&key=acme"), &[&format!("Next run {label}"), warning]);
    assert_eq!(site.get("one-shots").body.matches(&format!(">{label}</span>")).count(), 2);
}

fn an_action_on_a_paused_job_says_that_nothing_runs(backing: &Backing) {
    let site = backing.site();
    add_work(&site);
    site.jobs.pause("mail").unwrap();
    assert_warns(&site, "“mail” is paused, so nothing runs until it is resumed.", "Paused");

    // A pause does not hold back a recurring job's own run on request.
    site.jobs.pause("backup").unwrap();
    assert_has(&site.act("run?job=backup"), &["paused, so it runs only this once"]);
    site.await_attempts("backup", |status| status.successes == 1);
}

fn a_misspelt_job_is_an_error_on_every_page(backing: &Backing) {
    let site = backing.site();
    site.add_breakable("mail", ERROR);
    site.jobs.enqueue(OneShot::new("mail").key("a").after(DAY)).unwrap();
    let pages = ["one-shots", "history", "cancel", "cancel-all", "retry-all", "abandon"];
    let actions = ["retry", "cancel", "cancel-all", "retry-all", "abandon", "run-trigger"];
    let asked = pages.map(|page| site.get(&format!("{page}?job=mial&key=a")));
    let sent = actions.map(|action| site.post(&format!("{action}?job=mial&key=a"), &[]));
    for answer in asked.into_iter().chain(sent) {
        assert_eq!(answer.status, 404);
        assert_has(&answer.text(), &["no job named “mial”"]);
    }
}
