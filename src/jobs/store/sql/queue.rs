//! The runner's calls on a database.

use std::sync::Arc;
use std::time::Duration;

use super::database::Database;
use super::rows::Row;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::claim::Completion;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::jobs::model::work::{Fenced, Token, WorkId};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{
    ClaimedOneShots, Grant, HeldLease, LeaseTerms, LeasedOneShot, Queue, Readiness,
    ReadyRecurrence, SaveBatch, Saved, WantedOneShots,
};
use crate::jobs::store::subscription::{OnNotice, Subscription};

const PEEK_JOBS: &str = include_str!("statements/peek_jobs.sql");
const PEEK_DUE_JOBS: &str = include_str!("statements/peek_due_jobs.sql");

impl<D: Database> Queue for SqlStore<D> {
    fn peek(
        &self,
        jobs: &[Arc<str>],
        due_within: Option<Duration>,
    ) -> Result<(Now, Vec<Readiness>), Error> {
        let named = Statement::new(PEEK_JOBS).input(Input::of(jobs).column("job", Arc::clone));
        let due = due_within.map(|within| Statement::new(PEEK_DUE_JOBS).bind("within", within));
        let answer = self.database.run(Purpose::Poll, [named].into_iter().chain(due).collect())?;
        let of_named = |row: Row<'_>| {
            let unless_paused =
                |name| ReadyAt::monotonic(row.time(name).filter(|_| !row.flag("paused")));
            Readiness {
                job: Arc::clone(&jobs[row.index()]),
                occurrence: ReadyAt::monotonic(row.time("occurrence_at")),
                one_shots: unless_paused("one_shot_at").or(unless_paused("lease_ends_at")),
                triggers: unless_paused("trigger_at"),
                has_expired: unless_paused("lease_ends_at").has_come(answer.now),
            }
        };
        let of_due = |row: Row<'_>| Readiness {
            job: row.text("name").unwrap_or_default(),
            occurrence: ReadyAt::monotonic(row.time("claim_at")),
            ..Readiness::default()
        };
        let due = answer.results.get(1).into_iter().flat_map(|rows| rows.iter()).map(of_due);
        Ok((answer.now, answer.results[0].iter().map(of_named).chain(due).collect()))
    }

    fn claim_one_shots(
        &self,
        wanted: &[WantedOneShots],
        terms: &LeaseTerms,
        grant: Option<&Grant>,
    ) -> Result<ClaimedOneShots, Error> {
        let nothing = || ClaimedOneShots {
            now: None,
            claims: vec![Vec::new(); wanted.len()],
            limited_until: None,
        };
        Ok(self.lease_one_shots(wanted, terms, grant)?.unwrap_or_else(nothing))
    }

    fn seize_expired(
        &self,
        job: &Arc<str>,
        token: Token,
    ) -> Result<(Now, Vec<LeasedOneShot>), Error> {
        self.seize(job, token)
    }

    fn renew_one_shots(&self, held: &[HeldLease], lease: Duration) -> Result<Vec<Fenced>, Error> {
        self.extend_leases(held, lease)
    }

    fn finish_one_shots(
        &self,
        purpose: Purpose,
        completions: &[&Completion],
        keeps_history: bool,
    ) -> Result<Vec<Fenced>, Error> {
        self.end_leases(purpose, completions, keeps_history)
    }

    fn ready_triggers(
        &self,
        job: &Arc<str>,
        most: usize,
        most_bytes: usize,
    ) -> Result<(Now, Vec<ReadyRecurrence>), Error> {
        self.load_ready_triggers(job, most, most_bytes)
    }

    fn load(
        &self,
        purpose: Purpose,
        ids: &[WorkId],
    ) -> Result<(Now, Vec<Option<Recurrence>>), Error> {
        self.load_recurrences(purpose, ids)
    }

    fn save(&self, purpose: Purpose, batch: &SaveBatch<'_>) -> Result<Saved, Error> {
        self.save_recurrences(purpose, batch)
    }

    fn announce(&self, job: &str) {
        self.database.announce(job);
    }

    fn subscribe(&self, on_notice: OnNotice) -> Subscription {
        self.database.subscribe(on_notice)
    }
}
