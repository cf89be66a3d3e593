//! From just before an enqueue in one process until its body starts in another.

use crate::case::Case;
use crate::contender::Contender::{
    GraphileWorker, GraphileWorkerRs, Postgres, ReleasedPostgres, ReleasedSqlite, River, Sqlite,
};
use crate::fixture::Fixture;
use crate::program::Figures;
use crate::queue::Fallible;
use crate::report::{Goal, Row};
use crate::workload::{Method, Runs, Trial, Workload};

pub static CASE: Case = Case {
    name: "latency",
    about: "enqueue in one process, start in another",
    workloads: &[&LATENCY],
    baseline: None,
    rows: |_| {
        vec![
            Row::new("Enqueue to start in another process, median ms", &LATENCY, "median")
                .against(&LATENCY, GraphileWorker)
                .require(Goal::AtMost(1.0), &[Postgres]),
            Row::new("The same, against River", &LATENCY, "median")
                .against(&LATENCY, River)
                .require(Goal::AtMost(1.0), &[Postgres]),
        ]
    },
};

pub static LATENCY: Workload = Workload {
    name: "latency",
    contenders: &[
        GraphileWorker,
        GraphileWorkerRs,
        River,
        Postgres,
        ReleasedPostgres,
        Sqlite,
        ReleasedSqlite,
    ],
    fixture: |_| Fixture::EMPTY,
    method: Method::Programs(latency),
    runs: Runs::Several,
};

fn latency(trial: &Trial<'_>) -> Fallible<Figures> {
    let listener = trial.queue("listen", trial.settings.samples)?;
    listener.await_ready()?;
    Trial { wrapper: &[], ..*trial }.queue("send", trial.settings.samples)?.figures()?;
    listener.figures()
}
