//! Starting async runs that all stay in progress.

use std::time::Instant;

use punctual::Job;
use tokio::sync::Semaphore;

use crate::case::Case;
use crate::contender::{DATABASES, STORES};
use crate::fixture::Fixture;
use crate::queue::{self, Fallible, Queue};
use crate::report::{Goal, Row};
use crate::settings::Settings;
use crate::subject::{self, NOTHING};
use crate::workload::{Method, Runs, Setup, Workload};

pub static CASE: Case = Case {
    name: "async-start",
    about: "start many async runs, against a tenth as many",
    workloads: &[&FEW, &MANY],
    baseline: None,
    rows: |settings| {
        let title = format!("Start {} async runs, µs each", settings.async_runs);
        let row = Row::new(title, &MANY, "each").against_own(&FEW, "each");
        // A cost that grew with the number would give ten times.
        vec![row.require(Goal::AtMost(1.5), DATABASES)]
    },
};

static FEW: Workload = Workload {
    name: "async-few",
    contenders: STORES,
    fixture: |settings| Fixture::Due(few(settings)),
    method: Method::Calls(|setup| start(setup, few(&setup.settings))),
    runs: Runs::Several,
};

static MANY: Workload = Workload {
    name: "async-many",
    contenders: STORES,
    fixture: |settings| Fixture::Due(settings.async_runs),
    method: Method::Calls(|setup| start(setup, setup.settings.async_runs)),
    runs: Runs::Several,
};

fn few(settings: &Settings) -> u64 {
    settings.async_runs.div_ceil(10)
}

fn start(setup: &Setup, runs: u64) -> Fallible {
    static END: Semaphore = Semaphore::const_new(0);

    let runtime = subject::runtime()?;
    let job = Job::on_demand_async(NOTHING, runtime.handle().clone(), |_| async {
        queue::ran(None);
        let _closed = END.acquire().await;
        Ok(())
    });
    let mut subject = setup.open_holding([(NOTHING, job.concurrency(runs.try_into()?))])?;
    let start = Instant::now();
    subject.start()?;
    queue::wait_for_runs(runs);
    println!("each {}", start.elapsed().as_secs_f64() * 1e6 / runs as f64);
    END.close();
    Ok(())
}
