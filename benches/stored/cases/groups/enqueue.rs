//! How fast grouped one-shots go in.

use std::time::Instant;

use crate::case::Case;
use crate::cases::enqueue::{self, print_rate, workload};
use crate::contender::Contender::Postgres;
use crate::contender::STORES;
use crate::fixture::in_group;
use crate::queue::Fallible;
use crate::report::{Goal, Row};
use crate::workload::{Method, Setup, Workload};

pub static CASE: Case = Case {
    name: "groups-enqueue",
    about: "enqueue into groups, in one call and one at a time",
    workloads: &[&SINGLE, &enqueue::ALL, &ALL],
    baseline: Some(&enqueue::SINGLE),
    rows: |settings| {
        let all = format!("`enqueue_all` of {} into {} groups", settings.batch, settings.groups);
        vec![
            Row::new(format!("{all}, a second"), &ALL, "rate")
                .against_own_time(&enqueue::ALL)
                .require(Goal::AtMost(4.0), &[Postgres]),
            Row::new("Enqueue into groups from one thread, a second", &SINGLE, "rate")
                .against_own_time(&enqueue::SINGLE)
                .require(Goal::AtMost(2.0), &[Postgres]),
        ]
    },
};

static SINGLE: Workload = workload("grouped-enqueue", STORES, Method::Calls(one_at_a_time));
static ALL: Workload = workload("grouped-enqueue-all", STORES, Method::Calls(all_at_once));

fn one_at_a_time(setup: &Setup) -> Fallible {
    let subject = setup.open()?;
    let (start, mut count) = (Instant::now(), 0);
    while start.elapsed() < setup.settings.enqueue {
        subject.jobs.enqueue(in_group(count % setup.settings.groups))?;
        count += 1;
    }
    print_rate(&subject, count, start)
}

fn all_at_once(setup: &Setup) -> Fallible {
    let (subject, count) = (setup.open()?, setup.settings.batch);
    let start = Instant::now();
    subject.jobs.enqueue_all((0..count).map(|n| in_group(n % setup.settings.groups)))?;
    print_rate(&subject, count, start)
}
