//! Groups on the memory store, with the real driver and executor on a manual clock, as in `memory`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use parking_lot::Mutex;

use super::checks::named::Check;
use super::groups::{Group, GroupLimits, with_limit};
use super::random::{chance, millis, pick, up_to};
use super::seeds;
use super::workload::{ATTEMPTS, KEYS, ON_DEMAND};
use crate::jobs::model::group::GroupLimit;
use crate::jobs::model::one_shot::Priority;
use crate::{
    Job, JobResult, Jobs, ManualClock, OneShot, Query, Retry, Run, ScheduledThreadPoolExecutor,
    current,
};

const REQUESTS: usize = 60;

#[test]
fn the_memory_store_keeps_the_rules_of_groups() {
    seeds::run_all(seeds::chosen(0..20), run);
}

/// What the bodies of one one-shot do. Its payload is its index among the plans.
#[derive(Clone, Debug)]
struct Plan {
    kind: Kind,
    duration: Duration,
    /// How many bodies fail before one succeeds. With `ATTEMPTS` it needs a `retry`.
    failures: u32,
    ended_bodies: u32,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    /// No request replaces or cancels it, so it must run exactly as planned.
    Member(Group),
    /// It may be replaced or cancelled, and may have kept the group of the one that it replaced.
    Keyed,
    /// It was enqueued with the members that have these plans.
    Waiter(Range<usize>),
}

#[derive(Default)]
struct Log {
    limits: GroupLimits,
    plans: Vec<Plan>,
    running: Vec<Group>,
    paused: BTreeSet<Group>,
    /// A panic in a body would only fail its run, so the first broken rule is kept here.
    broken: Option<(Check, String)>,
}

fn run(seed: u64) {
    fastrand::seed(seed);
    let clock = ManualClock::starting_at(UNIX_EPOCH);
    let builder = ScheduledThreadPoolExecutor::builder().core_threads(fastrand::usize(1..=6));
    let executor = builder.clock(clock.clone()).build().unwrap();
    let log = Log { limits: GroupLimits::random(), ..Log::default() };
    let (jobs, log) = (Jobs::new(&executor), Arc::new(Mutex::new(log)));
    for name in ON_DEMAND {
        let (limit, log) = (log.lock().limits.of(name, 0), Arc::clone(&log));
        let job = Job::on_demand(name, move |run| body(run, &log));
        jobs.add(with_limit(job.retry(Retry::fixed(ATTEMPTS, millis(200))), limit)).unwrap();
    }
    for _ in 0..REQUESTS {
        make_request(&jobs, &log);
        clock.advance(up_to(millis(300)));
    }
    let paused = std::mem::take(&mut log.lock().paused);
    for group in paused {
        jobs.resume_group(group.job, &group.name()).unwrap();
    }
    // In order, each dead letter that is retried may uncover another.
    loop {
        clock.advance(Duration::from_secs(600));
        if ON_DEMAND.map(|job| jobs.retry(&Query::job(job)).unwrap()) == [0; 3] {
            break;
        }
    }
    check_at_end(&jobs, &log.lock());
}

fn make_request(jobs: &Jobs, log: &Mutex<Log>) {
    let (group, key) = (Group::any_of(pick(&ON_DEMAND)), pick(&KEYS[..2]));
    let (job, name) = (group.job, group.name());
    match fastrand::u8(..14) {
        0..5 => {
            let batch = log.lock().plan_batch(group);
            jobs.enqueue_all(batch).unwrap();
        }
        5..8 => {
            let one_shot = log.lock().plan(job, Kind::Keyed);
            jobs.enqueue(one_shot.key(key).group(name)).unwrap();
        }
        8 | 9 => _ = jobs.cancel(job, key).unwrap(),
        10 => _ = jobs.retry(&Query::job(job).group(name)).unwrap(),
        11 => {
            jobs.pause_group(job, &name).unwrap();
            log.lock().paused.insert(group);
        }
        _ => {
            let Some(group) = log.lock().paused.pop_first() else { return };
            jobs.resume_group(group.job, &group.name()).unwrap();
        }
    }
}

fn body(run: &Run, log: &Mutex<Log>) -> JobResult {
    let index = usize::from_le_bytes(run.payload().try_into()?);
    let group = run.group().map(|name| Group::named(run.job(), name));
    let duration = {
        let mut log = log.lock();
        log.running.extend(group);
        if let Some(check) = log.rule_broken_by_start(index, group) {
            let message = format!("{index} of {group:?} starts: {:?}", log.plans[index]);
            log.broken.get_or_insert((check, message));
        }
        log.plans[index].duration
    };
    let slept = current::sleep(duration);
    let mut log = log.lock();
    if let Some(position) = log.running.iter().position(|&other| Some(other) == group) {
        log.running.swap_remove(position);
    }
    slept?;
    let plan = &mut log.plans[index];
    plan.ended_bodies += 1;
    if plan.has_succeeded() { Ok(()) } else { Err("it failed".into()) }
}

impl Plan {
    fn has_succeeded(&self) -> bool {
        self.ended_bodies > self.failures
    }
}

impl Log {
    fn plan(&mut self, job: &str, kind: Kind) -> OneShot {
        let duration = up_to(millis(if kind == Kind::Keyed { 1500 } else { 200 }));
        let failures = pick(&[0, 0, 0, 0, 0, 0, 1, ATTEMPTS]);
        self.plans.push(Plan { kind, duration, failures, ended_bodies: 0 });
        let delay = if chance(0.8) { Duration::ZERO } else { up_to(millis(1000)) };
        let payload = (self.plans.len() - 1).to_le_bytes();
        OneShot::new(job).payload(payload).after(delay).priority(pick(&Priority::ALL))
    }

    fn plan_batch(&mut self, group: Group) -> Vec<OneShot> {
        let members = self.plans.len()..self.plans.len() + pick(&[1, 3, 8]);
        let member = |_| self.plan(group.job, Kind::Member(group)).group(group.name());
        let mut batch = Vec::from_iter(members.clone().map(member));
        if chance(0.4) {
            let waiter = self.plan(pick(&ON_DEMAND), Kind::Waiter(members));
            // It must wait for the members even if it comes before them in the batch.
            batch.insert(pick(&[0, batch.len()]), waiter.after_group(group.job, group.name()));
        }
        batch
    }

    fn rule_broken_by_start(&self, index: usize, group: Option<Group>) -> Option<Check> {
        let kind = &self.plans[index].kind;
        if let Kind::Waiter(members) = kind {
            let has_ended = |it: &Plan| it.has_succeeded() || it.ended_bodies >= ATTEMPTS;
            let is_early = !self.plans[members.clone()].iter().all(has_ended);
            return is_early.then_some(Check::WaiterWaits);
        }
        let group = group?;
        let limit = self.limits.of(group.job, 0);
        let is_ahead = |other: &Plan| other.kind == *kind && !other.has_succeeded();
        let is_in_order = limit == GroupLimit::InOrder && *kind != Kind::Keyed;
        if self.paused.contains(&group) {
            Some(Check::PausedGroupWaits)
        } else if self.running.iter().filter(|&&other| other == group).count() > limit.slots() {
            Some(Check::GroupLimitHolds)
        } else if is_in_order && self.plans[..index].iter().any(is_ahead) {
            Some(Check::GroupKeepsOrder)
        } else {
            None
        }
    }
}

fn check_at_end(jobs: &Jobs, log: &Log) {
    if let Some((check, message)) = &log.broken {
        check.fail(format_args!("{message}"));
    }
    for plan in log.plans.iter().filter(|plan| plan.kind != Kind::Keyed) {
        assert_eq!(plan.ended_bodies, plan.failures + 1, "the runs of {plan:?}");
    }
    for job in ON_DEMAND {
        assert_eq!(jobs.groups(&Query::job(job)).unwrap().items, [], "the groups of {job}");
    }
}
