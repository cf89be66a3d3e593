//! The gauges that alerts rely on.

use std::sync::LazyLock;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use punctual::{Job, OneShot, Query};

use crate::rig::{HOUR, MINUTE, Probe, Rig, TICK, once};

on_every_store!(
    gauges_follow_the_backlog_the_dead_letters_and_the_oldest_due_work,
    a_gauge_shows_a_stuck_run,
    a_gauge_shows_a_pause,
    the_last_failure_is_later_than_the_last_success_until_the_job_succeeds,
    a_removed_jobs_gauges_go_to_nan_until_it_is_added_again,
);

/// The recorder is global, so each test has job names of its own.
pub static EXPORTER: LazyLock<PrometheusHandle> =
    LazyLock::new(|| PrometheusBuilder::new().install_recorder().unwrap());

const GAUGES: [&str; 6] = [
    "runners",
    "waiting_one_shots",
    "failed_one_shots",
    "stuck",
    "overdue_seconds",
    "last_success_timestamp_seconds",
];

fn fresh_name() -> String {
    LazyLock::force(&EXPORTER);
    format!("job-{}", fastrand::u64(..))
}

/// Gauges are refreshed on real time, and at least once a poll interval on a database.
fn with_quick_refresh(rig: Rig) -> Rig {
    rig.on_real_time().restart(|store| store.poll_interval(TICK))
}

fn scrape(job: &str) -> [f64; 6] {
    scrape_these(job, GAUGES)
}

/// Gives -1 for a series that is missing.
fn scrape_these<const N: usize>(job: &str, gauges: [&str; N]) -> [f64; N] {
    let text = EXPORTER.render();
    gauges.map(|gauge| {
        let series = format!(r#"punctual_job_{gauge}{{job_name="{job}"}} "#);
        text.lines().find_map(|line| line.strip_prefix(&series)?.parse().ok()).unwrap_or(-1.0)
    })
}

fn gauges_follow_the_backlog_the_dead_letters_and_the_oldest_due_work(rig: Rig) {
    let (job, rig) = (fresh_name(), with_quick_refresh(rig));
    let failing = Job::on_demand(&job, Probe::open().failing_body());
    rig.add(failing.rate_limit(1, HOUR)).unwrap();
    assert_eq!(scrape(&job), [1.0, 0.0, 0.0, 0.0, 0.0, 0.0], "they exist from `add`");

    let late = OneShot::new(&job).at(rig.now() - 5 * MINUTE);
    rig.enqueue_all([late.clone(), late.clone(), late]).unwrap();
    rig.until(|| matches!(scrape(&job), [1.0, 2.0, 1.0, 0.0, 300.0..360.0, 0.0]));

    rig.cancel_all(&Query::job(&job)).unwrap();
    rig.until(|| scrape(&job) == [1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
}

fn a_gauge_shows_a_stuck_run(rig: Rig) {
    let (job, rig, probe) = (fresh_name(), with_quick_refresh(rig), Probe::shut());
    rig.add(Job::recurring(&job, once(), probe.deaf_body()).timeout(TICK)).unwrap();
    rig.until(|| scrape(&job)[3] == 1.0);
    rig.pause(&job).unwrap();
    rig.until(|| scrape_these(&job, ["paused", "stuck"]) == [1.0, 1.0]);
    probe.let_go();
    rig.until(|| scrape(&job)[3] == 0.0);
}

fn a_gauge_shows_a_pause(rig: Rig) {
    let (job, rig) = (fresh_name(), with_quick_refresh(rig));
    let paused = || scrape_these(&job, ["paused"])[0];
    rig.on_demand(&job);
    assert_eq!(paused(), 0.0);
    rig.pause(&job).unwrap();
    rig.until(|| paused() == 1.0);
    rig.resume(&job).unwrap();
    rig.until(|| paused() == 0.0);
    rig.remove(&job).unwrap();
    rig.until(|| paused().is_nan());
}

fn the_last_failure_is_later_than_the_last_success_until_the_job_succeeds(rig: Rig) {
    let (job, rig) = (fresh_name(), with_quick_refresh(rig));
    let times =
        || scrape_these(&job, ["last_failure_timestamp_seconds", "last_success_timestamp_seconds"]);
    let body = |run: &punctual::Run| if run.key() == "good" { Ok(()) } else { Err("bad".into()) };
    rig.add(Job::on_demand(&job, body)).unwrap();
    assert_eq!(times(), [0.0, 0.0]);
    rig.enqueue(OneShot::new(&job).key("bad")).unwrap();
    rig.until(|| matches!(times(), [failure, success] if failure > success));
    rig.enqueue(OneShot::new(&job).key("good")).unwrap();
    rig.until(|| matches!(times(), [failure, success] if 0.0 < failure && failure < success));
}

fn a_removed_jobs_gauges_go_to_nan_until_it_is_added_again(rig: Rig) {
    let (job, rig) = (fresh_name(), with_quick_refresh(rig));
    rig.recurring(&job, once());
    rig.until(|| scrape(&job)[5] > 0.0);
    rig.remove(&job).unwrap();
    rig.until(|| scrape(&job).iter().all(|value| value.is_nan()));

    rig.on_demand(&job);
    rig.until(|| scrape(&job) == [1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn the_documented_alerts_and_metrics_name_series_that_exist() {
    let (job, rig) = (fresh_name(), Rig::memory());
    rig.recurring(&job, once());
    rig.await_successes(&job, 1);

    let (text, page) = (EXPORTER.render(), include_str!("../../docs/operations.md"));
    let words = page.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let series = words.filter(|word| word.starts_with("punctual_"));
    let documented = Vec::from_iter(series.map(|name| name.trim_end_matches("_bucket")));
    let exported = text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    let exported = std::collections::BTreeSet::from_iter(exported);
    assert_eq!(exported, documented.into_iter().collect());
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod with_replicas {
    use super::*;

    on_each_database!(a_replica_reports_a_job_that_nobody_runs_until_a_client_removes_it);

    fn a_replica_reports_a_job_that_nobody_runs_until_a_client_removes_it(rig: Rig) {
        let (orphan, client, replica) = (fresh_name(), rig.client(), rig.replica("worker"));
        replica.on_demand(&fresh_name());
        client.enqueue(OneShot::new(&orphan).at(rig.now() - 5 * MINUTE)).unwrap();
        rig.until(|| matches!(scrape(&orphan), [0.0, 1.0, 0.0, 0.0, 300.0..360.0, 0.0]));

        client.remove(&orphan).unwrap();
        rig.until(|| scrape(&orphan).iter().all(|value| value.is_nan()));
    }
}
