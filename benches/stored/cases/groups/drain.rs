//! How fast grouped one-shots drain.

use std::time::Instant;

use punctual::Job;

use crate::case::Case;
use crate::cases::snapshot::hold_snapshot;
use crate::contender::Contender::{Memory, Postgres, Sqlite};
use crate::contender::{DATABASES, STORES};
use crate::fixture::Fixture;
use crate::queue::{self, Fallible, Queue};
use crate::report::{Goal, Row};
use crate::settings::Settings;
use crate::subject::{Subject, empty_job};
use crate::workload::{Method, Runs, Setup, Workload};

pub static CASE: Case = Case {
    name: "groups",
    about: "drain groups: in order, four at once, unlimited, and of one each",
    workloads: &[&UNGROUPED, &IN_ORDER, &FOUR_AT_ONCE, &UNLIMITED, &GROUPS_OF_ONE],
    baseline: None,
    rows: |settings| {
        let row = |groups, how, workload, most| {
            let title = format!("Drain {} in {groups} groups, {how}, a second", settings.drain);
            Row::new(title, workload, "rate")
                .against_own_time(&UNGROUPED)
                .require(Goal::AtMost(most), &[Postgres])
                .require(Goal::AtMost(6.0), &[Sqlite, Memory])
        };
        vec![
            row(settings.groups, "in order", &IN_ORDER, 4.0),
            row(settings.groups, "four at once", &FOUR_AT_ONCE, 4.0),
            row(settings.groups, "unlimited", &UNLIMITED, 4.0),
            row(settings.drain, "in order", &GROUPS_OF_ONE, 5.0),
        ]
    },
};

pub static ONE_GROUP_CASE: Case = Case {
    name: "one-group",
    about: "drain one group in order",
    workloads: &[&ONE_LEASE, &ONE_BODY, &ONE_GROUP],
    baseline: None,
    rows: |_| {
        let row = |beside, workload| {
            let title = format!("Drain one group in order, against `{beside}`, a second");
            Row::new(title, &ONE_GROUP, "rate").against_own_time(workload)
        };
        // `concurrency` claims many at once and shares commits, which no order across replicas can.
        vec![
            row("max_running(1)", &ONE_LEASE)
                .require(Goal::AtMost(2.0), &[Postgres])
                .require(Goal::AtMost(6.0), &[Sqlite, Memory]),
            row("concurrency(1)", &ONE_BODY),
        ]
    },
};

pub static BLOCKED_CASE: Case = Case {
    name: "groups-blocked",
    about: "drain groups in order beside one that is blocked",
    workloads: &[&BLOCKED],
    baseline: Some(&IN_ORDER),
    rows: |settings| {
        let title = format!("Drain groups beside {} blocked one-shots, a second", settings.noisy);
        let row = Row::new(title, &BLOCKED, "rate").against_own_time(&IN_ORDER);
        vec![row.require(Goal::AtMost(1.5), STORES)]
    },
};

pub static SNAPSHOT_CASE: Case = Case {
    name: "groups-snapshot",
    about: "drain groups while another connection holds a snapshot",
    workloads: &[&IN_ORDER_UNDER_SNAPSHOT, &UNLIMITED_UNDER_SNAPSHOT],
    baseline: Some(&UNGROUPED),
    rows: |_| {
        let row = |how, workload| {
            let title = format!("Drain groups beside an open snapshot, {how}, a second");
            Row::new(title, workload, "rate").against_own_time(&UNGROUPED)
        };
        vec![row("in order", &IN_ORDER_UNDER_SNAPSHOT), row("unlimited", &UNLIMITED_UNDER_SNAPSHOT)]
    },
};

const fn workload(
    name: &'static str,
    fixture: fn(&Settings) -> Fixture,
    run: fn(&Setup) -> Fallible,
) -> Workload {
    Workload { name, contenders: STORES, fixture, method: Method::Calls(run), runs: Runs::Several }
}

static UNGROUPED: Workload = workload("ungrouped", |it| Fixture::Due(it.drain), unlimited);
static IN_ORDER: Workload = workload("in-order", grouped, in_order);
static UNLIMITED: Workload = workload("unlimited", grouped, unlimited);
static FOUR_AT_ONCE: Workload = workload("four-at-once", grouped, |setup| {
    drain(setup, setup.settings.drain, |job| job.max_running_per_group(4))
});
static GROUPS_OF_ONE: Workload =
    workload("groups-of-one", |it| Fixture::Grouped { due: it.drain, groups: it.drain }, in_order);
static BLOCKED: Workload = workload(
    "blocked",
    |it| Fixture::Blocked { due: it.drain, groups: it.groups, blocked: it.noisy },
    in_order,
);

static ONE_GROUP: Workload = workload(
    "one-group",
    |it| Fixture::Grouped { due: it.in_order, groups: 1 },
    |setup| drain(setup, setup.settings.in_order, Job::in_order),
);
static ONE_LEASE: Workload = workload(
    "max-running-1",
    |it| Fixture::Due(it.in_order),
    |setup| drain(setup, setup.settings.in_order, |job| job.max_running(1)),
);
static ONE_BODY: Workload = workload(
    "concurrency-1",
    |it| Fixture::Due(it.in_order),
    |setup| drain(setup, setup.settings.in_order, |job| job.concurrency(1)),
);

static IN_ORDER_UNDER_SNAPSHOT: Workload = Workload {
    contenders: DATABASES,
    ..workload("in-order-snapshot", grouped, |setup| under_snapshot(setup, in_order))
};
static UNLIMITED_UNDER_SNAPSHOT: Workload = Workload {
    contenders: DATABASES,
    ..workload("unlimited-snapshot", grouped, |setup| under_snapshot(setup, unlimited))
};

fn grouped(settings: &Settings) -> Fixture {
    Fixture::Grouped { due: settings.drain, groups: settings.groups }
}

fn unlimited(setup: &Setup) -> Fallible {
    drain(setup, setup.settings.drain, |job| job)
}

fn in_order(setup: &Setup) -> Fallible {
    drain(setup, setup.settings.drain, Job::in_order)
}

fn under_snapshot(setup: &Setup, run: fn(&Setup) -> Fallible) -> Fallible {
    let _reader = hold_snapshot(&setup.url)?;
    run(setup)
}

fn drain(setup: &Setup, count: u64, limit: fn(Job) -> Job) -> Fallible {
    let mut replicas = setup.open_replicas(|| limit(empty_job()))?;
    let start = Instant::now();
    replicas.iter_mut().try_for_each(Subject::start)?;
    let end = queue::wait_until_recorded(count, || replicas[0].has_recorded(count))?;
    println!("rate {}", count as f64 / (end - start).as_secs_f64());
    Ok(())
}
