//! What waiting costs. These figures are CPU time and memory, so they need no idle machine.

use std::collections::HashMap;
use std::time::Duration;
use std::{fs, thread};

use punctual::{Job, Schedule};

use crate::case::Case;
use crate::contender::{DATABASES, STORES};
use crate::fixture::{Fixture, YEARS};
use crate::probe::{Stopwatch, resident_bytes};
use crate::queue::{Fallible, Queue};
use crate::report::{Goal, Row};
use crate::sql::Connection;
use crate::subject::Subject;
use crate::workload::{Method, Runs, Setup, Workload};

pub static JOBS_CASE: Case = Case {
    name: "idle-jobs",
    about: "CPU and memory with many recurring jobs waiting",
    workloads: &[&JOBS],
    baseline: None,
    rows: |settings| rows(&format!("{} idle recurring jobs", settings.idle_jobs), &JOBS).into(),
};

pub static TRIGGERS_CASE: Case = Case {
    name: "idle-triggers",
    about: "the same with many triggers",
    workloads: &[&TRIGGERS, &ONE_TRIGGER],
    baseline: None,
    rows: |settings| {
        let [cpu, server, memory] =
            rows(&format!("{} idle triggers", settings.idle_triggers), &TRIGGERS);
        // Resident memory varies by some pages between runs of one program.
        let memory =
            memory.against_own(&ONE_TRIGGER, "memory").require(Goal::AtMost(1.1), DATABASES);
        vec![cpu, server, memory]
    },
};

fn rows(what: &str, workload: &'static Workload) -> [Row; 3] {
    [
        Row::new(format!("{what}: % of a core, with the server"), workload, "cpu")
            .require(Goal::AtMost(1.0), DATABASES),
        Row::new(format!("{what}: the server's part"), workload, "server"),
        Row::new(format!("{what}: MB in the process"), workload, "memory"),
    ]
}

static JOBS: Workload = Workload {
    name: "idle-jobs",
    contenders: STORES,
    fixture: |settings| Fixture::Recurring(settings.idle_jobs),
    method: Method::Calls(jobs),
    runs: Runs::One,
};

static TRIGGERS: Workload = Workload {
    name: "idle-triggers",
    contenders: STORES,
    fixture: |settings| Fixture::WaitingTriggers(settings.idle_triggers),
    method: Method::Calls(triggers),
    runs: Runs::One,
};

static ONE_TRIGGER: Workload = Workload {
    name: "one-trigger",
    contenders: DATABASES,
    fixture: |_| Fixture::WaitingTriggers(1),
    method: Method::Calls(triggers),
    runs: Runs::One,
};

fn jobs(setup: &Setup) -> Fallible {
    let subject = setup.open()?;
    let job = |name| Job::recurring(name, Schedule::fixed_rate(YEARS), |_| Ok(()));
    subject.add_many(setup.settings.idle_jobs, job)?;
    watch(&subject, setup.settings.idle)
}

fn triggers(setup: &Setup) -> Fallible {
    let mut subject = setup.open()?;
    subject.start()?;
    watch(&subject, setup.settings.idle)
}

fn watch(subject: &Subject, duration: Duration) -> Fallible {
    // Past the first poll.
    thread::sleep(Duration::from_millis(1_500));
    let before = backend_cpu_ns(subject)?;
    let stopwatch = Stopwatch::start();
    thread::sleep(duration);
    let cost = stopwatch.per(1);
    let gained = |(pid, ns): (String, f64)| ns - before.get(&pid).unwrap_or(&0.0);
    let server_ns: f64 = backend_cpu_ns(subject)?.into_iter().map(gained).sum();
    println!("cpu {}", 100.0 * (cost.cpu_ns + server_ns) / cost.wall_ns);
    if let Some(Connection::Postgres(_)) = subject.sql {
        println!("server {}", 100.0 * server_ns / cost.wall_ns);
    }
    println!("memory {}", resident_bytes() / 1e6);
    assert_eq!(subject.successes()?, 0, "runs while idle");
    Ok(())
}

/// The CPU time of each server process that serves the store. NaN unless it is on this Linux.
fn backend_cpu_ns(subject: &Subject) -> Fallible<HashMap<String, f64>> {
    let Some(sql @ Connection::Postgres(_)) = &subject.sql else { return Ok(HashMap::new()) };
    let pids = sql.column(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()
         AND backend_type = 'client backend' AND pid <> pg_backend_pid()",
    )?;
    let cpu_ns = |pid: &str| {
        fs::read_to_string(format!("/proc/{pid}/schedstat")).ok()?.split(' ').next()?.parse().ok()
    };
    Ok(pids.into_iter().map(|pid| (pid.clone(), cpu_ns(&pid).unwrap_or(f64::NAN))).collect())
}
