//! One seed from start to end: faults, then calm, then shutdown.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use super::checks::ledger::{Ledger, ledger};
use super::checks::reading;
use super::faults::{self, LONGEST_FAULT, live_replicas};
use super::random::{millis, up_to};
use super::replica::{self, instance_name};
use super::tasks::{self, ProcessId, now};
use super::trace::trace;
use super::workload::{ON_DEMAND, POLL_INTERVAL, RECURRING};
use super::world::{Connect, FAST_LINK, Mix, World, world};
use super::{application, clock, database};
use crate::jobs::{Jobs, Query};

const FAULTS_LAST: Duration = Duration::from_secs(15);
/// This is time for each killer to lose five leases, one after the other, and for what they held up.
const LONGEST_DRAIN: Duration = Duration::from_secs(120);
const AUDIT_INTERVAL: Duration = millis(500);
/// A rate limit would take too long over more one-shots than this.
const LARGEST_LIMITED_BACKLOG: usize = 10;

/// Gives the account of what happened. It panics if a check fails.
pub fn run(seed: u64, connect: Connect, adjust: fn(&mut Mix)) -> Ledger {
    fastrand::seed(seed);
    clock::install();
    database::reset();
    *world() = World::random(connect);
    adjust(&mut world().mix);
    *ledger() = Ledger::new(&world().mix);
    trace!("{:?}", world().mix);
    let result = catch_unwind(AssertUnwindSafe(|| tasks::run(direct)));
    tasks::reset();
    drop(mem::take(&mut *world()));
    match result {
        Ok(()) => mem::take(&mut *ledger()),
        Err(panic) => resume_unwind(panic),
    }
}

fn direct() {
    let client = replica::start_client();
    application::leave_early_work(&client);
    let replicas = world().mix.replicas;
    for _ in 0..replicas {
        tasks::spawn(up_to(POLL_INTERVAL), replica::start);
    }
    tasks::spawn(POLL_INTERVAL + up_to(POLL_INTERVAL), application::make_requests_until_calm);
    tasks::spawn(POLL_INTERVAL + up_to(POLL_INTERVAL), faults::inject_until_calm);
    tasks::spawn(Duration::ZERO, || {
        loop {
            tasks::sleep(AUDIT_INTERVAL);
            ledger().audit();
        }
    });
    tasks::sleep(FAULTS_LAST);
    drain(&client);
    if world().mix.has_contest {
        hold_contest(&client);
    }
    shut_down();
    ledger().check_at_end();
    reading::check_what_the_calls_read(&client);
}

fn drain(client: &Jobs) {
    trace!("the faults stop");
    world().is_calm = true;
    tasks::sleep(LONGEST_FAULT + millis(100));
    world().mix.bytes_per_second = FAST_LINK;
    wait_until_nothing(|| {
        clear_obstacles(client);
        if let Some(left) = ledger().unfinished_work() {
            return Some(left);
        }
        if let Some(left) = admission_left_to_do() {
            return Some(left);
        }
        let Some(latest) = latest_replica(client) else {
            return Some("no replica is live".to_owned());
        };
        ledger().unsettled_schedule(latest)
    });
}

/// A group that has drained leaves no wake and no timer, provided that some replica runs its job.
fn admission_left_to_do() -> Option<String> {
    let mut left = database::wakes().into_iter().chain(database::timers());
    let wake = left.find(|wake| ledger().should_be_forgotten(&wake.job, wake.group()))?;
    Some(format!("a wake or a timer is left: {wake:?}"))
}

fn hold_contest(client: &Jobs) {
    trace!("the contest begins");
    application::start_contest(client);
    wait_until_nothing(|| {
        clear_obstacles(client);
        ledger().unfinished_work()
    });
}

fn clear_obstacles(client: &Jobs) {
    let paused = ledger().any_paused();
    if let Some(work) = paused {
        application::resume(client, &work);
    }
    // A call that fails is made again in the next round.
    if ledger().all_paused_since.is_some() {
        _ = client.resume_all();
    }
    let (paused_groups, dead_letters) = {
        let ledger = ledger();
        (ledger.paused_groups(), ledger.dead_letters_in_the_way())
    };
    for group in paused_groups {
        _ = client.resume_group(group.job, &group.name());
    }
    for work in dead_letters {
        _ = client.cancel(&work.job, &work.key);
    }
    let limited = ON_DEMAND[2];
    if ledger().backlog(limited) > LARGEST_LIMITED_BACKLOG {
        // A locked row may make it fail, and the next round tries again.
        _ = client.cancel_all(&Query::job(limited));
    }
}

/// The replica whose declarations should be in force. Which started last is judged by the store's
/// clock, so after a step, or if two started within a round trip, only the store knows.
fn latest_replica(client: &Jobs) -> Option<ProcessId> {
    let open = live_replicas().into_iter().filter(|replica| !replica.runner.is_closed());
    let open: Vec<_> = open.map(|replica| replica.id).collect();
    let started = |id: ProcessId| ledger().processes[id].started;
    let is_close =
        matches!(open[..], [.., one, other] if started(other) - started(one) < millis(50));
    if ledger().clock_stepped_at.is_none() && !is_close {
        return open.last().copied();
    }
    let instances = client.instances().ok()?;
    let latest = instances.iter().rfind(|it| it.jobs.iter().any(|job| job == RECURRING[0]))?;
    (0..ledger().processes.len()).find(|&id| instance_name(id) == latest.name)
}

fn shut_down() {
    trace!("every replica shuts down");
    world().is_ending = true;
    ledger().note_ending();
    for replica in live_replicas() {
        faults::shut_down(&replica, up_to(millis(2)));
    }
    wait_until_nothing(|| world().replicas.keys().next().map(|id| format!("r{id} is live")));
}

fn wait_until_nothing(what_is_left: impl Fn() -> Option<String>) {
    let limit = now() + LONGEST_DRAIN;
    while let Some(left) = what_is_left() {
        trace!("waiting, since {left}");
        assert!(now() < limit, "long after the last fault, {left}");
        tasks::sleep(AUDIT_INTERVAL);
    }
}
