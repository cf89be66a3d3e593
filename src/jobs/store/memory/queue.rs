//! The runner's calls on the memory store.

use std::sync::Arc;
use std::time::Duration;

use super::checkpoints::States;
use super::contents::{Contents, JobEntry};
use super::store::MemoryStore;
use crate::error::Error;
use crate::jobs::model::checkpoint::Checkpoint;
use crate::jobs::model::claim::{Claim, Completion, Verdict};
use crate::jobs::model::group::Grouping;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::jobs::model::work::{Fenced, LeasePhase, Token, WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{
    ClaimedOneShots, Found, Grant, HeldLease, LeaseLocation, LeaseTerms, OverdueLeases, Peek,
    Peeked, Queue, Readiness, ReadyRecurrence, Save, SaveBatch, Saved, Wanted, Writer, Written,
};
use crate::time::Moment;

impl Queue for MemoryStore {
    fn fresh_token(&self) -> Token {
        self.next_token()
    }

    /// Every change comes through this process, so there are no other jobs or leases to find.
    fn peek(&self, peek: &Peek, _: &Arc<str>, _: Duration) -> Result<Peeked, Error> {
        let (contents, now) = self.lock();
        let jobs = peek.jobs.iter().filter_map(|job| contents.readiness(&job.name)).collect();
        Ok(Peeked { now, jobs, detached: Vec::new(), admissions: Vec::new(), took: Duration::ZERO })
    }

    fn claim_one_shots(
        &self,
        wanted: &[&Wanted],
        _: usize,
        terms: &LeaseTerms,
        grant: Option<&Grant>,
    ) -> Result<ClaimedOneShots, Error> {
        let (mut contents, now) = self.lock_again();
        let room = contents.room(grant, now);
        let claim = |it: &&Wanted| contents.claim(&it.spec.name, it.most.min(room), terms, now);
        let mut found: Vec<_> = wanted.iter().map(claim).collect();
        found[0].limited_until = contents.count_claims(grant, found[0].claims.len(), now);
        self.admit_changes(&mut contents, now);
        Ok(ClaimedOneShots { now: Some(now), found })
    }

    fn overdue_leases(
        &self,
        _: &[Arc<str>],
        _: Token,
        _: Duration,
    ) -> Result<OverdueLeases, Error> {
        Ok(OverdueLeases { now: self.lock().1, may_end_until: None, leases: Vec::new() })
    }

    fn renew_leases(&self, _: &[HeldLease], _: Duration) -> Result<Vec<bool>, Error> {
        unreachable!("a lease that never ends is never renewed")
    }

    fn finish_leases(
        &self,
        writer: &Writer<'_>,
        completions: &[&Completion],
    ) -> Result<Vec<Written>, Error> {
        let (mut contents, now) = self.lock_for(writer.purpose);
        let finish = |completion: &&Completion| match contents.finish(completion, writer, now) {
            Some(ready_at) => Written::applied(now, ready_at),
            None => Written::of(Fenced::Lost),
        };
        let written = completions.iter().map(finish).collect();
        self.admit_changes(&mut contents, now);
        Ok(written)
    }

    fn locate_leases(
        &self,
        _: Purpose,
        leases: &[(&WorkId, Token)],
    ) -> Result<(Now, Vec<Option<LeaseLocation>>), Error> {
        let (mut contents, now) = self.lock();
        // No row is ever locked, so a lease that refused a write is either detached or gone.
        let locate = |&(work, token): &(&WorkId, Token)| {
            let leased = contents.detached.get_mut(work, token)?;
            Some(LeaseLocation { until: leased.lease.until, detachment: leased.detachment })
        };
        Ok((now, leases.iter().map(locate).collect()))
    }

    fn write_checkpoints(&self, checkpoints: &[&Checkpoint]) -> Result<Vec<bool>, Error> {
        let (mut contents, now) = self.lock_again();
        Ok(checkpoints.iter().map(|it| contents.write_checkpoint(it, now)).collect())
    }

    fn read_checkpoints(&self, claims: &[&Claim]) -> Result<Vec<Option<Arc<[u8]>>>, Error> {
        let (contents, _) = self.lock_again();
        Ok(claims.iter().map(|claim| contents.read_checkpoint(claim)).collect())
    }

    fn ready_triggers(
        &self,
        wanted: &Wanted,
        _: usize,
    ) -> Result<(Now, Vec<ReadyRecurrence>), Error> {
        let (job, most) = (&wanted.spec.name, wanted.most + wanted.extra_triggers);
        let (contents, now) = self.lock();
        let (Some(work), false) = (contents.work(job), contents.is_held(job)) else {
            return Ok((now, vec![]));
        };
        let ready = work
            .triggers
            .ready(most, now, |key| contents.detached.contains(job, WorkKind::Trigger, key));
        let ready = ready.into_iter().map(|(key, row)| {
            let work = WorkId::new(WorkKind::Trigger, Arc::clone(job), Arc::clone(key));
            let recurrence = contents.with_outer_pauses(&work, &row.recurrence);
            ReadyRecurrence { work, recurrence, payload: Arc::clone(&row.payload) }
        });
        Ok((now, ready.collect()))
    }

    fn load(
        &self,
        purpose: Purpose,
        ids: &[WorkId],
    ) -> Result<(Now, Vec<Option<Recurrence>>), Error> {
        let (contents, now) = self.lock_for(purpose);
        let load = |id| Some(contents.with_outer_pauses(id, contents.recurrence(id)?));
        Ok((now, ids.iter().map(load).collect()))
    }

    fn save(&self, writer: &Writer<'_>, batch: &SaveBatch<'_>) -> Result<Saved, Error> {
        let (mut contents, now) = self.lock_again();
        if let Some(registration) = batch.registration {
            contents.register(registration, now);
        }
        let (room, mut leases) = (contents.room(batch.grant, now), 0);
        let save = |save: &Save| {
            let WorkId { kind, job, key } = &save.work;
            let revision = contents.recurrence(&save.work).map(|stored| stored.revision);
            let is_refused = |rank| rank >= room || contents.detached.contains(job, *kind, key);
            if revision != save.expected || save.rank.is_some_and(is_refused) {
                return Fenced::Lost;
            }
            leases += usize::from(save.rank.is_some());
            contents.apply(save, batch.revision, now);
            save.follow_ups.iter().for_each(|follow_up| contents.enqueue(follow_up, now));
            if writer.keeps_history {
                save.records.iter().for_each(|record| contents.record(record, now));
            }
            Fenced::Applied
        };
        let results = batch.saves.iter().map(save).collect();
        for spec in batch.registration.iter().flat_map(|it| it.jobs) {
            contents.set_group_limit(&spec.name, spec.group_limit());
            contents.note_changed(&spec.name);
        }
        self.admit_changes(&mut contents, now);
        Ok(Saved { results, limited_until: contents.count_claims(batch.grant, leases, now) })
    }
}

impl Contents {
    fn claim(&mut self, job: &Arc<str>, most: usize, terms: &LeaseTerms, now: Now) -> Found {
        let mut found = Found { ready_at: Some(ReadyAt::default()), ..Found::default() };
        if self.is_held(job) {
            return found;
        }
        self.admit_due(job, now);
        let Some(JobEntry { work: Some(work), .. }) = self.jobs.get_mut(job) else {
            return found;
        };
        let is_blocked = |key: &Arc<str>| self.detached.contains(job, WorkKind::OneShot, key);
        while found.claims.len() < most
            && let Some(key) = work.one_shots.first_ready(now, is_blocked)
        {
            // A claim makes room in its group's turn.
            found.claims.extend(work.one_shots.edit_and_wake(&key, |row| {
                row.lease = Some(Box::new(terms.lease(now)));
                let id = WorkId::new(WorkKind::OneShot, Arc::clone(job), Arc::clone(&key));
                row.claim(id, terms.token, now)
            }));
        }
        found.ready_at = Some(work.one_shots.ready_at(is_blocked));
        if !work.one_shots.woken.is_empty() {
            self.note_changed(job);
        }
        found
    }

    fn readiness(&self, job: &Arc<str>) -> Option<Readiness> {
        let JobEntry { recurrence, work, .. } = self.jobs.get(job)?;
        let mut readiness = Readiness { job: Arc::clone(job), ..Readiness::default() };
        let is_held = self.is_held(job);
        if (!is_held || recurrence.requested > 0)
            && !self.detached.contains(job, WorkKind::Occurrence, &Arc::default())
        {
            readiness.occurrence = recurrence.ready_at();
        }
        if let (Some(work), false) = (work, is_held) {
            readiness.one_shots =
                work.one_shots.ready_at(|key| self.detached.contains(job, WorkKind::OneShot, key));
            readiness.triggers =
                work.triggers.ready_at(|key| self.detached.contains(job, WorkKind::Trigger, key));
        }
        Some(readiness)
    }

    /// Gives when the same row is next ready, or `None` if the lease is not the completion's.
    fn finish(
        &mut self,
        completion: &Completion,
        writer: &Writer<'_>,
        now: Now,
    ) -> Option<ReadyAt> {
        let Completion { work, token, detachment, verdict, report, record, follow_ups, .. } =
            completion;
        let (phase, is_replaced) = if detachment.is_some() {
            let leased =
                self.detached.get_mut(work, *token).filter(|it| it.detachment == *detachment)?;
            let (phase, group) = (leased.lease.phase, leased.claim.group.clone());
            match verdict {
                Verdict::Mark(phase) => leased.lease.phase = *phase,
                Verdict::Attach { .. } => {}
                _ => self.detached.remove(work),
            }
            if let Some(name) = group {
                // The job may have been removed, and then has no admission to pass this on.
                self.wake_waiters(&work.job, Some(&name));
                self.wake(&work.job, Grouping::Member(name));
            }
            (phase, false)
        } else {
            let row = self.work(&work.job)?.one_shots.get(&work.key)?;
            (row.lease.as_ref().filter(|lease| lease.token == *token)?.phase, row.is_replaced)
        };
        for follow_up in follow_ups {
            if !(is_replaced && follow_up.is_same_as(work)) {
                self.enqueue(follow_up, now);
            }
        }
        if let (Some(record), true) = (record, writer.keeps_history) {
            self.record(record, now);
        }
        let serial = self.next_serial();
        let Some(entry) = self.jobs.get_mut(&work.job) else { return Some(ReadyAt::default()) };
        if let Some(report) = report {
            entry.counters.add(report, phase == LeasePhase::TimedOut, now.wall);
        }
        let (Some(all), None) = (&mut entry.work, detachment) else {
            return Some(ReadyAt::default());
        };
        let ready_at = all.one_shots.finish(completion, serial, now);
        if !all.one_shots.woken.is_empty() {
            self.note_changed(&work.job);
        }
        Some(ready_at)
    }

    /// A trigger of a job that has just been removed is dropped with it.
    fn apply(&mut self, save: &Save, revision: Token, now: Now) {
        let Save { work, payload, report, was_counted, .. } = save;
        let store_in = |stored: &mut Recurrence, states: &mut States| {
            *stored = save.recurrence.clone();
            stored.revision = revision;
            stored.outer_pauses.clear();
            states.forget_ended(stored);
        };
        let serial = self.next_serial();
        if work.kind == WorkKind::Occurrence && save.expected.is_none() {
            self.jobs.insert_empty(&work.job);
        }
        let Some(entry) = self.jobs.get_mut(&work.job) else { return };
        report.iter().for_each(|report| entry.counters.add(report, *was_counted, now.wall));
        if work.kind == WorkKind::Occurrence {
            store_in(&mut entry.recurrence, &mut entry.states);
            return entry.fail_stranded(now);
        }
        entry.work.get_or_insert_default().triggers.edit(&work.key, serial, |row| {
            store_in(&mut row.recurrence, &mut row.states);
            payload.iter().for_each(|payload| row.payload = Arc::clone(payload));
            report.iter().for_each(|report| row.counters.add(report, *was_counted, now.wall));
        });
    }

    fn room(&mut self, grant: Option<&Grant>, now: Now) -> usize {
        let Some(Grant { job, limits, most, .. }) = grant else { return usize::MAX };
        let Some(entry) = self.jobs.get_mut(job) else { return 0 };
        let in_rows = entry
            .work
            .as_ref()
            .map_or(0, |it| it.one_shots.leased().len() + it.triggers.leased().len());
        let leases = in_rows + self.detached.of_job(job).count();
        entry.rate_window.room(*limits, leases, now.monotonic).min(*most)
    }

    fn count_claims(&mut self, grant: Option<&Grant>, claims: usize, now: Now) -> Option<Moment> {
        let Grant { job, limits, .. } = grant?;
        self.jobs.get_mut(job)?.rate_window.add(*limits, claims, now.monotonic)
    }
}
