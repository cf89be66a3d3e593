//! From just before an application commits a row and a job, until the body starts in another process.

use std::collections::HashMap;

use punctual::{Jobs, Store};
use tokio::runtime::Builder;

use crate::application::Application;
use crate::case::Case;
use crate::contender::Contender::{Postgres, River};
use crate::fixture::Fixture;
use crate::program::Figures;
use crate::queue::{self, CREATE_ORDERS, Fallible};
use crate::report::{Goal, Row, median};
use crate::sql::Connection;
use crate::subject;
use crate::workload::{Method, Runs, Trial, Workload};

pub static CASE: Case = Case {
    name: "commit-to-start",
    about: "commit a row and a job in one process, start in another",
    workloads: &[&COMMIT_TO_START],
    baseline: None,
    rows: |_| {
        let row =
            Row::new("An application's commit to start, median ms", &COMMIT_TO_START, "median");
        vec![row.against(&COMMIT_TO_START, River).require(Goal::AtMost(1.5), &[Postgres])]
    },
};

static COMMIT_TO_START: Workload = Workload {
    name: "commit-to-start",
    contenders: &[River, Postgres],
    fixture: |_| Fixture::EMPTY,
    method: Method::Programs(commit_to_start),
    runs: Runs::Several,
};

/// A job is written before its commit begins, so it cannot carry that time to its body. Each side
/// therefore reports its own times, and they are matched here.
fn commit_to_start(trial: &Trial<'_>) -> Fallible<Figures> {
    Connection::open(trial.url)?.execute(CREATE_ORDERS)?;
    let worker = trial.queue("list-starts", trial.settings.samples)?;
    worker.await_ready()?;
    let commits = run_application(trial)?;
    let starts = HashMap::<_, _>::from_iter(worker.figures()?);

    let mut delays = Vec::new();
    for (job, committing_at) in commits {
        match starts.get(&job) {
            Some(&started_at) if started_at >= committing_at => {
                delays.push((started_at - committing_at) / 1e3);
            }
            _ => return Err(format!("the job {job} did not start after its commit").into()),
        }
    }
    Ok(vec![("median".into(), median(&mut delays))])
}

/// Returns the time just before each job's commit. For punctual, this process is the application.
fn run_application(trial: &Trial<'_>) -> Fallible<Figures> {
    if trial.contender == River {
        return Trial { wrapper: &[], ..*trial }.queue("commit", trial.settings.samples)?.figures();
    }
    let jobs = Jobs::client(Store::open(trial.url)?)?;
    // With one thread, no other has to wake before the `COMMIT` is sent. That is so for sqlx too.
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let mut application = runtime.block_on(Application::connect(trial.url))?;
    queue::commit(trial.settings.samples, |sent_at| {
        runtime.block_on(place_order(&mut application, &jobs, sent_at))
    })
}

/// Commits an order together with a one-shot, and returns the time just before the commit.
async fn place_order(
    application: &mut Application,
    jobs: &Jobs,
    sent_at: Option<u64>,
) -> Fallible<u64> {
    application.begin_order().await?;
    application.enqueue_by_statement(jobs, subject::timed(sent_at)).await?;
    let committing_at = queue::now_micros();
    application.commit().await?;
    Ok(committing_at)
}
