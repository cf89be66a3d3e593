//! Many connections commit a row and a one-shot each time, while another process runs the one-shots.
//!
//! A transaction that sends `NOTIFY` holds a server-wide lock through its commit. The documented
//! `INSERT` sends none, so it shows what `enqueue_statement` pays for waking the workers.

use std::thread;
use std::time::{Duration, Instant};

use punctual::{Jobs, OneShot, Store};
use tokio::task::JoinSet;

use super::enqueue::workload;
use crate::application::Application;
use crate::case::Case;
use crate::contender::Contender::Postgres;
use crate::program::Figures;
use crate::queue::{CREATE_ORDERS, Fallible};
use crate::report::{Goal, Row};
use crate::sql::Connection;
use crate::subject::{self, NOTHING};
use crate::workload::{Method, Trial, Workload};

const CONNECTIONS: u64 = 32;
/// More runs than a trial can make, so that the worker listens until it is dropped.
const ENDLESS: u64 = u32::MAX as u64;

pub static CASE: Case = Case {
    name: "transactions",
    about: "commit from 32 connections with `enqueue_statement`, against the `INSERT`",
    workloads: &[&BY_STATEMENT, &BY_INSERT],
    baseline: None,
    rows: |_| {
        let title =
            format!("Transactions of {CONNECTIONS} connections with `enqueue_statement`, a second");
        vec![
            Row::new(title, &BY_STATEMENT, "rate")
                .against_own(&BY_INSERT, "rate")
                .require(Goal::AtLeast(0.7), &[Postgres]),
            Row::new("The same with the documented `INSERT`", &BY_INSERT, "rate"),
        ]
    },
};

static BY_STATEMENT: Workload = workload(
    "by-statement",
    &[Postgres],
    Method::Programs(|trial| measure(trial, Enqueue::ByStatement)),
);
static BY_INSERT: Workload =
    workload("by-insert", &[Postgres], Method::Programs(|trial| measure(trial, Enqueue::ByInsert)));

#[derive(Clone, Copy)]
enum Enqueue {
    ByStatement,
    ByInsert,
}

/// One of the application's connections.
struct Writer {
    application: Application,
    jobs: Jobs,
    enqueue: Enqueue,
    number: u64,
    commits: u64,
}

impl Writer {
    async fn place_order(&mut self) -> Fallible {
        let key = format!("order-{}-{}", self.number, self.commits);
        self.application.begin_order().await?;
        match self.enqueue {
            Enqueue::ByStatement => {
                let one_shot = OneShot::new(NOTHING).key(key);
                self.application.enqueue_by_statement(&self.jobs, one_shot).await?;
            }
            Enqueue::ByInsert => self.application.enqueue_by_insert(&key).await?,
        }
        self.application.commit().await?;
        self.commits += 1;
        Ok(())
    }

    /// Returns the number of all its commits, including any before this call.
    async fn place_orders_until(mut self, end: Instant) -> Fallible<u64> {
        while Instant::now() < end {
            self.place_order().await?;
        }
        Ok(self.commits)
    }
}

/// The benchmark's own process is the application.
fn measure(trial: &Trial<'_>, enqueue: Enqueue) -> Fallible<Figures> {
    Connection::open(trial.url)?.execute(CREATE_ORDERS)?;
    // Dropping the worker kills it, which under a wrapper would kill only the wrapper.
    let worker = Trial { wrapper: &[], ..*trial }.queue("listen", ENDLESS)?;
    worker.await_ready()?;

    let (jobs, runtime) = (Jobs::client(Store::open(trial.url)?)?, subject::runtime()?);
    let mut writers = Vec::new();
    for number in 0..CONNECTIONS {
        let application = runtime.block_on(Application::connect(trial.url))?;
        let mut writer = Writer { application, jobs: jobs.clone(), enqueue, number, commits: 0 };
        // The first transaction prepares the statements, and is not timed.
        runtime.block_on(writer.place_order())?;
        writers.push(writer);
    }

    let (start, mut tasks) = (Instant::now(), JoinSet::new());
    let end = start + trial.settings.transactions;
    for writer in writers {
        tasks.spawn_on(writer.place_orders_until(end), runtime.handle());
    }
    let commits = runtime.block_on(tasks.join_all()).into_iter().sum::<Fallible<u64>>()?;
    let rate = (commits - CONNECTIONS) as f64 / start.elapsed().as_secs_f64();

    await_successes(&jobs, commits, trial.settings.timeout)?;
    Ok(vec![("rate".into(), rate)])
}

/// A rate counts only if each transaction made a one-shot of its own, which the worker then ran.
fn await_successes(jobs: &Jobs, commits: u64, timeout: Duration) -> Fallible {
    let start = Instant::now();
    loop {
        let successes = jobs.status(NOTHING)?.successes;
        if successes == commits {
            return Ok(());
        }
        if successes > commits || start.elapsed() > timeout {
            return Err(format!("{commits} commits made {successes} successes").into());
        }
        thread::sleep(Duration::from_millis(100));
    }
}
