//! How fast empty one-shots drain.

use std::time::Duration;

use punctual::{Job, Store};

use crate::case::Case;
use crate::contender::Contender::{GraphileWorker, GraphileWorkerRs, Postgres, River, Sql};
use crate::contender::{QUEUES, STORES, STORES_OF_BOTH_AND_RIVER};
use crate::fixture::{Fixture, TRACE_HEADER};
use crate::pgbench::{self, History};
use crate::program::Figures;
use crate::queue::{self, Fallible, SLEEP, SLEEPING_AT_ONCE};
use crate::report::{Goal, Row};
use crate::subject::{NOTHING, Subject, empty_job};
use crate::workload::{Method, Runs, Setup, Trial, Workload};

pub static CASE: Case = Case {
    name: "drain",
    about: "drain empty one-shots, with history on",
    workloads: &[&DRAIN, &SQL],
    baseline: None,
    rows: |settings| {
        let title = format!("Drain {} one-shots, a second", settings.drain);
        vec![
            Row::new(title, &DRAIN, "rate")
                .against(&DRAIN, GraphileWorker)
                .require(Goal::AtLeast(1.1), &[Postgres]),
            Row::new("The same, with a history row each", &SQL, "rate")
                .against(&DRAIN, GraphileWorker),
            Row::new("The same, against River", &DRAIN, "rate")
                .against(&DRAIN, River)
                .require(Goal::AtLeast(2.0), &[Postgres]),
            Row::new("The same, against the Rust graphile_worker", &DRAIN, "rate")
                .against(&DRAIN, GraphileWorkerRs)
                .require(Goal::AtLeast(1.0), &[Postgres]),
            Row::new("The same, against the previous release", &DRAIN, "rate")
                .against_release()
                .require(Goal::AtLeast(1.0), STORES),
        ]
    },
};

pub static FAILING_CASE: Case = Case {
    name: "failing",
    about: "the same when 1% fail once",
    workloads: &[&FAILING],
    baseline: Some(&DRAIN),
    rows: |settings| {
        let title = format!("Drain {} of which 1% fail once, a second", settings.drain);
        let row = Row::new(title, &FAILING, "rate").against_own(&DRAIN, "rate");
        vec![row.require(Goal::AtLeast(0.85), &[Postgres])]
    },
};

pub static HEADER_CASE: Case = Case {
    name: "header",
    about: "the same with a header on each",
    workloads: &[&HEADER],
    baseline: Some(&DRAIN),
    rows: |settings| {
        let title = format!("Drain {} with a header on each, a second", settings.drain);
        let row = Row::new(title, &HEADER, "rate").against_own(&DRAIN, "rate");
        vec![row.require(Goal::AtLeast(0.85), &[Postgres])]
    },
};

pub static WRAP_CASE: Case = Case {
    name: "wrap",
    about: "the same through one `wrap` that does nothing",
    workloads: &[&WRAP],
    baseline: Some(&DRAIN),
    rows: |settings| {
        let title = format!("Drain {} through one `wrap`, a second", settings.drain);
        let row = Row::new(title, &WRAP, "rate").against_own(&DRAIN, "rate");
        vec![row.require(Goal::AtLeast(0.85), &[Postgres])]
    },
};

pub static NO_HISTORY_CASE: Case = Case {
    name: "no-history",
    about: "the same with history off",
    workloads: &[&NO_HISTORY, &GRAPHILE_WORKER, &SQL_NO_HISTORY],
    baseline: None,
    rows: |settings| {
        let title = format!("Drain {} with history off, a second", settings.drain);
        vec![
            Row::new(&title, &NO_HISTORY, "rate")
                .against(&DRAIN, GraphileWorker)
                .require(Goal::AtLeast(1.4), &[Postgres]),
            Row::new(title, &SQL_NO_HISTORY, "rate").against(&DRAIN, GraphileWorker),
        ]
    },
};

pub static SLEEPING_CASE: Case = Case {
    name: "sleeping",
    about: "drain async bodies of 20 ms, 500 at once",
    workloads: &[&SLEEPING],
    baseline: None,
    rows: |_| {
        let sleep = SLEEP.as_millis();
        let title = format!("Async bodies of {sleep} ms, {SLEEPING_AT_ONCE} at once, a second");
        vec![
            Row::new(title, &SLEEPING, "rate").against(&SLEEPING, River),
            Row::new("The same, against the previous release", &SLEEPING, "rate")
                .against_release()
                .require(Goal::AtLeast(1.0), &[Postgres]),
        ]
    },
};

const PLAIN: Workload = Workload {
    name: "drain",
    contenders: QUEUES,
    fixture: |settings| Fixture::Due(settings.drain),
    method: Method::Programs(|trial| trial.queue("drain", trial.settings.drain)?.figures()),
    runs: Runs::Several,
};

pub static DRAIN: Workload = PLAIN;

/// It keeps no history, so its one drain serves both cases.
static GRAPHILE_WORKER: Workload = Workload { contenders: &[GraphileWorker], ..PLAIN };

static FAILING: Workload = Workload {
    name: "failing",
    contenders: STORES_OF_BOTH_AND_RIVER,
    method: Method::Programs(|trial| drain_with(trial, "failing-drain")),
    ..PLAIN
};

static HEADER: Workload = Workload {
    name: "header",
    contenders: STORES,
    fixture: |settings| Fixture::Traced(settings.drain),
    method: Method::Calls(with_headers),
    ..PLAIN
};

static WRAP: Workload =
    Workload { name: "wrap", contenders: STORES, method: Method::Calls(wrapped), ..PLAIN };

static SLEEPING: Workload = Workload {
    name: "sleeping",
    contenders: STORES_OF_BOTH_AND_RIVER,
    method: Method::Programs(|trial| drain_with(trial, "sleeping-drain")),
    ..PLAIN
};

static NO_HISTORY: Workload = Workload {
    name: "no-history",
    contenders: STORES,
    method: Method::Calls(without_history),
    ..PLAIN
};

static SQL: Workload = Workload {
    name: "sql-drain",
    contenders: &[Sql],
    method: Method::Programs(|trial| pgbench::drain(trial, History::On)),
    ..PLAIN
};

static SQL_NO_HISTORY: Workload = Workload {
    name: "sql-no-history",
    contenders: &[Sql],
    method: Method::Programs(|trial| pgbench::drain(trial, History::Off)),
    ..PLAIN
};

/// Runs punctual's program of this name, or River's command.
fn drain_with(trial: &Trial<'_>, name: &str) -> Fallible<Figures> {
    match trial.contender {
        River => trial.queue(name, trial.settings.drain)?.figures(),
        _ => trial.program(name)?.figures(),
    }
}

/// Each body reads its header, so that a claim which left the headers behind could not pass.
fn with_headers(setup: &Setup) -> Fallible {
    let job = Job::on_demand(NOTHING, |run| {
        run.header(TRACE_HEADER).ok_or("the run has no header")?;
        queue::ran(None);
        Ok(())
    });
    queue::run(&mut setup.open_holding([(NOTHING, job)])?, "drain", setup.settings.drain)
}

fn wrapped(setup: &Setup) -> Fallible {
    let mut subject = setup.open()?;
    subject.jobs.wrap(|_run, next| next);
    queue::run(&mut subject, "drain", setup.settings.drain)
}

fn without_history(setup: &Setup) -> Fallible {
    let store = Store::open(&setup.url)?.keep_history(Duration::from_secs(86_400), 0);
    let subject = Subject::new(&setup.url, store)?.holding(NOTHING, empty_job())?;
    let mut subject = setup.loaded(subject)?;
    queue::run(&mut subject, "drain", setup.settings.drain)
}
