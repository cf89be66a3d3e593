//! Each page of the dashboard, in a large service and in one of a hundredth the size, and the
//! overview with many jobs.

use std::thread;
use std::time::Duration;

use http::Request;
use punctual::{Access, Dashboard, Job, Jobs};
use tower_service::Service as _;

use super::lists::{small, time};
use crate::case::Case;
use crate::contender::STORES;
use crate::fixture::Fixture;
use crate::fixture::service::{BUSIEST, RECURRING, Service};
use crate::queue::Fallible;
use crate::report::{Goal, Row};
use crate::workload::{Method, Runs, Setup, Workload};

const MANY_JOBS: u64 = 1_000;

/// `JOB` stands for the busiest job, and `KEY` for one of its one-shots.
const PAGES: &[(&str, &str)] = &[
    ("overview", "/"),
    ("on-demand job", "/job?job=JOB"),
    ("recurring job", "/job?job=backup"),
    ("job, failures", "/job?job=JOB&failed=1"),
    ("job, by prefix", "/job?job=JOB&prefix=order-"),
    ("job, by a prefix that nothing has", "/job?job=JOB&prefix=none"),
    ("history", "/history"),
    ("history, by a prefix that nothing has", "/history?prefix=none"),
    ("one-shots", "/one-shots"),
    ("one-shots, failed", "/one-shots?job=JOB&state=failed"),
    ("one-shots, by prefix", "/one-shots?job=JOB&prefix=order-"),
    ("one-shots of all jobs, by prefix", "/one-shots?prefix=order-"),
    ("a one-shot", "/one-shots?job=JOB&key=KEY"),
    ("triggers", "/triggers"),
    ("triggers, failing", "/triggers?job=JOB&failed=1"),
    ("triggers, by prefix", "/triggers?job=JOB&prefix=tenant-1"),
    ("a trigger", "/trigger?job=JOB&key=tenant-1"),
    ("instances", "/instances"),
    ("asking to retry all", "/retry-all?job=JOB"),
    ("asking to cancel all", "/cancel-all?job=JOB"),
    ("asking to remove a job", "/remove?job=JOB"),
];
const PAGES_OF_MANY_JOBS: &[(&str, &str)] =
    &[("overview", "/"), ("search", "/?search=job-99"), ("a job", "/job?job=job-1")];

pub static CASE: Case = Case {
    name: "dashboard",
    about: "each page, against a service of a hundredth the size, and with 1,000 jobs",
    workloads: &[&SMALL, &LARGE, &MANY],
    baseline: None,
    rows: |settings| {
        let large = PAGES.iter().map(|&(name, _)| {
            Row::new(format!("With {} one-shots, ms: {name}", settings.service), &LARGE, name)
                .against_own(&SMALL, name)
                .require(Goal::AtMost(3.0), STORES)
        });
        let many = |&(name, _)| Row::new(format!("With {MANY_JOBS} jobs, ms: {name}"), &MANY, name);
        large.chain(PAGES_OF_MANY_JOBS.iter().map(many)).collect()
    },
};

static SMALL: Workload = Workload {
    name: "dashboard-small",
    contenders: STORES,
    fixture: |settings| Fixture::Service(small(settings)),
    method: Method::Calls(|setup| time_pages(&setup.open()?.jobs, PAGES)),
    runs: Runs::One,
};

static LARGE: Workload = Workload {
    name: "dashboard-large",
    contenders: STORES,
    fixture: |settings| Fixture::Service(settings.service),
    method: Method::Calls(|setup| time_pages(&setup.open()?.jobs, PAGES)),
    runs: Runs::One,
};

static MANY: Workload = Workload {
    name: "dashboard-many-jobs",
    contenders: STORES,
    fixture: |_| Fixture::EMPTY,
    method: Method::Calls(many_jobs),
    runs: Runs::One,
};

/// Each has a schedule and has run once.
fn many_jobs(setup: &Setup) -> Fallible {
    let subject = setup.open()?;
    let schedule: punctual::Schedule = RECURRING[0].1.parse()?;
    let schedule = schedule.first_after(Duration::ZERO);
    subject.add_many(MANY_JOBS, |name| Job::recurring(name, schedule.clone(), |_| Ok(())))?;
    while subject.successes()? < MANY_JOBS {
        thread::sleep(Duration::from_millis(50));
    }
    time_pages(&subject.jobs, PAGES_OF_MANY_JOBS)
}

/// From the request to the whole HTML, with no socket.
fn time_pages(jobs: &Jobs, pages: &[(&str, &str)]) -> Fallible {
    let dashboard = Dashboard::new(jobs, Access::checked_by_app());
    for (name, url) in pages {
        let url = url.replace("JOB", BUSIEST).replace("KEY", &Service::key(1));
        time(name, || {
            let request = Request::get(&url).body(String::new())?;
            let response = futures_executor::block_on(dashboard.clone().call(request))?;
            if !response.status().is_success() {
                return Err(format!("the answer was {}", response.status()).into());
            }
            Fallible::Ok(())
        })?;
    }
    Ok(())
}
