//! Starting, showing and cancelling a backfill.

use punctual::Trigger;

use crate::site::{Answer, Site, assert_has, assert_lacks, encode};

/// Fills in the form, and gives the page that follows it.
fn review(site: &Site, work: &str, since: &str, until: &str) -> Answer {
    let typed = encode(&[("with", work), ("review", "1"), ("since", since), ("until", until)]);
    site.get(site.get(&format!("backfill?{typed}")).header("location"))
}

fn agree(site: &Site, question: &Answer) -> Answer {
    site.submit(&question.form("backfill"), &[])
}

#[test]
fn a_backfill_is_explained_started_shown_and_cancelled() {
    let site = Site::busy();
    let daily = || "0 9 * * *".parse().unwrap();
    site.jobs.reschedule("backup", daily()).unwrap();
    site.jobs.set_trigger(Trigger::new("mail", "tenant", daily())).unwrap();
    site.jobs.pause_all().unwrap();
    for (page, work) in [("job", "job=backup"), ("trigger", "job=mail&key=tenant")] {
        let page = format!("{page}?{work}");
        assert_has(&site.read(&site.get(&page).link("backfill")), &["Since", "Until"]);
        let start = || review(&site, work, "2020-03-01 UTC", "2020-03-08 10:00 Europe/Berlin");
        let range = "from 2020-03-01 00:00:00 UTC up to 2020-03-08 09:00:00 UTC";
        assert_has(&start().text(), &[range, "about 7 runs"]);
        assert_has(&agree(&site, &start()).body, &["Backfilling 7 runs", "All jobs are paused"]);
        assert_has(&site.read(&page), &["A backfill has 7 runs left. All jobs are paused"]);
        assert_has(&agree(&site, &start()).text(), &["A backfill is under way, with 7 left"]);

        let cancel = site.get(&site.get(&page).link("cancel-backfill")).form("cancel-backfill");
        assert_has(&site.submit(&cancel, &[]).body, &["Cancelled the backfill"]);
        assert_lacks(&site.read(&page), &["A backfill has"]);
    }
}

#[test]
fn a_refusal_names_its_cause_and_keeps_what_was_typed() {
    let site = Site::busy();
    let unclear = review(&site, "job=backup", "2020-03-01", "");
    assert_has(&unclear.text(), &["Since: it has no time zone"]);
    for (since, until, cause) in
        [("3d", "2999-01-01 UTC", "ends in the future"), ("3d", "4d", "ends before it starts")]
    {
        let refused = agree(&site, &review(&site, "job=backup", since, until));
        assert_eq!(refused.status, 400);
        assert_has(&refused.body, &[cause, &format!("value=\"{until}\"")]);
    }
    let question = review(&site, "job=backup", "3d", "");
    site.jobs.reschedule("backup", "every 1h".parse().unwrap()).unwrap();
    assert_has(&agree(&site, &question).text(), &["The schedule has been changed"]);
    let status = site.jobs.status("backup").unwrap();
    assert_eq!((status.backfill_left, status.successes), (0, 0));
}
