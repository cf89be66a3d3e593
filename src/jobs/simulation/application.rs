//! What the application asks for, through the public calls of each replica's `Jobs`.

use std::collections::BTreeSet;
use std::time::Duration;

use super::checks::ledger::ledger;
use super::clock::store_now;
use super::groups::{CONTESTANTS, FIRST_OF_BURST, Group, Role};
use super::random::{chance, millis, pick, up_to};
use super::replica::Replica;
use super::tasks;
use super::trace::trace;
use super::workload::{Enqueue, KEYS, LEASE, ON_DEMAND, POLL_INTERVAL, RECURRING, any_schedule};
use super::world::{LARGE_BURST, world};
use crate::error::{Error, ErrorKind};
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::{Jobs, OneShotState, Query, Trigger};
use crate::time::system_time_of;

const STATES: [OneShotState; 5] = [
    OneShotState::Waiting,
    OneShotState::Running,
    OneShotState::Retrying,
    OneShotState::Failed,
    OneShotState::Succeeded,
];

/// Makes a call and traces it. An answer that no call of the simulation should get fails the seed.
macro_rules! call {
    ($jobs:ident.$method:ident($($argument:expr),*)) => {
        accept(stringify!($method), $jobs.$method($($argument),*))
    };
}

pub fn make_requests_until_calm() {
    if world().mix.burst > 0 {
        tasks::spawn(up_to(5 * POLL_INTERVAL), || in_any_replica(enqueue_burst));
    }
    while !world().is_calm {
        in_any_replica(make_any_request);
        tasks::sleep(up_to(millis(500)));
    }
}

/// Work that a client leaves in the store before any replica has started.
pub fn leave_early_work(client: &Jobs) {
    if chance(0.2) {
        // It is stranded if the replicas declare `report` as recurring.
        let batch = [Enqueue::fresh("report")];
        ledger().note_enqueues_asked(&batch);
        call!(client.enqueue_all([batch[0].one_shot()]));
    }
    if world().mix.killers > 0 && chance(0.5) {
        // A suspect needs time to lose its leases, so this trigger runs at once.
        let (job, key) = (ON_DEMAND[0], KEYS[2]);
        call!(client.set_trigger(Trigger::new(job, key, any_schedule())));
        call!(client.run_trigger_now(job, key));
    }
}

fn in_any_replica(request: fn(&Replica)) {
    let Some(replica) = world().any_open_replica() else { return };
    replica.spawn(Duration::ZERO, move |replica| {
        trace!("r{} makes a request", replica.id);
        ledger().note_request_begun(replica.id);
        request(replica);
        ledger().note_request_ended(replica.id);
    });
}

fn make_any_request(replica: &Replica) {
    let jobs = &replica.jobs;
    if world().mix.has_groups() && chance(0.2) {
        return make_request_about_groups(replica);
    }
    match fastrand::u8(..42) {
        0..12 => enqueue_some(replica),
        12..17 => repair(jobs),
        17..24 => change_trigger(jobs),
        24..31 => control_job(jobs),
        31 | 32 if world().mix.removes_jobs => remove_and_add(replica),
        33..37 if world().mix.backfills => change_backfill(jobs),
        37 if world().mix.pauses_all => pause_all_for_a_while(jobs),
        38 => look_up_as_a_waiter_does(replica),
        _ => read(jobs),
    }
}

fn make_request_about_groups(replica: &Replica) {
    let (jobs, group) = (&replica.jobs, Group::any_of(pick(&ON_DEMAND)));
    let query = Query::job(group.job);
    match fastrand::u8(..12) {
        0..3 if world().mix.pauses_groups => pause_group_for_a_while(replica, group),
        0..5 => enqueue_with_waiter(replica, group),
        5..7 => debounce(replica, group.job),
        7 => _ = call!(jobs.cancel_all(&query.group(group.name()))),
        8 => _ = call!(jobs.retry(&query.group(group.name()))),
        9 => _ = call!(jobs.one_shots(&any_one_shots(group.job).group(group.name()))),
        10 => _ = call!(jobs.groups(&query)),
        _ => _ = call!(jobs.groups(&query.failed())),
    }
}

/// The pause often comes while a round is admitting the group's new members.
fn pause_group_for_a_while(replica: &Replica, group: Group) {
    let jobs = &replica.jobs;
    if chance(0.7) {
        enqueue_with_waiter(replica, group);
        let latency = world().mix.latency;
        tasks::sleep(up_to(5 * latency));
    }
    call!(jobs.pause_group(group.job, &group.name()));
    tasks::sleep(up_to(2 * LEASE));
    call!(jobs.resume_group(group.job, &group.name()));
}

fn enqueue_with_waiter(replica: &Replica, group: Group) {
    let mut batch = members(group, pick(&[1, 3, 6]));
    let role = Some(Role::Waiter(group));
    batch.push(Enqueue { role, ..Enqueue::random(pick(&ON_DEMAND)) });
    enqueue(replica, &batch);
}

fn members(group: Group, count: usize) -> Vec<Enqueue> {
    let member = |_| Enqueue { role: Some(Role::Member(group)), ..Enqueue::fresh(group.job) };
    (0..count).map(member).collect()
}

fn debounce(replica: &Replica, job: &'static str) {
    let (key, delay, max_wait) = (pick(&KEYS), up_to(LEASE / 2), up_to(LEASE / 2));
    for _ in 0..3 {
        let (key, max_wait) = (Some(key.into()), chance(0.8).then_some(max_wait));
        enqueue(replica, &[Enqueue { key, delay, max_wait, ..Enqueue::random(job) }]);
        tasks::sleep(up_to(millis(500)));
    }
}

/// The noisy group comes first in the batch, so only the turns keep the others from waiting for it.
pub fn start_contest(client: &Jobs) {
    let job = pick(&ON_DEMAND[..2]);
    let sizes = CONTESTANTS.into_iter().zip([60, 15, 15]);
    let batch =
        Vec::from_iter(sizes.flat_map(|(number, size)| members(Group { job, number }, size)));
    ledger().note_enqueues_asked(&batch);
    client.enqueue_all(batch.iter().map(Enqueue::one_shot)).expect("the link works");
}

fn enqueue_some(replica: &Replica) {
    // One-shots of `report` are left waiting when a deploy makes it recurring.
    let running = any_leased(WorkKind::OneShot);
    let running_job =
        ON_DEMAND.into_iter().find(|&job| running.as_ref().is_some_and(|it| *it.job == *job));
    let job = if chance(0.15) { "report" } else { running_job.unwrap_or_else(|| pick(&ON_DEMAND)) };
    let mut batch: Vec<_> = (0..pick(&[1, 1, 1, 3, 12])).map(|_| Enqueue::random(job)).collect();
    if let Some(running) = running
        && *running.job == *job
    {
        batch[0].key = Some(running.key);
    }
    // A key that came twice would hide whether the first one-shot was written.
    let mut keys = BTreeSet::new();
    batch.retain(|enqueue| enqueue.key.clone().is_none_or(|key| keys.insert(key)));
    enqueue(replica, &batch);
}

fn enqueue_burst(replica: &Replica) {
    let (jobs, size) = (&replica.jobs, world().mix.burst);
    // Under a rate limit even a small burst is a lasting backlog, beside which the trigger must run.
    let job = if size == LARGE_BURST && chance(0.8) { ON_DEMAND[0] } else { ON_DEMAND[2] };
    call!(jobs.set_trigger(Trigger::new(job, KEYS[0], any_schedule())));
    let mut batch = Vec::from_iter((0..size).map(|_| Enqueue::fresh(job)));
    let grouped = world().mix.grouped;
    if chance(grouped) {
        // A larger group would take too long in order.
        for (number, chunk) in (FIRST_OF_BURST..).zip(batch.chunks_mut(pick(&[1, 20]))) {
            chunk.iter_mut().for_each(|it| it.role = Some(Role::Member(Group { job, number })));
        }
    }
    enqueue(replica, &batch);
}

fn enqueue(replica: &Replica, batch: &[Enqueue]) {
    let jobs = &replica.jobs;
    ledger().note_enqueues_asked(batch);
    let is_acknowledged = if batch.len() == 1 && !replica.is_enqueueing.replace(true) {
        let key = call!(jobs.enqueue(batch[0].one_shot()));
        replica.is_enqueueing.set(false);
        key.is_some()
    } else {
        call!(jobs.enqueue_all(batch.iter().map(Enqueue::one_shot))).is_some()
    };
    if is_acknowledged {
        ledger().check_enqueues_written(batch);
    }
}

fn repair(jobs: &Jobs) {
    let job = pick(&ON_DEMAND);
    let one_shot = any_leased(WorkKind::OneShot)
        .unwrap_or_else(|| WorkId::new(WorkKind::OneShot, job, pick(&KEYS)));
    match fastrand::u8(..8) {
        0..3 => {
            call!(jobs.cancel(&one_shot.job, &one_shot.key));
            if chance(0.5) {
                enqueue_again(jobs, one_shot);
            }
        }
        3 => _ = call!(jobs.cancel_all(&any_one_shots(job))),
        4 | 5 => _ = call!(jobs.retry(&any_one_shots(job))),
        _ => {
            let work = ledger().any_leased().unwrap_or(one_shot);
            call!(jobs.abandon(&work.job, &work.key));
        }
    }
}

fn enqueue_again(jobs: &Jobs, work: WorkId) {
    let Some(job) = ON_DEMAND.into_iter().find(|&job| *job == *work.job) else { return };
    let grouped = world().mix.grouped;
    let role = chance(grouped).then(|| Role::random(job));
    let batch = [Enqueue { key: Some(work.key), role, ..Enqueue::fresh(job) }];
    ledger().note_enqueues_asked(&batch);
    if call!(jobs.enqueue_all([batch[0].one_shot()])).is_some() {
        ledger().check_enqueues_written(&batch);
    }
}

fn change_trigger(jobs: &Jobs) {
    let WorkId { job, key, .. } = any_leased(WorkKind::Trigger)
        .unwrap_or_else(|| WorkId::new(WorkKind::Trigger, pick(&ON_DEMAND), pick(&KEYS[..2])));
    let trigger = Trigger::new(&*job, &*key, any_schedule());
    match fastrand::u8(..9) {
        0..4 => _ = call!(jobs.set_trigger(trigger)),
        4 => _ = call!(jobs.remove_trigger(&job, &key)),
        5 => {
            call!(jobs.remove_trigger(&job, &key));
            call!(jobs.set_trigger(trigger));
            call!(jobs.run_trigger_now(&job, &key));
        }
        6 => _ = call!(jobs.pause_trigger(&job, &key)),
        7 => _ = call!(jobs.resume_trigger(&job, &key)),
        _ => _ = call!(jobs.run_trigger_now(&job, &key)),
    }
}

fn control_job(jobs: &Jobs) {
    let job = pick(&[RECURRING, ON_DEMAND].concat());
    let paused = ledger().any_paused();
    match (fastrand::u8(..7), paused) {
        (0, _) => _ = call!(jobs.pause(job)),
        (1..4, Some(work)) => resume(jobs, &work),
        (1, None) => _ = call!(jobs.resume(job)),
        (4, _) => _ = call!(jobs.reschedule("report", any_schedule())),
        _ => _ = call!(jobs.run_now(pick(&RECURRING))),
    }
}

fn change_backfill(jobs: &Jobs) {
    let WorkId { job, key, .. } = match ledger().any_series() {
        Some(work) if chance(0.7) => work,
        _ => WorkId::job(pick(&RECURRING)),
    };
    if chance(0.25) {
        call!(jobs.cancel_backfill(&job, &key));
    }
    if chance(0.8) {
        let end = system_time_of(store_now()) - up_to(LEASE);
        call!(jobs.backfill(&job, &key, end - up_to(Duration::from_secs(25))..end));
    }
}

fn pause_all_for_a_while(jobs: &Jobs) {
    call!(jobs.pause_all());
    tasks::sleep(up_to(2 * LEASE));
    call!(jobs.all_paused_since());
    call!(jobs.resume_all());
}

/// `wait` itself would need a real thread.
fn look_up_as_a_waiter_does(replica: &Replica) {
    let (store, job) = (&replica.runner.client.store, pick(&ON_DEMAND));
    call!(store.one_shot_states(&KEYS.map(|key| WorkId::new(WorkKind::OneShot, job, key))));
}

pub fn resume(jobs: &Jobs, work: &WorkId) {
    match work.kind {
        WorkKind::Trigger => _ = call!(jobs.resume_trigger(&work.job, &work.key)),
        _ => _ = call!(jobs.resume(&work.job)),
    }
}

fn remove_and_add(replica: &Replica) {
    let (jobs, job) = (&replica.jobs, pick(&[RECURRING, ON_DEMAND].concat()));
    if !replica.jobs_in_flux.borrow_mut().insert(job) {
        return;
    }
    trace!("r{} removes {job}", replica.id);
    while jobs.remove(job).is_err_and(|error| error.kind() == ErrorKind::Store) {
        tasks::sleep(up_to(POLL_INTERVAL));
    }
    tasks::sleep(up_to(POLL_INTERVAL));
    replica.add(job);
}

/// The store changes under these calls, so their answers are compared only at the end of a seed.
fn read(jobs: &Jobs) {
    let job = pick(&ON_DEMAND);
    let query = if chance(0.5) { Query::all() } else { Query::job(job) };
    match fastrand::u8(..12) {
        0 => _ = call!(jobs.health()),
        1 => _ = call!(jobs.statuses()),
        2 => _ = call!(jobs.running()),
        3 => _ = call!(jobs.instances()),
        4 => _ = call!(jobs.history(&query.limit(5))),
        5 => _ = call!(jobs.history(&query.key(pick(&KEYS)))),
        6 => _ = call!(jobs.triggers(&query)),
        7 => _ = call!(jobs.failed(job, 5)),
        8 => _ = call!(jobs.count_one_shots(&any_one_shots(job), 100)),
        9 => _ = call!(jobs.history_start(job)),
        10 => _ = call!(jobs.snapshot(&any_one_shots(job))),
        _ => _ = call!(jobs.one_shots(&any_one_shots(job))),
    }
}

fn any_one_shots(job: &str) -> Query {
    let query = Query::job(job);
    match fastrand::u8(..4) {
        0 => query,
        1 => query.key_prefix(pick(&KEYS)),
        _ => query.state(pick(&STATES)),
    }
}

/// Requests are aimed at work in progress whenever there is some, since that is where they can race.
fn any_leased(kind: WorkKind) -> Option<WorkId> {
    ledger().any_leased().filter(|work| work.kind == kind)
}

fn accept<T>(method: &str, result: Result<T, Error>) -> Option<T> {
    match result {
        Ok(answer) => {
            trace!("{method} succeeds");
            Some(answer)
        }
        Err(error) => {
            trace!("{method} fails: {error}");
            // A job may not have been added yet, and `report` may or may not recur.
            let kinds = [ErrorKind::Store, ErrorKind::UnknownJob, ErrorKind::InvalidInput];
            assert!(kinds.contains(&error.kind()), "{method} failed: {error}");
            None
        }
    }
}
