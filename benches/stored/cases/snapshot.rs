//! Work while another connection holds a snapshot open, so that no dead row can be removed.

use super::drain::DRAIN;
use crate::case::Case;
use crate::contender::Contender::{
    GraphileWorker, Postgres, ReleasedPostgres, ReleasedSqlite, Sqlite,
};
use crate::contender::DATABASES_OF_BOTH;
use crate::fixture::Fixture;
use crate::queue::Fallible;
use crate::report::{Goal, Row};
use crate::sql::Connection;
use crate::workload::{Method, Runs, Workload};

pub static CASE: Case = Case {
    name: "snapshot",
    about: "drain while another connection holds a snapshot",
    workloads: &[&SNAPSHOT],
    baseline: Some(&DRAIN),
    rows: |_| {
        let row = Row::new("Drain beside an open snapshot, a second", &SNAPSHOT, "rate");
        vec![row.against_own(&DRAIN, "rate").require(Goal::AtLeast(0.5), &[Postgres])]
    },
};

pub static LONG_CASE: Case = Case {
    name: "long-snapshot",
    about: "enqueue and run at a steady rate for minutes, under one snapshot",
    workloads: &[&LONG_SNAPSHOT],
    baseline: None,
    rows: |settings| {
        let row = |what, figure| {
            let (time, rate) = (humantime::format_duration(settings.steady), settings.steady_rate);
            let title = format!("The end of {time} at {rate} a second under a snapshot: {what}");
            Row::new(title, &LONG_SNAPSHOT, figure)
        };
        vec![
            // Delays of up to 250 ms can move a hundredth of the starts out of the half minute.
            row("starts a second", "rate")
                .against_own(&LONG_SNAPSHOT, "offered")
                .require(Goal::AtLeast(0.99), &[Postgres]),
            row("median ms to start", "median").require(Goal::AtMost(250.0), &[Postgres]),
        ]
    },
};

static SNAPSHOT: Workload = Workload {
    name: "snapshot",
    contenders: &[Postgres, ReleasedPostgres, Sqlite, ReleasedSqlite, GraphileWorker],
    fixture: |settings| Fixture::Due(settings.drain),
    method: Method::Programs(|trial| {
        let _reader = hold_snapshot(trial.url)?;
        trial.queue("drain", trial.settings.drain)?.figures()
    }),
    runs: Runs::Several,
};

static LONG_SNAPSHOT: Workload = Workload {
    name: "long-snapshot",
    contenders: DATABASES_OF_BOTH,
    fixture: |_| Fixture::EMPTY,
    method: Method::Programs(|trial| {
        let _reader = hold_snapshot(trial.url)?;
        trial.program("steady-load")?.figures()
    }),
    runs: Runs::One,
};

/// The snapshot lasts until the connection is dropped.
pub fn hold_snapshot(url: &str) -> Fallible<Connection> {
    let reader = Connection::open(url)?;
    reader.execute(reader.either("BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN"))?;
    reader.number(reader.either("SELECT 1", "SELECT count(*) FROM punctual_jobs"))?;
    Ok(reader)
}
