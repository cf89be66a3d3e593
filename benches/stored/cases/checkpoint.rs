//! Async runs that do nothing but save checkpoints.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Instant;

use punctual::Job;

use crate::case::Case;
use crate::contender::DATABASES;
use crate::fixture::Fixture;
use crate::queue::{self, Fallible, Queue};
use crate::report::{Goal, Row};
use crate::subject::{self, NOTHING};
use crate::workload::{Method, Runs, Setup, Workload};

const MANY_RUNS: u64 = 64;

pub static CASE: Case = Case {
    name: "checkpoint",
    about: "save checkpoints from 64 async runs, against one",
    workloads: &[&ONE, &MANY],
    baseline: None,
    rows: |_| {
        let many = Row::new(format!("Checkpoints of {MANY_RUNS} runs, a second"), &MANY, "rate");
        vec![
            Row::new("Checkpoints of one run, a second", &ONE, "rate"),
            many.against_own(&ONE, "rate").require(Goal::AtLeast(5.0), DATABASES),
        ]
    },
};

static ONE: Workload = Workload {
    name: "checkpoint-one",
    contenders: DATABASES,
    fixture: |_| Fixture::Due(1),
    method: Method::Calls(|setup| save(setup, 1)),
    runs: Runs::Several,
};

static MANY: Workload = Workload {
    name: "checkpoint-many",
    contenders: DATABASES,
    fixture: |_| Fixture::Due(MANY_RUNS),
    method: Method::Calls(|setup| save(setup, MANY_RUNS)),
    runs: Runs::Several,
};

fn save(setup: &Setup, runs: u64) -> Fallible {
    static SAVED: AtomicU64 = AtomicU64::new(0);

    let runtime = subject::runtime()?;
    // Each run ends when the executor shuts down.
    let job = Job::on_demand_async(NOTHING, runtime.handle().clone(), |run| async move {
        queue::ran(None);
        for step in 0_u64.. {
            run.checkpoint_async(step.to_le_bytes().to_vec()).await?;
            SAVED.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    });
    let mut subject = setup.open_holding([(NOTHING, job.concurrency(runs.try_into()?))])?;
    subject.start()?;
    queue::wait_for_runs(runs);
    let (start, before) = (Instant::now(), SAVED.load(Ordering::Relaxed));
    thread::sleep(setup.settings.enqueue);
    let saved = SAVED.load(Ordering::Relaxed) - before;
    println!("rate {}", saved as f64 / start.elapsed().as_secs_f64());
    Ok(())
}
