//! Runs that never return, and abandoning them.

use std::time::Duration;

use punctual::{Job, Query};

use crate::backing::Backing;
use crate::site::{Site, assert_has, assert_lacks, wait_until};

on_every_store!(
    the_only_process_is_said_to_need_a_restart,
    a_paused_job_that_is_stuck_stays_among_the_problems,
    an_old_question_does_not_abandon_a_later_run,
);

const CANNOT_RUN: &str = "web-1 cannot run this job until it is restarted";

fn add_stuck_export(site: &mut Site) {
    let export = Job::recurring("export", "every 1d".parse().unwrap(), site.hanging());
    site.jobs.add(export.timeout(Duration::from_millis(1))).unwrap();
    site.jobs.run_now("export").unwrap();
    site.await_text("", "A run on web-1 is past its timeout");
}

fn the_only_process_is_said_to_need_a_restart(backing: &Backing) {
    let mut site = backing.site();
    add_stuck_export(&mut site);
    assert_has(&site.read("instances"), &["Stuck export"]);
    let question = site.get(&site.get("").link("abandon"));
    assert_has(&question.text(), &[CANNOT_RUN, "No other process can run it"]);
    assert_lacks(&question.text(), &["goes on"]);
    assert_has(&site.submit(&question.form("abandon"), &[]).body, &["Abandoned 1 run", CANNOT_RUN]);

    site.await_text("", CANNOT_RUN);
    assert_has(&site.act("run?job=export"), &["web-1 cannot run “export” until it is restarted"]);
    let job = site.read("job?job=export");
    assert_has(&job, &[CANNOT_RUN, "Next run Blocked", "abandoned after"]);
    assert_lacks(&job, &["busy", "Nothing is running"]);
    let error = site.jobs.history(&Query::all()).unwrap().items.remove(0).error.unwrap();
    assert_eq!(error.split(' ').count(), 3, "one unit is enough: {error}");
    let instances = site.read("instances");
    assert_has(&instances, &["web-1 cannot run “export”", "Abandoned export"]);
    assert_lacks(&instances, &["Nothing is running here"]);
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod two_replicas {
    use super::*;

    on_each_database!(the_other_replica_takes_the_job_over);

    fn the_other_replica_takes_the_job_over(backing: &Backing) {
        let mut first = backing.site();
        add_stuck_export(&mut first);
        let second = Site::on(backing.store("web-2"));
        let export = Job::recurring("export", "every 1d".parse().unwrap(), |_| Ok(()));
        second.jobs.add(export).unwrap();
        second.await_text("", "A run on web-1 is past its timeout");

        // A load balancer may send the page, the question and the answer to different replicas.
        let question = second.get(&first.get("").link("abandon"));
        assert_has(&question.text(), &[CANNOT_RUN, "Another process takes it over."]);
        assert_has(&second.submit(&question.form("abandon"), &[]).body, &["Abandoned 1 run"]);

        second.await_text("job?job=export", CANNOT_RUN);
        assert_eq!(second.act("run?job=export"), "Queued a run of “export”.");
        second.await_attempts("export", |status| status.successes == 1);
        assert_has(
            &second.read("job?job=export"),
            &["Healthy", CANNOT_RUN, "Another process can."],
        );
        let instances = second.read("instances");
        assert_has(&instances, &["web-1 cannot run “export”"]);
        assert_lacks(&instances, &["web-2 cannot"]);
    }
}

fn a_paused_job_that_is_stuck_stays_among_the_problems(backing: &Backing) {
    let mut site = backing.site();
    add_stuck_export(&mut site);
    assert_has(&site.act("run?job=export"), &["waits for the stuck run"]);
    site.act("pause?job=export");
    let text = site.read("");
    assert_has(&text, &["1 job needs attention", "Stuck export Paused A run on web-1 is past"]);
    assert_has(&text, &["Abandon", "Resume"]);
}

fn an_old_question_does_not_abandon_a_later_run(backing: &Backing) {
    let mut site = backing.site();
    let export = Job::recurring("export", "every 1d".parse().unwrap(), site.hanging());
    site.jobs.add(export).unwrap();
    let start_run = || {
        site.jobs.run_now("export").unwrap();
        wait_until(|| site.jobs.running().unwrap().len() == 1);
    };
    start_run();
    let link = site.get("job?job=export").link("abandon");
    let forms = [&link, "abandon?job=export"].map(|link| site.get(link).form("abandon"));
    site.let_one_run_end();
    site.await_attempts("export", |status| status.successes == 1);
    wait_until(|| site.jobs.running().unwrap().is_empty());

    start_run();
    assert_has(&site.read(&link), &["The run has ended"]);
    for form in forms {
        assert_has(&site.submit(&form, &[]).body, &["That run of “export” has already ended."]);
    }
    site.let_one_run_end();
    site.await_attempts("export", |status| (status.successes, status.failures) == (2, 0));
}
