//! Real processes run a job of 1,000 steps through kills, SIGTERMs and a restart of the database.

use std::collections::BTreeMap;
use std::time::Duration;

use punctual::prelude::*;
use punctual::{Job, JobResult, Jobs, OneShot, Outcome, Query, Run, ScheduledThreadPoolExecutor};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, PATIENCE, Replica, eventually, every_page};

const STEPS: u32 = 1_000;
/// Each fault comes within one stretch of this many steps. The run waits at the end of a stretch
/// until its fault has come, so that it cannot outrun the test.
const STRETCH: u32 = 60;
/// Only the test ends a lease, so that a slow machine cannot.
const LEASE: Duration = HOUR;
/// Each of its occurrences is long past its time by the first restart.
const SCHEDULE: &str = "every 1s; missed skip; start within 900ms";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Kill,
    Terminate,
    RestartDatabase,
}

/// More kills in a row than the lost leases that make a dead letter.
const FAULTS: [Fault; 14] = {
    use Fault::{Kill as K, RestartDatabase as R, Terminate as T};
    [T, K, K, K, K, K, K, K, T, T, R, K, T, T]
};

fn purge(member: &Member, run: &Run) -> JobResult {
    if member.is_released("done") {
        return Ok(());
    }
    let first = run.last_checkpoint().map_or(Ok(0), |it| it.try_into().map(u32::from_le_bytes))?;
    member.log("attempt", &format!("{} {:?}", run.attempt(), run.due_at()));
    for step in first..STEPS {
        let stretch = step / STRETCH;
        if (1..=FAULTS.len() as u32).contains(&stretch) {
            eventually("the fault has come", || member.is_released(&(stretch - 1).to_string()));
        }
        member.log("step", &step.to_string());
        run.checkpoint((step + 1).to_le_bytes())?;
        run.progress((step + 1).into(), STEPS.into());
    }
    member.log("finished", "");
    eventually("the test has seen the end", || member.is_released("done"));
    Ok(())
}

/// Follows the manual's recipe for SIGTERM.
fn serve(member: &'static Member, job: Job) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut terminate = runtime.block_on(async { signal(SignalKind::terminate()) }).unwrap();
    let executor = ScheduledThreadPoolExecutor::new(2).unwrap();
    Jobs::with_store(&executor, member.store()).unwrap().add(job).unwrap();
    member.log("ready", "");
    runtime.block_on(terminate.recv());
    executor.shutdown();
    member.log("stopping", "");
    assert!(executor.shutdown_timeout(PATIENCE));
}

fn run_through_faults(database: &Database, restart_database: impl Fn()) {
    let (fleet, observer) = (Fleet::new(LEASE), Replica::start(&database.url));
    let mut processes = vec![fleet.start(&database.url), fleet.start(&database.url)];
    let last_step = || fleet.entries("step").last().map(|it| (it.subject.parse().unwrap(), it.pid));
    for (stretch, fault) in (0..).zip(FAULTS) {
        let is_within = |(step, _): (u32, u32)| step >= stretch * STRETCH + 5;
        eventually("the run is in the stretch", || last_step().is_some_and(is_within));
        let holder = processes.iter().position(|it| Some(it.id()) == last_step().map(|it| it.1));
        let release = || fleet.release(&stretch.to_string(), None);
        match fault {
            Fault::RestartDatabase => restart_database(),
            Fault::Kill => {
                drop(processes.remove(holder.unwrap()));
                database.expire_leases();
            }
            Fault::Terminate => terminate(&fleet, processes.remove(holder.unwrap()), release),
        }
        release();
        processes.resize_with(2, || fleet.start(&database.url));
    }
    eventually("the run has finished", || !fleet.entries("finished").is_empty());
    let is_complete =
        |run: &punctual::ActiveRun| run.progress == Some((STEPS.into(), STEPS.into()));
    eventually("its progress shows", || observer.running().unwrap().iter().any(is_complete));
    fleet.release("done", None);
    observer.await_status("purge", |status| status.successes > 0);
    assert_steps_and_attempts(&fleet, &observer);
}

fn terminate(fleet: &Fleet, mut process: Process, release: impl Fn()) {
    process.signal(Signal::TERM);
    eventually("it has heard", || {
        fleet.entries("stopping").iter().any(|it| it.pid == process.id())
    });
    release();
    eventually("it has exited", || process.has_ended());
}

fn assert_steps_and_attempts(fleet: &Fleet, observer: &Replica) {
    let steps = Vec::from_iter(fleet.subjects("step").iter().map(|it| it.parse::<u32>().unwrap()));
    assert_eq!((steps[0], steps[steps.len() - 1]), (0, STEPS - 1));
    let mut repeats = BTreeMap::<usize, u32>::new();
    for pair in steps.windows(2).filter(|pair| pair[1] != pair[0] + 1) {
        assert_eq!(pair[0], pair[1], "the steps are out of order");
        *repeats.entry((pair[0] / STRETCH) as usize).or_default() += 1;
    }
    let is_of_a_kill = |(&stretch, &count)| count == 1 && FAULTS.get(stretch) == Some(&Fault::Kill);
    assert!(repeats.iter().all(is_of_a_kill), "the repeats by stretch: {repeats:?}");

    let attempts = fleet.subjects("attempt");
    assert!(attempts.iter().all(|it| *it == attempts[0] && it.starts_with("1 ")), "{attempts:?}");
    let history = every_page(Query::job("purge"), |query| observer.history(query));
    let ends = history.iter().rev().map(|it| it.outcome).filter(|&it| it != Outcome::Skipped);
    let expected = FAULTS.iter().filter_map(|fault| match fault {
        Fault::Kill => Some(Outcome::Lost),
        Fault::Terminate => Some(Outcome::Interrupted),
        Fault::RestartDatabase => None,
    });
    assert_eq!(
        Vec::from_iter(ends.take_while(|&it| it != Outcome::Success)),
        Vec::from_iter(expected)
    );
    assert_eq!(observer.status("purge").unwrap().failures, 0);
}

/// Makes the test on each database. SQLite has no server, so its file is locked for a while instead.
macro_rules! through_faults {
    ($program:expr, $prepare:expr) => {
        #[cfg(feature = "sqlite")]
        #[test]
        fn on_sqlite() {
            Member::run_if_child($program);
            let database = Database::sqlite();
            $prepare(&database);
            run_through_faults(&database, || {
                let link = database.link();
                link.cut();
                std::thread::sleep(Duration::from_secs(1));
                link.mend();
            });
        }

        #[cfg(feature = "postgres")]
        #[test]
        #[ignore = "starts a PostgreSQL cluster"]
        fn on_postgres() {
            Member::run_if_child($program);
            let cluster = crate::harness::postgres::Cluster::start();
            let database = Database::on(&cluster);
            $prepare(&database);
            run_through_faults(&database, || {
                cluster.crash();
                cluster.restart();
            });
        }
    };
}

mod one_shot {
    use super::*;

    through_faults!(
        |member| serve(member, Job::on_demand("purge", |run| purge(member, run))),
        |database: &Database| Replica::start(&database.url).enqueue(OneShot::new("purge")).unwrap()
    );
}

mod recurring_under_missed_skip {
    use super::*;

    through_faults!(
        |member| {
            let schedule = SCHEDULE.parse().unwrap();
            serve(member, Job::recurring("purge", schedule, |run| purge(member, run)));
        },
        |_| ()
    );
}
