//! What the pages show.

use std::time::{Duration, UNIX_EPOCH};

use punctual::{
    Access, Dashboard, Job, Jobs, ManualClock, OneShot, Query, ScheduledThreadPoolExecutor,
    Trigger, current,
};

use crate::site::{Answer, DAY, ERROR, Site, assert_has, mount, send, wait_until};

fn add_recurring(site: &Site, name: &str, schedule: &str) {
    site.jobs.add(Job::recurring(name, schedule.parse().unwrap(), |_| Ok(()))).unwrap();
}

/// The number of rows on each page of a list.
fn rows_by_page(site: &Site, first: &str) -> Vec<usize> {
    let next = |page: &Answer| page.next_page().map(|link| site.get(&link));
    let pages = std::iter::successors(Some(site.get(first)), next);
    pages.map(|page| page.values_after("<tr data-key=\"").len()).collect()
}

#[test]
fn an_empty_store_gets_clear_pages() {
    let site = Site::empty();
    assert_has(&site.read(""), &["No jobs yet"]);
    assert_has(&site.read("history"), &["No runs have been recorded."]);
    assert_has(&site.read("one-shots"), &["There are no one-shots."]);
    assert_has(&site.read("triggers"), &["There are no triggers."]);
    assert_has(&site.read("instances"), &["0 runs in progress"]);
}

#[test]
fn the_overview_puts_the_worst_first_and_says_what_is_wrong() {
    let site = Site::busy();
    let text = site.read("");
    assert_has(
        &text,
        &[
            "2 jobs need attention 3 jobs: 1 stuck, 1 failing, 1 healthy",
            "past its timeout",
            "3 one-shots failed for good.",
            ERROR,
            "Every 6 hours in 5h 59m",
            "1 waiting 3 failed",
        ],
    );
    let rows = site.get("").values_after("<tr data-key=\"./job?job=");
    assert_eq!(rows, ["export", "mail", "backup"]);
    assert_has(&site.get("").body, &["3 of 3 recent runs failed"]);
}

#[test]
fn the_overview_is_searched_and_paged() {
    let site = Site::empty();
    (0..60).for_each(|n| add_recurring(&site, &format!("Job-{n:02}"), "every 1h"));
    assert_has(&site.read(""), &["Nothing needs attention", "1 to 25 of 60"]);
    assert_eq!(rows_by_page(&site, ""), [25, 25, 10]);
    assert_eq!(rows_by_page(&site, "?search=+job-1+"), [10]);
    assert_eq!(rows_by_page(&site, "?page=99999"), [10]);
    assert_has(&site.read("?search=zz"), &["No job’s name contains “zz”."]);
}

#[test]
fn the_timeline_marks_each_due_time_in_the_next_day() {
    let marks = |add: &dyn Fn(&Site)| {
        let site = Site::empty();
        add(&site);
        let widths = site.get("").values_after("%\" width=\"");
        widths.iter().map(|it| it.trim_end_matches('%').parse().unwrap()).collect::<Vec<f64>>()
    };
    let of = |schedule| marks(&|site| add_recurring(site, "job", schedule));
    assert_eq!(of("every 5h"), [0.69; 4]);
    assert_eq!(of("every 5h; first after 1h"), [0.69; 5]);
    assert_eq!(of("every 2d"), [0.0; 0]);
    assert!(of("every 1s")[0] > 99.0);
    // One hour of the 24, in two pieces if that hour is now.
    assert!((3.4..4.2).contains(&of("* * 9 * * * UTC").iter().sum::<f64>()));

    let stored = marks(&|site| {
        site.add_breakable("mail", ERROR);
        site.jobs.enqueue(OneShot::new("mail").after(DAY / 24)).unwrap();
        site.jobs.enqueue(OneShot::new("mail").after(2 * DAY)).unwrap();
        site.jobs.set_trigger(Trigger::new("mail", "a", "every 10h".parse().unwrap())).unwrap();
    });
    assert_eq!(stored, [0.69; 3]);
}

#[test]
fn the_timeline_writes_its_times_out() {
    let site = Site::empty();
    add_recurring(&site, "backup", "0 3 * * * Asia/Tokyo");
    add_recurring(&site, "sweep", "every 1s");
    assert_has(&site.read(""), &["backup Due between", "18:00 · next at 03:00 JST", "All day"]);
}

#[test]
fn one_slow_run_does_not_flatten_the_chart() {
    let clock = ManualClock::starting_at(UNIX_EPOCH);
    let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build().unwrap();
    let jobs = Jobs::new(&executor);
    let mut millis = [100, 200, 150, 4000, 120, 180].into_iter();
    let body = move |_: &_| Ok(current::sleep(Duration::from_millis(millis.next().unwrap()))?);
    jobs.add(Job::recurring("sync", "every 1m".parse().unwrap(), body)).unwrap();
    clock.advance(Duration::from_secs(390));

    let app = mount(Dashboard::new(&jobs, Access::checked_by_app()));
    let page = send(&app, "GET", "/jobs/job?job=sync", &[], "");
    assert_has(&page.text(), &["slowest 4s", "1 run off the scale", "0 100ms 200ms 300ms"]);
}

#[test]
fn a_job_shows_its_chart_its_runs_and_its_history() {
    let site = Site::busy();
    assert_has(&site.read("job?job=mail"), &["Last 3 runs", "Failed eu/1", ERROR]);
    assert_eq!(site.get("job?job=mail").body.matches("class=\"stem bad\"").count(), 3);
    assert_has(&site.read("job?job=mail&prefix=eu/"), &["Last 2 runs"]);
    assert_has(&site.read("job?job=export"), &["Stuck file", "Abandon"]);
    assert_has(&site.read("job?job=backup"), &["in 5h 59m", "in 11h 59m", "no runs to draw"]);
    assert_has(&site.read("instances"), &["1 live instance, with 1 run", "Stuck export file"]);
}

#[test]
fn history_is_filtered_and_paged() {
    let site = Site::busy();
    site.jobs.add(Job::on_demand("ping", |_| Ok(()))).unwrap();
    site.jobs.enqueue_all((0..30).map(|_| OneShot::new("ping"))).unwrap();
    wait_until(|| site.jobs.history(&Query::job("ping")).unwrap().items.len() == 30);
    assert_eq!(rows_by_page(&site, "history"), [25, 8]);
    assert_eq!(rows_by_page(&site, "history?failed=1"), [3]);
    assert_eq!(rows_by_page(&site, "job?job=ping&hours=1"), [25, 5]);
    assert_has(&site.get("history?hours=1").next_page().unwrap(), &["since="]);
}

#[test]
fn one_shots_and_triggers_are_filtered_and_paged() {
    let site = Site::busy();
    for key in (0..30).map(|n| format!("bulk/{n}")) {
        site.jobs.enqueue(OneShot::new("mail").key(&key).after(DAY)).unwrap();
        site.jobs.set_trigger(Trigger::new("mail", key, "every 1h".parse().unwrap())).unwrap();
    }
    let text = site.read("one-shots?job=mail&state=failed");
    assert_has(&text, &["All 34 Failed 3 Retrying 0 Running 0 Waiting 31", ERROR, "to: ops"]);
    assert_eq!(rows_by_page(&site, "one-shots?job=mail"), [25, 9]);
    assert_eq!(rows_by_page(&site, "one-shots?prefix=eu/"), [2]);
    assert_eq!(rows_by_page(&site, "triggers"), [25, 6]);
    assert_eq!(rows_by_page(&site, "triggers?prefix=ten"), [1]);
    let from_form = site.get("triggers?with=job%3Dmail&prefix=&failed=1");
    assert_eq!(from_form.header("location"), "./triggers?job=mail&failed=1");
}

#[test]
fn large_payloads_and_distant_times_make_small_pages() {
    let site = Site::busy();
    let distant = UNIX_EPOCH + Duration::from_secs(400_000_000_000);
    for (key, byte) in [("text", b'x'), ("binary", 0xff)] {
        let one_shot = OneShot::new("mail").key(key).payload(vec![byte; 1 << 20]);
        site.jobs.enqueue(one_shot.at(distant)).unwrap();
    }
    let page = site.get("one-shots");
    assert_has(
        &page.text(),
        &["the first 4,096 of 1,048,576 bytes", "Binary, 1,048,576 bytes: ff"],
    );
    assert!(page.body.len() < 30_000);
}

#[test]
fn a_wrong_address_names_its_cause() {
    let site = Site::busy();
    for (link, status, cause) in [
        ("nope", 404, "no such page"),
        ("job", 400, "names no job"),
        ("job?job=nope", 404, "no job named “nope”"),
        ("one-shots?job=nope", 404, "no job named “nope”"),
        ("reschedule?job=mail", 400, "on demand"),
        ("trigger?job=mail&key=nope", 404, "has no trigger “nope”"),
        ("history?after=zz", 400, "cursor"),
        ("history?hours=-1", 400, "whole number"),
        ("history?since=18446744073709551615", 400, "too large"),
        ("history?hours=18446744073709551615", 200, "eu/1"),
        ("one-shots?prefix=%00", 400, "NUL"),
    ] {
        let answer = site.get(link);
        assert_eq!(answer.status, status, "{link}");
        assert_has(&answer.text(), &[cause]);
    }
}

#[cfg(feature = "sqlite")]
#[test]
fn a_client_shows_work_that_nothing_runs() {
    use punctual::Store;

    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite:{}", folder.path().join("jobs.db").display());
    let client = Jobs::client(Store::open(&url).unwrap()).unwrap();
    client.enqueue(OneShot::new("mial")).unwrap();
    let mut site = Site::empty();
    site.app = mount(Dashboard::new(&client, Access::checked_by_app()));
    assert_has(&site.read(""), &["No runner mial No live process has added this job."]);
    assert_has(&site.read("instances"), &["No process is running jobs"]);
}

#[cfg(all(unix, feature = "postgres"))]
#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_down_gets_a_clear_page_and_a_form_keeps_its_text() {
    use crate::postgres::{Cluster, PASSWORD};

    let cluster = Cluster::start();
    let site = Site::on(punctual::Store::open(&cluster.url()).unwrap());
    site.add_breakable("mail", ERROR);
    cluster.crash();
    for answer in [site.get(""), site.post("pause?job=mail", &[])] {
        assert_eq!(answer.status, 503);
        assert_has(&answer.text(), &["The store is not answering"]);
        assert!(!answer.body.contains(PASSWORD));
    }
    let form = site.post("new-trigger?job=mail", &[("key", "typed"), ("schedule", "every 1h")]);
    assert_eq!(form.status, 503);
    assert_has(&form.body, &["value=\"typed\"", "value=\"every 1h\""]);

    cluster.restart();
    wait_until(|| site.get("").status == 200);
}
