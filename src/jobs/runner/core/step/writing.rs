//! Writing outcomes and marks, until the store takes them or refuses their tokens.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::error::Error;
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::history::Record;
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::time::earlier;
use crate::jobs::model::work::{Fenced, LeasePhase, Source, WorkKind};
use crate::jobs::runner::core::added_jobs::JobId;
use crate::jobs::runner::core::claims::{Held, Stage};
use crate::jobs::runner::core::event::{
    Action, Call, Change, ClaimId, Incident, Queue, WorkSelection,
};
use crate::jobs::runner::core::outcome_queue::claim_of;
use crate::jobs::runner::core::state::Core;
use crate::jobs::store::client::finish::OutcomeBatch;
use crate::jobs::store::queue::Written;
use crate::jobs::store::subscription::Notice;
use crate::time::{Deadline, Moment};

/// The `due_at` of the notice to send for each job.
type Notices = BTreeMap<Arc<str>, Option<Moment>>;

impl Core {
    pub(super) fn next_write(&self) -> Option<Deadline> {
        earlier(self.next_call(Queue::Plain), self.next_call(Queue::WithFollowUps))
    }

    fn next_call(&self, queue: Queue) -> Option<Deadline> {
        let mut at = self.outcomes.next_call(queue, self.now)?;
        // While workers are going through claims that were made ahead, more outcomes are moments
        // away. Without this wait, the first few outcomes of a batch would take their own commit.
        if queue == Queue::Plain
            && self.settings.claims_ahead
            && self.starts.has_turns()
            && let Some(until) = self.outcomes.may_gather_until()
        {
            at = at.max(until);
        }
        Some(self.after_back_off(queue.lane(), at))
    }

    pub(super) fn send_writes(&mut self) {
        self.outcomes.begin_gathering(self.now);
        for queue in [Queue::Plain, Queue::WithFollowUps] {
            if self.next_call(queue).is_some_and(|at| at <= self.now) {
                let batch = self.outcomes.start_call(queue, self.now);
                self.actions.push(Action::Call(Call::Finish(queue, batch)));
            }
        }
    }

    pub(super) fn written(
        &mut self,
        queue: Queue,
        batch: OutcomeBatch,
        reply: Result<Vec<Written>, Error>,
    ) {
        // Two kinds of write hold up their job: a release stops its claims, and a suspect cannot
        // start before its mark. Each may do so for one try only, so the wait ends below whatever
        // the result.
        let is_awaited = |it: &&Completion| {
            matches!(it.verdict, Verdict::Release | Verdict::Mark(LeasePhase::Started))
        };
        let awaited: Vec<_> = batch.completions.iter().filter(is_awaited).map(claim_of).collect();
        let results = self.note_reply(queue.lane(), reply);
        let has_failed = results.is_none();
        match results {
            Some(results) => {
                let settled = self.outcomes.note_reply(queue, batch, results, self.now);
                self.note_settled(settled);
            }
            None => self.outcomes.note_failure(queue, batch),
        }
        for id in awaited {
            self.stop_waiting_for(id);
        }
        if self.is_closed {
            self.give_up_writes(queue, has_failed);
        }
    }

    /// Stops a release or a suspect's mark from holding up its job, if its first try did not settle
    /// it. A suspect that could not be marked is given back.
    fn stop_waiting_for(&mut self, id: ClaimId) {
        if !self.outcomes.is_writing(id) {
            return;
        }
        self.release(id);
        if let Some(&Held { job, stage: Stage::Releasing, .. }) = self.claims.get(id) {
            self.claims.set_stage(id, self.unwritten_stage(id));
            self.offer_claim_turn(job);
        }
    }

    fn note_settled(&mut self, settled: Vec<(Completion, Written)>) {
        let (mut records, mut notices, mut ended) = (Vec::new(), Notices::new(), BTreeSet::new());
        for (mut completion, written) in settled {
            if written.result == Fenced::Applied {
                records.extend(completion.record.take());
                self.note_follow_ups(&completion, written, &mut notices);
                if self.may_be_awaited(&completion) {
                    ended.insert(Arc::clone(&completion.work.job));
                }
                if frees_old_work(&completion) {
                    notices.insert(Arc::clone(&completion.work.job), None);
                }
            }
            self.note_written(claim_of(&completion), &completion, written);
        }
        for (job, due_at) in notices {
            self.actions.push(Action::Announce(Notice::of_work(job, due_at)));
        }
        self.actions.extend(ended.into_iter().map(|job| Action::Announce(Notice::of_end(job))));
        self.note_recorded(records);
    }

    /// Whether to tell waiters in other processes that this completion ends a one-shot. A notice
    /// takes a lock on the whole server, which is too costly for every job, so `keep_successes` is
    /// how a job asks for them.
    fn may_be_awaited(&self, completion: &Completion) -> bool {
        let keeps_successes = |held: &Held| held.spec.keep_successes.is_some();
        completion.keeping.is_some()
            || (matches!(completion.verdict, Verdict::Fail { .. })
                && self.claims.get(claim_of(completion)).is_some_and(keeps_successes))
    }

    pub(super) fn note_recorded(&mut self, records: Vec<Record>) {
        if !records.is_empty() {
            self.actions.push(Action::Recorded(records));
        }
    }

    /// Follow-ups are new work, for this process or another.
    fn note_follow_ups(
        &mut self,
        completion: &Completion,
        written: Written,
        notices: &mut Notices,
    ) {
        for follow_up @ NewOneShot { job, key, if_absent, .. } in &completion.follow_ups {
            // A follow-up that replaces a one-shot makes any claim of that one-shot out of date.
            // The run's own key was leased until now, so it can have no other claim.
            if !if_absent && !follow_up.is_same_as(&completion.work) {
                let replaced = WorkSelection::keys(WorkKind::OneShot, vec![Arc::clone(key)]);
                self.apply_change(job, Change::Outdated(replaced));
            }
            let known = written.applied.and_then(|(now, _)| Some((now, follow_up.ready_at(now)?)));
            let (change, due_at) = match known {
                Some((now, ready_at)) => {
                    (Change::Ready(WorkKind::OneShot, ready_at, now), ready_at.to_wall(now))
                }
                None => (Change::Unknown, None),
            };
            self.apply_change(job, change);
            let earliest = notices.entry(Arc::clone(job)).or_insert(due_at);
            *earliest = due_at.min(*earliest);
        }
    }

    fn note_written(&mut self, id: ClaimId, completion: &Completion, written: Written) {
        let Some(&Held { job, stage, .. }) = self.claims.get(id) else { return };
        let is_applied = written.result == Fenced::Applied;
        match completion.verdict {
            Verdict::Mark(LeasePhase::Started) if is_applied && stage == Stage::Unstarted => {
                self.starts.push(job, id, self.now);
                return self.offer_turns(job);
            }
            Verdict::Mark(_) => self.release(id),
            _ => {
                self.leases.remove(id);
                self.note_lease_ended(job, completion, written);
            }
        }
        self.forget_if_done(id);
    }

    fn note_lease_ended(&mut self, job: JobId, completion: &Completion, written: Written) {
        match written.applied {
            _ if frees_old_work(completion) => return self.note_freed_work(job),
            Some((_, ready_at)) => self.note_new_work(job, completion.work.kind, ready_at),
            None => return self.look_again(job),
        }
        if self.jobs.spec(job).is_some_and(|spec| spec.limits.max_running.is_some()) {
            // Claims may have come back empty only because this lease counted against the limit.
            for source in Source::ALL {
                if self.due.end_back_off(job, source) {
                    self.note_due_now(job, source);
                }
            }
        }
    }

    pub(super) fn forget_if_done(&mut self, id: ClaimId) {
        if !self.claims.stage(id).is_some_and(Stage::has_ended) || self.outcomes.is_writing(id) {
            return;
        }
        let Some(Held { job, spec, .. }) = self.claims.remove(id) else { return };
        self.leases.remove(id);
        self.offer_claim_turn(job);
        self.forget_job_if_unused(job, &spec.name);
    }

    /// After a shutdown, a write is tried again only while its lease keeps others off the work.
    fn give_up_writes(&mut self, queue: Queue, has_failed: bool) {
        let is_pointless = |id| {
            self.claims.stage(id).is_some_and(Stage::has_ended)
                && !self.leases.is_valid(id, self.now)
        };
        let given_up = self.outcomes.give_up(queue, has_failed, is_pointless);
        if !given_up.is_empty() {
            self.log(Incident::Unwritten(given_up.len()));
        }
        for id in given_up {
            self.forget_if_done(id);
        }
    }
}

/// Whether the write makes work claimable that has been due for some time. That work may be a
/// suspect, and may lie before where any process's scans start.
fn frees_old_work(completion: &Completion) -> bool {
    matches!(completion.verdict, Verdict::Release | Verdict::Interrupted)
        || completion.detachment.is_some()
}
