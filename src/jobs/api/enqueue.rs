//! Enqueueing and cancelling one-shots.

use super::jobs::Jobs;
use super::route::Route;
use crate::error::Error;
use crate::jobs::model::limits::{awaits_other_store, check_key, invalid, job_recurs, unknown_job};
use crate::jobs::model::one_shot::{NewOneShot, OneShot};
use crate::jobs::model::query::Filter;
use crate::jobs::reply::PendingReply;
use crate::jobs::store::admin::{Enqueued, OnLock};
use crate::jobs::store::purpose::Purpose;

const MOST_IN_A_BATCH: usize = 100_000;
const MOST_BATCH_BYTES: usize = 64 << 20;
/// A batch beyond either of these may take longer than an ordinary call.
const SMALL_BATCH: usize = 1000;
const SMALL_BATCH_BYTES: usize = 1 << 20;

/// One-shots that have passed the checks which need no call to a database.
#[derive(Default)]
pub(super) struct Batch {
    pub keys: Vec<String>,
    pub in_database: Vec<NewOneShot>,
    /// The index of each of those among all.
    database_indexes: Vec<usize>,
    pub in_memory: Vec<NewOneShot>,
    bytes: usize,
}

impl Jobs {
    /// Adds or replaces a one-shot, and returns its key once the store has committed. Calls that
    /// are made at the same time share a commit.
    ///
    /// # Errors
    ///
    /// `InvalidInput` for a payload or headers past their limits, a recurring job, or both a group and
    /// `after_group`. `UnknownJob` from the memory store alone: with a database, another process may
    /// have the job.
    pub fn enqueue(&self, one_shot: OneShot) -> Result<String, Error> {
        let (route, new) = self.accept(one_shot)?;
        match &self.0.database {
            Some((_, batcher)) if !route.is_memory() => batcher.enqueue(new),
            _ => enqueue_in_memory(route, new),
        }
    }

    /// [`enqueue`](Self::enqueue) without blocking, for any runtime. The call goes ahead even if
    /// the future is dropped, and calls that are not awaited in turn may commit in any order.
    ///
    /// # Errors
    ///
    /// Those of `enqueue`.
    pub fn enqueue_async(
        &self,
        one_shot: OneShot,
    ) -> impl Future<Output = Result<String, Error>> + Send + 'static + use<> {
        match (self.accept(one_shot), &self.0.database) {
            (Ok((route, new)), Some((_, batcher))) if !route.is_memory() => {
                batcher.enqueue_async(new, self.hold())
            }
            (accepted, _) => {
                PendingReply::ready(accepted.and_then(|(route, new)| enqueue_in_memory(route, new)))
            }
        }
    }

    /// Enqueues all of them or none, with the result of enqueueing them in order. Returns their keys.
    ///
    /// ```
    /// use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor};
    /// use std::time::Duration;
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(1)?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.add(Job::on_demand("remind", |_| Ok(())))?;
    /// let reminder = |user| OneShot::new("remind").key(format!("user-{user}"));
    /// jobs.enqueue_all((0..500).map(|user| reminder(user).after(Duration::from_secs(60))))?;
    /// assert_eq!(jobs.status("remind")?.waiting, 500);
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`enqueue`](Self::enqueue), with the index of the first one-shot that is refused.
    /// `InvalidInput` past 100,000 one-shots or 64 MiB of payloads and headers.
    pub fn enqueue_all(
        &self,
        one_shots: impl IntoIterator<Item = OneShot>,
    ) -> Result<Vec<String>, Error> {
        let Batch { keys, in_database, database_indexes, in_memory, bytes } =
            self.accept_all(one_shots)?;
        // The memory store comes last, since it has nothing left to refuse.
        for route in self.routes() {
            let batch = if route.is_memory() { &in_memory } else { &in_database };
            let is_small = batch.len() <= SMALL_BATCH && bytes <= SMALL_BATCH_BYTES;
            let purpose = if is_small { Purpose::Request } else { Purpose::Bulk };
            enqueue_now(route, batch, purpose)?.map_err(|(index, error)| {
                if route.is_memory() { error } else { at_index(database_indexes[index], &error) }
            })?;
        }
        Ok(keys)
    }

    /// Deletes a one-shot, and asks it to stop if it is running. False if no such one-shot is
    /// waiting, running, failed or kept.
    ///
    /// A run in another process hears as soon as that process would hear of an enqueue. Until its
    /// body ends it shows in [`running`](Self::running), and the same key does not run again. It is
    /// then recorded as [`Cancelled`](crate::Outcome::Cancelled).
    ///
    /// # Errors
    ///
    /// `UnknownJob` from the memory store alone.
    pub fn cancel(&self, job: &str, key: &str) -> Result<bool, Error> {
        let route = self.route_to_change(job)?;
        check_key(key)?;
        check_known(route, job)?;
        Ok(cancel_keys(route, job, &[key.to_owned()], &Filter::default())? > 0)
    }

    /// [`cancel`](Self::cancel) without blocking, as [`enqueue_async`](Self::enqueue_async) is.
    ///
    /// # Errors
    ///
    /// Those of `cancel`.
    pub fn cancel_async(
        &self,
        job: &str,
        key: &str,
    ) -> impl Future<Output = Result<bool, Error>> + Send + 'static + use<> {
        match self.route(job) {
            Ok(route) if !route.is_memory() => {
                let (route, job, keys) = (route.clone(), job.to_owned(), [key.to_owned()]);
                self.0.blocking_pool.call(self.hold(), move || {
                    check_key(&keys[0])?;
                    Ok(cancel_keys(&route, &job, &keys, &Filter::default())? > 0)
                })
            }
            _ => PendingReply::ready(self.cancel(job, key)),
        }
    }

    pub(super) fn accept_all(
        &self,
        one_shots: impl IntoIterator<Item = OneShot>,
    ) -> Result<Batch, Error> {
        let mut batch = Batch::default();
        for (index, one_shot) in one_shots.into_iter().enumerate() {
            let (route, new) = self.accept(one_shot).map_err(|error| at_index(index, &error))?;
            batch.bytes += new.payload.len() + new.extras.size();
            if index == MOST_IN_A_BATCH || batch.bytes > MOST_BATCH_BYTES {
                let limit = "a batch holds at most 100,000 one-shots and 64 MiB of payloads and headers; split it";
                return Err(at_index(index, &invalid(limit)));
            }
            batch.keys.push(new.key.to_string());
            if route.is_memory() {
                batch.in_memory.push(new);
            } else {
                batch.in_database.push(new);
                batch.database_indexes.push(index);
            }
        }
        Ok(batch)
    }

    /// Makes the checks that need no call to a database.
    fn accept(&self, one_shot: OneShot) -> Result<(&Route, NewOneShot), Error> {
        let new = self.0.enqueue_hooks.prepare(one_shot)?;
        let route = self.route_to_change(&new.job)?;
        check_on_demand(route, &new.job)?;
        if let Some(awaited) = new.awaited_group()
            && self.route(&awaited.job)?.is_memory() != route.is_memory()
        {
            return Err(awaits_other_store(&new.job, &awaited.job));
        }
        Ok((route, new))
    }
}

/// No other process can have a job of the memory store.
pub(super) fn check_known(route: &Route, job: &str) -> Result<(), Error> {
    if route.is_memory() && route.spec(job).is_none() { Err(unknown_job(job)) } else { Ok(()) }
}

/// As far as this process knows.
pub(super) fn check_on_demand(route: &Route, job: &str) -> Result<(), Error> {
    match route.spec(job) {
        Some(spec) if spec.recurs() => Err(job_recurs(job)),
        Some(_) => Ok(()),
        None => check_known(route, job),
    }
}

/// Gives how many there were.
pub(super) fn cancel_keys(
    route: &Route,
    job: &str,
    keys: &[String],
    filter: &Filter,
) -> Result<u64, Error> {
    let deleted = route.store().delete_one_shots(job, keys, filter)?;
    if deleted.count > 0 {
        route.note_deleted(job, deleted.detached);
        route.note_ended(job);
    }
    Ok(deleted.count)
}

fn enqueue_in_memory(route: &Route, new: NewOneShot) -> Result<String, Error> {
    enqueue_now(route, std::slice::from_ref(&new), Purpose::Request)?
        .map_err(|(_, error)| error)?;
    Ok(new.key.to_string())
}

/// The inner error is a refusal, with the index of the first one-shot that caused it.
fn enqueue_now(
    route: &Route,
    batch: &[NewOneShot],
    purpose: Purpose,
) -> Result<Result<(), (usize, Error)>, Error> {
    if batch.is_empty() {
        return Ok(Ok(()));
    }
    Ok(match route.store().enqueue(batch, OnLock::Wait(purpose))? {
        Enqueued::Written(written) => {
            route.note_enqueued(batch, &written);
            Ok(())
        }
        Enqueued::Refused(job, error) => {
            Err((batch.iter().position(|new| new.job == job).unwrap_or(0), error))
        }
        Enqueued::Locked => unreachable!("a call that waits for a lock ends in an error"),
    })
}

fn at_index(index: usize, error: &Error) -> Error {
    Error::new(error.kind(), format!("the one-shot at index {index} of the batch: {error}"))
}
