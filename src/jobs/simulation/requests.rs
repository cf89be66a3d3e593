//! What the application asks for. Each request makes the calls that `Jobs` makes for it.

use std::sync::Arc;

use super::workload::{self, ON_DEMAND, RECURRING, any_key, any_schedule, chance, pick};
use crate::error::Error;
use crate::jobs::model::history::Record;
use crate::jobs::model::query::Filter;
use crate::jobs::model::time::{Now, ReadyAt, between};
use crate::jobs::model::verdict::Started;
use crate::jobs::model::work::{Fenced, WorkId, WorkKind};
use crate::jobs::runner::core::event::{Change, WorkSelection};
use crate::jobs::store::admin::{Enqueued, OnLock};
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::Save;

/// The most one-shots that a request enqueues. Each needs a serial.
pub const LARGEST_BURST: u64 = 12;

/// A job, and what the caller's runner is told of it.
pub type News = (Arc<str>, Vec<Change>);

/// `serial` is the request's own. `leased` is some work that has a lease.
pub fn make_any(client: &StoreClient, serial: u64, leased: Option<WorkId>) -> Result<News, Error> {
    let job = pick(&ON_DEMAND);
    let trigger = WorkId::new(WorkKind::Trigger, job, pick(&["a", "b"]));
    let recurring = WorkId::job(pick(&RECURRING));
    let is_one_shot = |work: &WorkId| work.kind == WorkKind::OneShot;
    let one_shot = (leased.clone().filter(|work| is_one_shot(work) && chance(0.5)))
        .unwrap_or_else(|| WorkId::new(WorkKind::OneShot, job, any_key()));
    let controlled =
        [&WorkId::job(job), &recurring, &recurring, &trigger][fastrand::usize(..4)].clone();
    match fastrand::u8(..24) {
        0..10 => enqueue(client, job, serial),
        10 => cancel(client, one_shot),
        11 => {
            client.store.retry_one_shots(
                job,
                &[any_key().to_owned()],
                &Default::default(),
                serial as i64,
            )?;
            Ok((job.into(), vec![Change::Unknown]))
        }
        12 | 13 => abandon(client, leased.unwrap_or(recurring)),
        14 | 15 => {
            let schedule = any_schedule();
            change(client, &trigger, true, |save, now| {
                if save.recurrence.readable_schedule() != Some(&schedule) {
                    save.recurrence.edit(&schedule, now);
                }
            })
        }
        16 => {
            client.store.delete_triggers(job, &[trigger.key.to_string()])?;
            Ok((job.into(), vec![outdated(&trigger)]))
        }
        17 => change(client, &controlled, false, |save, _| save.recurrence.paused = true),
        18..21 => resume(client, &controlled),
        21 | 22 => change(client, &controlled, false, |save, now| {
            if save.recurrence.schedule.is_some() {
                save.recurrence.request_run(now);
            }
        }),
        _ => {
            let schedule = any_schedule();
            change(client, &WorkId::job("report"), false, |save, now| {
                if save.recurrence.schedule.is_some() {
                    save.recurrence.reschedule(&schedule, now).unwrap();
                }
            })
        }
    }
}

pub fn resume(client: &StoreClient, work: &WorkId) -> Result<News, Error> {
    change(client, work, false, |save, now| {
        let gap = save.recurrence.resume(now);
        let record = |due_at| Record::skipped(work, due_at, now.wall, &client.instance_name);
        save.records.extend(gap.map(record));
    })
}

fn enqueue(client: &StoreClient, job: &str, serial: u64) -> Result<News, Error> {
    let serials = (0..pick(&[1, 1, 1, 3, LARGEST_BURST])).map(|it| (serial << 32) + it);
    let batch: Vec<_> = serials.map(|serial| workload::one_shot(job, serial)).collect();
    let mut changes = Vec::new();
    if let Enqueued::At(now, _) = client.store.enqueue(&batch, OnLock::GiveUp)? {
        let replaced = batch.iter().filter(|new| !new.if_absent).map(|new| Arc::clone(&new.key));
        changes.push(Change::Outdated(WorkSelection::keys(WorkKind::OneShot, replaced.collect())));
        let first = batch.iter().map(|new| new.due.resolve(now).1).min();
        changes.push(Change::Ready(WorkKind::OneShot, ReadyAt::monotonic(first), now));
    }
    Ok((job.into(), changes))
}

fn cancel(client: &StoreClient, WorkId { job, key, kind }: WorkId) -> Result<News, Error> {
    let deleted = client.store.delete_one_shots(&job, &[key.to_string()], &Filter::default())?;
    Ok((job, vec![Change::Cancelled(WorkSelection::keys(kind, deleted))]))
}

fn abandon(client: &StoreClient, work: WorkId) -> Result<News, Error> {
    let Some((claim, lease, now)) = client.valid_claim(&work)? else {
        return Ok((work.job, Vec::new()));
    };
    let at = lease.claimed_at.unwrap_or(now.wall);
    let started =
        Started { claim: &claim, at, duration: between(at, now.wall), instance: &lease.holder() };
    let mut completion = [started.abandoned(&workload::spec(&work.job, 0).retry)];
    let is_done = client.finish(Purpose::Request, &mut completion)?[0].result == Fenced::Applied;
    Ok((work.job, Vec::from_iter(is_done.then_some(Change::Abandoned(claim.work, claim.token)))))
}

fn change(
    client: &StoreClient,
    work: &WorkId,
    may_create: bool,
    edit: impl Fn(&mut Save, Now),
) -> Result<News, Error> {
    let mut edited_at = None;
    let saved = client.update_one(work, |stored, now| {
        edited_at = Some(now);
        Ok(stored.or_else(|| may_create.then(Default::default)).map(|recurrence| {
            let mut save = Save::new(work.clone(), recurrence);
            edit(&mut save, now);
            save
        }))
    })?;
    let changes = saved.zip(edited_at).map(|(Save { recurrence, .. }, now)| match work.kind {
        WorkKind::Trigger => {
            vec![outdated(work), Change::Ready(work.kind, recurrence.ready_at(), now)]
        }
        _ if recurrence.paused => vec![Change::Outdated(WorkSelection::All), Change::Unknown],
        _ => vec![Change::Unknown],
    });
    Ok((Arc::clone(&work.job), changes.unwrap_or_default()))
}

fn outdated(work: &WorkId) -> Change {
    Change::Outdated(WorkSelection::keys(work.kind, vec![Arc::clone(&work.key)]))
}
