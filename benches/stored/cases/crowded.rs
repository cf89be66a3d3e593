//! Whether claims slow down beside rows that they cannot take.

use std::time::Duration;

use punctual::Job;

use super::drain::DRAIN;
use crate::case::Case;
use crate::contender::{DATABASES, STORES};
use crate::fixture::Fixture;
use crate::queue::{self, Fallible};
use crate::report::{Goal, Row};
use crate::subject::{NEIGHBOUR, NOTHING, empty_job};
use crate::workload::{Method, Runs, Setup, Workload};

pub static CASE: Case = Case {
    name: "crowded",
    about: "drain beside future high-priority rows, and beside a rate-limited backlog",
    workloads: &[&FUTURE, &LIMITED],
    baseline: Some(&DRAIN),
    rows: |settings| {
        let row = |beside: String, workload| {
            Row::new(format!("Drain beside {beside}, a second"), workload, "rate")
                .against_own(&DRAIN, "rate")
                .require(Goal::AtLeast(1.0), DATABASES)
        };
        vec![
            row(format!("{} future high-priority rows", settings.future), &FUTURE),
            row(format!("a rate-limited backlog of {}", settings.backlog), &LIMITED),
        ]
    },
};

pub static KEPT_CASE: Case = Case {
    name: "kept",
    about: "drain beside kept successes of the same job",
    workloads: &[&KEPT],
    baseline: Some(&DRAIN),
    rows: |settings| {
        let title = format!("Drain beside {} kept successes, a second", settings.kept);
        vec![Row::new(title, &KEPT, "rate").against_own(&DRAIN, "rate")]
    },
};

static KEPT: Workload = Workload {
    name: "kept",
    contenders: DATABASES,
    fixture: |settings| Fixture::Kept { due: settings.drain, kept: settings.kept },
    method: Method::Calls(drain),
    runs: Runs::Several,
};

static FUTURE: Workload = Workload {
    name: "future",
    contenders: STORES,
    fixture: |settings| Fixture::Future { due: settings.drain, future: settings.future },
    method: Method::Calls(drain),
    runs: Runs::Several,
};

static LIMITED: Workload = Workload {
    name: "limited",
    contenders: STORES,
    fixture: |settings| Fixture::Backlog { due: settings.drain, backlog: settings.backlog },
    method: Method::Calls(beside_backlog),
    runs: Runs::Several,
};

fn drain(setup: &Setup) -> Fallible {
    queue::run(&mut setup.open()?, "drain", setup.settings.drain)
}

fn beside_backlog(setup: &Setup) -> Fallible {
    let limited = Job::on_demand(NEIGHBOUR, |_| Ok(())).rate_limit(200, Duration::from_secs(1));
    let mut subject = setup.open_holding([(NEIGHBOUR, limited), (NOTHING, empty_job())])?;
    queue::run(&mut subject, "drain", setup.settings.drain)
}
