//! Real processes count in a table of their own with `checkpoint_statement`, through kills and stalls.

use std::time::Duration;

use punctual::{Job, JobResult, OneShot, Outcome, Retry, Run};
use rustix::process::Signal;

use crate::harness::application::Application;
use crate::harness::fleet::Fleet;
use crate::harness::member::Member;
use crate::harness::{Database, Replica, eventually};

on_each_database!(children run serve; a_one_shot_counts_each_step_once, an_occurrence_counts_each_step_once);

const STEPS: u32 = 120;
/// A fault comes at every step that is a multiple of this.
const STRETCH: u32 = 10;
const LEASE: Duration = Duration::from_secs(2);

/// Where the run waits for its fault.
#[derive(Clone, Copy, PartialEq)]
enum Point {
    BeforeTransaction,
    BeforeStatement,
    BeforeCommit,
    AfterCommit,
}

/// With true the process is stalled, and otherwise killed. There are more in a row than the lost leases
/// that make a dead letter.
const FAULTS: [(Point, bool); 8] = [
    (Point::AfterCommit, false),
    (Point::BeforeCommit, false),
    (Point::BeforeTransaction, true),
    (Point::BeforeStatement, false),
    (Point::BeforeCommit, true),
    (Point::BeforeStatement, true),
    (Point::AfterCommit, true),
    (Point::BeforeTransaction, false),
];

/// It never asks whether to stop, so only the statement keeps a stalled holder from counting on.
fn count(member: &Member, run: &Run) -> JobResult {
    let application = Application::open(&member.url);
    let first = run.last_checkpoint().map_or(Ok(0), |it| it.try_into().map(u32::from_le_bytes))?;
    for step in first..STEPS {
        let pass = |point| {
            let fault = FAULTS.get((step / STRETCH) as usize).filter(|_| step % STRETCH == 0);
            if fault.is_some_and(|fault| fault.0 == point) && !member.is_released(&step.to_string())
            {
                member.log("waiting", &step.to_string());
                eventually("the fault has come", || member.is_released(&step.to_string()));
            }
        };
        let checkpoint = run.checkpoint_statement((step + 1).to_le_bytes())?;
        pass(Point::BeforeTransaction);
        application.try_to_say(&format!("BEGIN; INSERT INTO counted VALUES ({step})"))?;
        pass(Point::BeforeStatement);
        application.run(&checkpoint).inspect_err(|_| member.log("refused", ""))?;
        pass(Point::BeforeCommit);
        application.try_to_say("COMMIT")?;
        pass(Point::AfterCommit);
    }
    Ok(())
}

fn serve(member: &'static Member) {
    member.serve(2, member.store(), |jobs| {
        let body = |run: &Run| count(member, run);
        let job = match member.is_released("recurring") {
            true => Job::recurring(
                "count",
                "every 1d; first after 0s; start within 1h".parse().unwrap(),
                body,
            ),
            false => Job::on_demand("count", body),
        };
        // A slow machine may cost it a lease of its own accord.
        jobs.add(job.retry(Retry::fixed(20, Duration::ZERO))).unwrap();
    });
}

fn run_through_faults(database: &Database, fleet: &Fleet) {
    let observer = Replica::start(&database.url);
    database.sql("CREATE TABLE counted (step integer)");
    let mut processes = vec![fleet.start(&database.url), fleet.start(&database.url)];
    let lost = || observer.outcomes("count").iter().filter(|&&it| it == Outcome::Lost).count();
    for (step, (point, is_stall)) in (0..).step_by(STRETCH as usize).zip(FAULTS) {
        let step = step.to_string();
        let waiter =
            || fleet.entries("waiting").iter().rfind(|it| it.subject == step).map(|it| it.pid);
        eventually("the run waits for its fault", || waiter().is_some());
        let holder = processes.iter().position(|it| Some(it.id()) == waiter()).unwrap();
        let is_in_transaction = matches!(point, Point::BeforeStatement | Point::BeforeCommit);
        if !is_stall {
            drop(processes.remove(holder));
            processes.push(fleet.start(&database.url));
        } else if database.either(!is_in_transaction, true) {
            // On SQLite a process that stalls with the file locked holds up every other.
            let (lost_before, application) = (lost(), Application::connect(database));
            application.say(database.either("BEGIN IMMEDIATE", "BEGIN"));
            processes[holder].stall();
            application.say("ROLLBACK");
            eventually("another process has taken over", || lost() > lost_before);
            processes[holder].signal(Signal::CONT);
        }
        fleet.release(&step, None);
    }
    observer.await_status("count", |status| status.successes == 1);
    processes.into_iter().for_each(|process| process.stop());

    let expected = Vec::from_iter((0..STEPS).map(|step| step.to_string())).join("\n");
    assert_eq!(database.sql("SELECT step FROM counted ORDER BY step"), expected);
    assert!(!fleet.entries("refused").is_empty());
}

fn a_one_shot_counts_each_step_once(database: &Database) {
    Replica::start(&database.url).enqueue(OneShot::new("count")).unwrap();
    run_through_faults(database, &Fleet::new(LEASE));
}

fn an_occurrence_counts_each_step_once(database: &Database) {
    let fleet = Fleet::new(LEASE);
    fleet.release("recurring", None);
    run_through_faults(database, &fleet);
}
