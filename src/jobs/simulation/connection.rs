//! A replica's connection to the store. Each call may be slow, or fail before or after it commits.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::checks::commit::{Commit, ReplicaId};
use crate::error::{Error, ErrorKind};
use crate::jobs::model::claim::Completion;
use crate::jobs::model::cursor::Position;
use crate::jobs::model::history::{Instance, Record, Retention};
use crate::jobs::model::one_shot::{NewOneShot, OneShotStatus};
use crate::jobs::model::query::{Filter, KeyRange};
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::status::{Backlog, JobSummary};
use crate::jobs::model::time::Now;
use crate::jobs::model::trigger::TriggerStatus;
use crate::jobs::model::work::{Fenced, Token, WorkId};
use crate::jobs::store::admin::{Admin, Enqueued, Listed, OnLock, Scan};
use crate::jobs::store::fleet::{Declaration, Fleet, Peers, Registration};
use crate::jobs::store::memory::store::MemoryStore;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{
    ClaimedOneShots, Grant, HeldLease, LeaseTerms, LeasedOneShot, Queue, Readiness,
    ReadyRecurrence, SaveBatch, Saved, WantedOneShots,
};

/// The simulation, as a connection sees it.
pub trait Network: Send + Sync {
    /// Decides what becomes of a call. The rest of the world may go on before it returns.
    fn carry(&self, from: ReplicaId, may_be_locked: bool) -> Delivery;
    fn committed(&self, by: ReplicaId, commit: Commit<'_>);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Answered,
    RequestLost,
    ReplyLost,
    /// Another transaction has its rows.
    Locked,
}

pub struct FaultyLink {
    pub replica: ReplicaId,
    pub store: Arc<MemoryStore>,
    pub network: Weak<dyn Network>,
}

impl FaultyLink {
    /// `if_locked` is the reply of a call that does not wait for locks.
    fn call<T>(
        &self,
        if_locked: Option<T>,
        make: impl FnOnce(&MemoryStore, &dyn Fn(Commit<'_>)) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let network = self.network.upgrade().expect("only the simulation makes calls");
        let make = || make(&self.store, &|commit| network.committed(self.replica, commit));
        let failure = || Error::new(ErrorKind::Store, "the connection failed");
        match network.carry(self.replica, if_locked.is_some()) {
            Delivery::Answered => make(),
            Delivery::RequestLost => Err(failure()),
            Delivery::ReplyLost => make().and_then(|_| Err(failure())),
            Delivery::Locked => if_locked.ok_or_else(failure),
        }
    }
}

/// Calls that the checks need not hear of.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $reply:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$reply, Error> {
            self.call(None, |store, _| store.$name($($argument),*))
        }
    )*};
}

impl Queue for FaultyLink {
    forward! {
        fn peek(jobs: &[Arc<str>], due_within: Option<Duration>) -> (Now, Vec<Readiness>);
        fn ready_triggers(job: &Arc<str>, most: usize, bytes: usize) -> (Now, Vec<ReadyRecurrence>);
        fn load(purpose: Purpose, ids: &[WorkId]) -> (Now, Vec<Option<Recurrence>>);
    }

    fn claim_one_shots(
        &self,
        wanted: &[WantedOneShots],
        terms: &LeaseTerms,
        grant: Option<&Grant>,
    ) -> Result<ClaimedOneShots, Error> {
        let claims = vec![Vec::new(); wanted.len()];
        self.call(
            Some(ClaimedOneShots { now: None, claims, limited_until: None }),
            |store, tell| {
                let claimed = store.claim_one_shots(wanted, terms, grant)?;
                claimed.claims.iter().flatten().for_each(|(claim, _)| tell(Commit::Claimed(claim)));
                Ok(claimed)
            },
        )
    }

    fn seize_expired(
        &self,
        job: &Arc<str>,
        token: Token,
    ) -> Result<(Now, Vec<LeasedOneShot>), Error> {
        self.call(None, |store, tell| {
            let (now, seized) = store.seize_expired(job, token)?;
            seized.iter().for_each(|leased| tell(Commit::Seized(&leased.claim)));
            Ok((now, seized))
        })
    }

    fn renew_one_shots(&self, held: &[HeldLease], lease: Duration) -> Result<Vec<Fenced>, Error> {
        self.call(Some(vec![Fenced::Locked; held.len()]), |store, tell| {
            let results = store.renew_one_shots(held, lease)?;
            applied(held, &results).for_each(|held| tell(Commit::Renewed(held)));
            Ok(results)
        })
    }

    fn finish_one_shots(
        &self,
        purpose: Purpose,
        completions: &[&Completion],
        keeps_history: bool,
    ) -> Result<Vec<Fenced>, Error> {
        self.call(locked(purpose, completions.len()), |store, tell| {
            let results = store.finish_one_shots(purpose, completions, keeps_history)?;
            applied(completions, &results).for_each(|it| tell(Commit::Finished(purpose, it)));
            Ok(results)
        })
    }

    fn save(&self, purpose: Purpose, batch: &SaveBatch<'_>) -> Result<Saved, Error> {
        let if_locked = locked(purpose, batch.saves.len())
            .map(|results| Saved { results, limited_until: None });
        self.call(if_locked, |store, tell| {
            let saved = store.save(purpose, batch)?;
            applied(batch.saves, &saved.results).for_each(|it| tell(Commit::Saved(purpose, it)));
            Ok(saved)
        })
    }
}

impl Admin for FaultyLink {
    forward! {
        fn delete_history(job: &str, retention: Option<Retention>, most: usize) -> u64;
        fn delete_job(job: &str) -> bool;
        fn scan(scans: &[Scan<'_>]) -> Vec<Vec<Listed>>;
        fn one_shots(ids: &[WorkId]) -> Vec<OneShotStatus>;
        fn leased_one_shot(id: &WorkId) -> Option<LeasedOneShot>;
        fn triggers(ids: &[WorkId]) -> Vec<TriggerStatus>;
        fn history(job: Option<&str>, filter: &Filter, before: Option<&Position>, limit: usize)
            -> Vec<(Record, i64)>;
        fn jobs(names: &KeyRange, limit: usize) -> (Now, Vec<JobSummary>);
        fn jobs_with_work() -> Vec<String>;
        fn backlogs(jobs: &[String], most: u64) -> Vec<(Backlog, usize)>;
    }

    fn enqueue(&self, one_shots: &[NewOneShot], on_lock: OnLock) -> Result<Enqueued, Error> {
        self.call(None, |store, tell| {
            let enqueued = store.enqueue(one_shots, on_lock)?;
            if let Enqueued::At(..) = enqueued {
                one_shots.iter().for_each(|new| tell(Commit::Enqueued(new)));
            }
            Ok(enqueued)
        })
    }

    fn delete_one_shots(
        &self,
        job: &str,
        keys: &[String],
        filter: &Filter,
    ) -> Result<Vec<Arc<str>>, Error> {
        self.call(None, |store, tell| {
            keys.iter().for_each(|key| tell(Commit::Cancelled(job, key)));
            store.delete_one_shots(job, keys, filter)
        })
    }

    fn retry_one_shots(
        &self,
        job: &str,
        keys: &[String],
        filter: &Filter,
        action: i64,
    ) -> Result<u64, Error> {
        self.call(None, |store, tell| {
            keys.iter().for_each(|key| tell(Commit::Retried(job, key)));
            store.retry_one_shots(job, keys, filter, action)
        })
    }

    fn delete_triggers(&self, job: &str, keys: &[String]) -> Result<u64, Error> {
        self.call(None, |store, tell| {
            keys.iter().for_each(|key| tell(Commit::TriggerRemoved(job, key)));
            store.delete_triggers(job, keys)
        })
    }
}

impl Fleet for FaultyLink {
    forward! {
        fn register(purpose: Purpose, registration: &Registration<'_>) -> Peers;
        fn unregister(instance: Token, job: &str) -> ();
        fn leave(instance: Token) -> ();
        fn forget_departed() -> bool;
        fn declarations(job: &str) -> (Now, Vec<Declaration>);
        fn instances() -> Vec<(Token, Instance)>;
    }
}

/// The application's writes wait for a lock.
fn locked(purpose: Purpose, rows: usize) -> Option<Vec<Fenced>> {
    (purpose != Purpose::Request).then(|| vec![Fenced::Locked; rows])
}

fn applied<'a, T>(rows: &'a [T], results: &'a [Fenced]) -> impl Iterator<Item = &'a T> {
    rows.iter().zip(results).filter(|it| *it.1 == Fenced::Applied).map(|it| it.0)
}
