//! A drain while another connection holds a snapshot open, so that no dead row can be removed.

use super::drain::DRAIN;
use crate::case::Case;
use crate::contender::Contender::{Awa, GraphileWorker, Postgres, Released, Sqlite};
use crate::fixture::Fixture;
use crate::program::Figures;
use crate::queue::Fallible;
use crate::report::{Goal, Row};
use crate::sql::Connection;
use crate::workload::{Method, Runs, Trial, Workload};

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

static SNAPSHOT: Workload = Workload {
    name: "snapshot",
    contenders: &[Postgres, Sqlite, Released, GraphileWorker, Awa],
    fixture: |settings| Fixture::Due(settings.drain),
    method: Method::Programs(beside_snapshot),
    runs: Runs::Several,
};

fn beside_snapshot(trial: &Trial<'_>) -> Fallible<Figures> {
    let reader = Connection::open(trial.url)?;
    reader.execute(reader.either("BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN"))?;
    reader.number(reader.either("SELECT 1", "SELECT count(*) FROM punctual_jobs"))?;
    trial.queue("drain", trial.settings.drain)?.figures()
}
