//! Pausing all jobs, and what every page says meanwhile.

use punctual::{Access, Dashboard};

use crate::site::{Site, TOKEN, assert_has, assert_lacks, mount};

const BANNER: &str = "All jobs are paused. The pause began";

#[test]
fn every_page_has_a_banner_until_all_are_resumed() {
    let mut site = Site::busy();
    site.jobs.pause("mail").unwrap();
    let question = site.get(&site.get("").link("pause-all"));
    assert_has(&site.submit(&question.form("pause-all"), &[]).body, &["Paused all jobs."]);
    for page in
        ["", "history", "one-shots", "instances", "reschedule?job=backup", "job?job=nope", "nope"]
    {
        assert_has(&site.get(page).text(), &[BANNER, "Resume all"]);
    }
    for refused in ["run?job=nope", "reschedule?job=backup", "backfill?job=backup", "nope"] {
        assert_has(&site.post(refused, &[]).text(), &[BANNER]);
    }
    assert_has(&site.act("pause-all"), &["paused already"]);
    assert_lacks(&site.read(""), &["Pause all"]);
    assert_lacks(&site.send("GET", "", &[], "").text(), &[BANNER]);

    let question = site.get(&site.get("history").link("resume-all"));
    assert_has(&question.text(), &["“mail” has a pause of its own, and stays paused."]);
    assert_eq!(site.submit(&question.form("resume-all"), &[]).header("location"), "./history");
    assert_lacks(&site.read(""), &[BANNER]);
    assert!(site.jobs.status("mail").unwrap().paused);

    site.jobs.pause_all().unwrap();
    site.app = mount(Dashboard::new(&site.jobs, Access::token(TOKEN).unwrap()).read_only());
    assert_has(&site.read(""), &[BANNER]);
    assert_lacks(&site.read(""), &["Resume all"]);
}

#[test]
fn an_old_question_does_not_end_a_later_pause() {
    let site = Site::empty();
    site.add_breakable("mail", "down");
    site.jobs.pause_all().unwrap();
    assert_lacks(&site.read(""), &["Nothing needs attention"]);
    let form = site.get("resume-all").form("resume-all");
    site.jobs.resume_all().unwrap();
    site.jobs.pause_all().unwrap();
    assert_has(&site.submit(&form, &[]).body, &["another has begun"]);
    assert!(site.jobs.all_paused_since().unwrap().is_some());
}

#[test]
fn badges_buttons_and_notices_say_which_pause_holds_a_job() {
    let site = Site::busy();
    site.jobs.pause_all().unwrap();
    assert_has(&site.read("job?job=backup"), &["backup All paused"]);
    assert_has(&site.read("job?job=export"), &["export Stuck All paused"]);
    assert_has(&site.read("triggers"), &["All paused tenant"]);
    assert_lacks(&site.get("").body, &["./resume?"]);
    assert_has(&site.act("resume?job=backup"), &["has no pause of its own"]);
    assert_has(&site.act("retry?job=mail&key=eu/1"), &["All jobs are paused, so “mail” waits"]);

    assert_has(&site.act("pause?job=backup"), &["It stays paused when all jobs are resumed."]);
    assert_has(&site.get("job?job=backup").body, &["./resume?"]);
    let resumed = site.act("resume?job=backup");
    assert_has(&resumed, &["Ended the pause of “backup” itself. All jobs are paused"]);

    assert_has(&site.act("run?job=backup"), &["All jobs are paused, so it runs only this once."]);
    site.await_attempts("backup", |status| status.successes == 1);
}
