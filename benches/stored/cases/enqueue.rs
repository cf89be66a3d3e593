//! How fast one-shots go in: from one thread, from many tasks, and all in one call.

use std::time::Instant;

use punctual::OneShot;
use tokio::task::JoinSet;

use crate::case::Case;
use crate::contender::Contender::{Postgres, ReleasedPostgres, Sql};
use crate::contender::{Contender, QUEUES, STORES};
use crate::fixture::Fixture;
use crate::pgbench;
use crate::queue::Fallible;
use crate::report::{Goal, Row};
use crate::subject::{self, NOTHING, Subject};
use crate::workload::{Method, Runs, Setup, Workload};

const TASKS: usize = 64;

pub static CASE: Case = Case {
    name: "enqueue",
    about: "`enqueue` from one thread",
    workloads: &[&SINGLE, &SQL_SINGLE],
    baseline: None,
    rows: |_| {
        let row = |workload| {
            Row::new("Enqueue from one thread, a second", workload, "rate")
                .against(&SINGLE, ReleasedPostgres)
        };
        vec![row(&SINGLE).require(Goal::AtLeast(1.0), &[Postgres]), row(&SQL_SINGLE)]
    },
};

pub static ASYNC_CASE: Case = Case {
    name: "enqueue-async",
    about: "`enqueue_async` from 64 tasks",
    workloads: &[&ASYNC, &SQL_CLIENTS, &SQL_BATCHES],
    baseline: None,
    rows: |_| {
        vec![
            Row::new("`enqueue_async` from 64 tasks, a second", &ASYNC, "rate")
                .against(&SQL_CLIENTS, Sql)
                .require(Goal::AtLeast(3.0), &[Postgres]),
            Row::new("Insert from 32 clients, a second", &SQL_CLIENTS, "rate"),
            Row::new("Insert in batches of 32 from 2 clients, a second", &SQL_BATCHES, "rate"),
        ]
    },
};

pub static ALL_CASE: Case = Case {
    name: "enqueue-all",
    about: "one large `enqueue_all`",
    workloads: &[&ALL, &SQL_ALL],
    baseline: None,
    rows: |settings| {
        let row = Row::new(format!("`enqueue_all` of {}, a second", settings.batch), &ALL, "rate");
        vec![row.against(&SQL_ALL, Sql).require(Goal::AtLeast(0.6), &[Postgres])]
    },
};

pub const fn workload(
    name: &'static str,
    contenders: &'static [Contender],
    method: Method,
) -> Workload {
    Workload { name, contenders, fixture: |_| Fixture::EMPTY, method, runs: Runs::Several }
}

pub static SINGLE: Workload = workload(
    "enqueue",
    QUEUES,
    Method::Programs(|trial| {
        trial.queue("enqueue", trial.settings.enqueue.as_millis() as u64)?.figures()
    }),
);
static ASYNC: Workload = workload("enqueue-async", STORES, Method::Calls(from_tasks));
pub static ALL: Workload = workload("enqueue-all", STORES, Method::Calls(all_at_once));
static SQL_SINGLE: Workload =
    workload("sql-enqueue", &[Sql], Method::Programs(|trial| pgbench::enqueue(trial, 1, 1)));
static SQL_CLIENTS: Workload =
    workload("sql-clients", &[Sql], Method::Programs(|trial| pgbench::enqueue(trial, 32, 1)));
static SQL_BATCHES: Workload =
    workload("sql-batches", &[Sql], Method::Programs(|trial| pgbench::enqueue(trial, 2, 32)));
static SQL_ALL: Workload =
    workload("sql-enqueue-all", &[Sql], Method::Programs(pgbench::enqueue_all));

fn from_tasks(setup: &Setup) -> Fallible {
    let (subject, runtime) = (setup.open()?, subject::runtime()?);
    let (start, duration) = (Instant::now(), setup.settings.enqueue);
    let mut tasks = JoinSet::new();
    for jobs in std::iter::repeat_n(subject.jobs.clone(), TASKS) {
        let task = async move {
            let mut count = 0;
            while start.elapsed() < duration {
                jobs.enqueue_async(OneShot::new(NOTHING)).await?;
                count += 1;
            }
            Fallible::Ok(count)
        };
        tasks.spawn_on(task, runtime.handle());
    }
    let count = runtime.block_on(tasks.join_all()).into_iter().sum::<Fallible<u64>>()?;
    print_rate(&subject, count, start)
}

fn all_at_once(setup: &Setup) -> Fallible {
    let (subject, count) = (setup.open()?, setup.settings.batch);
    let start = Instant::now();
    subject.jobs.enqueue_all((0..count).map(|_| OneShot::new(NOTHING)))?;
    print_rate(&subject, count, start)
}

pub fn print_rate(subject: &Subject, count: u64, start: Instant) -> Fallible {
    println!("rate {}", count as f64 / start.elapsed().as_secs_f64());
    assert_eq!(subject.jobs.status(NOTHING)?.waiting, count, "one-shots in the store");
    Ok(())
}
