//! The runner's calls on a database.

use std::sync::Arc;
use std::time::Duration;

use super::database::Database;
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::checkpoint::Checkpoint;
use crate::jobs::model::claim::{Claim, ClaimId, Completion};
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Token, WorkId};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{
    CallNumber, ClaimedOneShots, Grant, HeldLease, LeaseLocation, LeaseTerms, OverdueLeases, Peek,
    Peeked, Queue, ReadyRecurrence, SaveBatch, Saved, Wanted, Writer, Written,
};
use crate::jobs::store::subscription::{Notice, OnNotice, Subscription};

impl<D: Database> Queue for SqlStore<D> {
    fn peek(&self, peek: &Peek, holder: &Arc<str>, lease: Duration) -> Result<Peeked, Error> {
        self.look_ahead(peek, holder, lease)
    }

    fn claim_one_shots(
        &self,
        wanted: &[&Wanted],
        most_bytes: usize,
        terms: &LeaseTerms,
        grant: Option<&Grant>,
    ) -> Result<ClaimedOneShots, Error> {
        self.lease_one_shots(wanted, most_bytes, terms, grant)
    }

    fn overdue_leases(
        &self,
        jobs: &[Arc<str>],
        instance: Token,
        lease: Duration,
    ) -> Result<OverdueLeases, Error> {
        self.find_overdue_leases(jobs, instance, lease)
    }

    fn renew_leases(&self, held: &[HeldLease], lease: Duration) -> Result<Vec<bool>, Error> {
        self.extend_leases(held, lease)
    }

    fn finish_leases(
        &self,
        writer: &Writer<'_>,
        completions: &[&Completion],
    ) -> Result<Vec<Written>, Error> {
        self.end_leases(writer, completions)
    }

    fn locate_leases(
        &self,
        purpose: Purpose,
        leases: &[(&WorkId, Token)],
    ) -> Result<(Now, Vec<Option<LeaseLocation>>), Error> {
        self.locate(purpose, leases)
    }

    fn receipts(&self, instance: Token, first_call: CallNumber) -> Result<Vec<ClaimId>, Error> {
        self.read_receipts(instance, first_call)
    }

    fn write_checkpoints(&self, checkpoints: &[&Checkpoint]) -> Result<Vec<bool>, Error> {
        self.write_states(checkpoints)
    }

    fn read_checkpoints(&self, claims: &[&Claim]) -> Result<Vec<Option<Arc<[u8]>>>, Error> {
        self.read_states(claims)
    }

    fn ready_triggers(
        &self,
        wanted: &Wanted,
        most_bytes: usize,
    ) -> Result<(Now, Vec<ReadyRecurrence>), Error> {
        self.load_ready_triggers(wanted, most_bytes)
    }

    fn load(
        &self,
        purpose: Purpose,
        ids: &[WorkId],
    ) -> Result<(Now, Vec<Option<Recurrence>>), Error> {
        self.load_recurrences(purpose, ids)
    }

    fn save(&self, writer: &Writer<'_>, batch: &SaveBatch<'_>) -> Result<Saved, Error> {
        self.save_recurrences(writer, batch)
    }

    fn announce(&self, notice: Notice) {
        self.database.announce(notice);
    }

    fn subscribe(&self, on_notice: OnNotice) -> Subscription {
        self.database.subscribe(on_notice)
    }
}
