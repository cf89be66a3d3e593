//! Progress, checkpoints, outputs and kept successes.

use std::sync::{Mutex, mpsc};

use punctual::{Job, OneShot, OneShotState, Query, Run, Trigger};

use crate::backing::Backing;
use crate::site::{DAY, Site, assert_has, assert_lacks, wait_until};

on_every_store!(a_kept_success_is_listed_apart_and_can_only_be_cancelled);

#[test]
fn progress_shows_wherever_a_run_does_whatever_its_numbers() {
    let mut site = Site::empty();
    let (started, runs) = mpsc::channel();
    let (started, hang) = (Mutex::new(started), site.hanging());
    let body = move |run: &Run| {
        started.lock().unwrap().send(run.clone())?;
        hang(run)
    };
    site.jobs.add(Job::on_demand("export", body)).unwrap();
    site.jobs.enqueue(OneShot::new("export").key("acme")).unwrap();
    let run = runs.recv().unwrap();
    run.checkpoint("<b>row\u{1b}").unwrap();
    run.progress(0, 1_000_000_000);
    site.await_text("instances", "0% (0 of 1,000,000,000)");
    run.progress(1, 1_000_000_000);
    let own_page = "one-shots?job=export&key=acme";
    for page in ["instances", "job?job=export", "one-shots", own_page] {
        assert_has(&site.await_text(page, "0% (1 of 1,000,000,000), about"), &[" left"]);
        assert_has(&site.get(page).body, &[r#"<progress max="100" value="0""#]);
    }
    assert_has(&site.read(own_page), &[r"Checkpoint <b>row\u{1b}"]);

    // A trigger with the same key has its own progress.
    site.jobs
        .set_trigger(Trigger::new("export", "acme", "1d; first after 0s".parse().unwrap()))
        .unwrap();
    let run = runs.recv().unwrap();
    for (done, total, text) in
        [(0, 0, "0 done"), (12, 10, "100% (12 of 10)"), (u64::MAX - 1, u64::MAX, "99% (18,446,")]
    {
        run.progress(done, total);
        site.await_text("trigger?job=export&key=acme", text);
        assert_lacks(&site.read(own_page), &[text]);
    }
}

fn a_kept_success_is_listed_apart_and_can_only_be_cancelled(backing: &Backing) {
    let site = backing.site();
    let export = Job::on_demand("export", |run| Ok(run.set_output(run.payload())?));
    site.jobs.add(export.keep_successes(DAY)).unwrap();
    site.jobs.pause("export").unwrap();
    for (key, bytes) in [("text", &b"<i>7.csv"[..]), ("binary", b"\xff\x00")] {
        site.jobs.enqueue(OneShot::new("export").key(key).payload(bytes)).unwrap();
    }
    let stale = site.get("cancel?job=export&key=text").form("cancel");
    site.jobs.resume("export").unwrap();
    let kept = || site.keys(Query::job("export").state(OneShotState::Succeeded));
    wait_until(|| kept().len() == 2);

    assert_has(&site.read("one-shots"), &["All 0", "Succeeded 2", "apart from those that have"]);
    let list = site.get("one-shots?job=export&state=succeeded&prefix=te");
    assert_has(&list.text(), &["Succeeded text", "<i>7.csv", "Cancel all"]);
    assert_lacks(&list.body, &["./retry", "binary", "<i>"]);
    let page = site.get("one-shots?job=export&key=binary");
    assert_has(&page.text(), &["Output Binary, 2 bytes: ff 00"]);
    assert_lacks(&page.body, &["./retry"]);
    assert_has(&site.read("remove?job=export"), &["2 one-shots"]);

    assert_has(&site.submit(&stale, &[]).body, &["has succeeded since you were asked"]);
    assert_has(&site.read("cancel?job=export&key=binary"), &["deletes a kept success"]);
    assert_eq!(site.act("cancel?job=export&key=binary"), "Cancelled “binary”.");
    assert_has(&site.act("cancel-all?job=export&state=succeeded"), &["Cancelled 1 one-shot"]);
    assert!(kept().is_empty());
}
