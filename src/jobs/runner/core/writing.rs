//! Writing outcomes and marks, until the store has them.
//!
//! Whatever ends while one call is under way goes into the next, so batches grow with the load.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::event::{Action, Call, Change, ClaimId, Incident, WorkSelection};
use super::state::{Core, Stage, Write};
use crate::error::Error;
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::time::earlier;
use crate::jobs::model::work::{Fenced, LeasePhase, WorkKind};
use crate::jobs::store::client::finish::Written;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::time::Deadline;

const FIRST_LOCKED_WAIT: Duration = Duration::from_millis(25);
const LONGEST_LOCKED_WAIT: Duration = Duration::from_millis(250);
/// A batch ends once it has this many follow-ups, or bytes of them.
const MOST_FOLLOW_UPS: usize = 4 * LARGEST_BATCH;
const MOST_FOLLOW_UP_BYTES: usize = 1 << 20;

impl Core {
    /// A claim's writes go one at a time, in order.
    pub(super) fn write(&mut self, id: ClaimId, completion: Completion) {
        let Some(held) = self.held.get_mut(&id) else { return };
        if mem::replace(&mut held.is_writing, true) {
            held.next_write = Some(Box::new(completion));
        } else {
            self.writing.queue.push_back(Write { id, completion, is_repeat: false });
        }
    }

    pub(super) fn next_write(&self) -> Option<Deadline> {
        let writing = &self.writing;
        let locked = writing.locked.first().map(|_| writing.locked_back_off.until);
        let due = earlier(writing.queue.front().map(|_| self.now), locked);
        due.filter(|_| writing.sent.is_none()).map(|at| at.max(writing.back_off.until))
    }

    pub(super) fn send_writes(&mut self) {
        if self.next_write().is_none_or(|at| at > self.now) {
            return;
        }
        let writing = &mut self.writing;
        if writing.locked_back_off.until <= self.now {
            writing.queue.extend(writing.locked.drain(..));
        }
        let (mut sent, mut completions) = (Vec::new(), Vec::new());
        let (mut follow_ups, mut bytes) = (0, 0);
        while sent.len() < writing.batch.get()
            && follow_ups < MOST_FOLLOW_UPS
            && bytes < MOST_FOLLOW_UP_BYTES
        {
            let Some(Write { id, completion, is_repeat }) = writing.queue.pop_front() else {
                break;
            };
            follow_ups += completion.follow_ups.len();
            bytes += completion.follow_ups.iter().map(NewOneShot::size).sum::<usize>();
            sent.push((id, is_repeat));
            completions.push(completion);
        }
        (writing.sent, writing.sent_at) = (Some(sent), self.now);
        self.actions.push(Action::Call(Call::Finish(completions)));
    }

    pub(super) fn written(
        &mut self,
        completions: Vec<Completion>,
        result: Result<Vec<Written>, Error>,
    ) {
        let sent = self.writing.sent.take().unwrap_or_default();
        // One try is enough: a row that is locked must not hold up its job.
        let releases =
            sent.iter().zip(&completions).filter(|(_, it)| matches!(it.verdict, Verdict::Release));
        releases.for_each(|(&(id, _), _)| self.note_release_tried(id));
        let writes = (sent.into_iter().zip(completions))
            .map(|((id, is_repeat), completion)| Write { id, completion, is_repeat });
        let (results, error) =
            result.map_or_else(|error| (None, Some(error)), |it| (Some(it), None));
        self.writing.back_off = self.note_call(self.writing.back_off, error);
        let took = results.as_ref().map(|_| self.writing.sent_at.until(self.now));
        self.writing.batch.note_call(writes.len(), took);
        let Some(results) = results else {
            self.writing.queue.extend(writes.map(|write| Write { is_repeat: true, ..write }));
            let queue = mem::take(&mut self.writing.queue);
            let kept = self.worth_keeping(queue);
            return self.writing.queue.extend(kept);
        };

        let (mut records, mut locked, mut announced) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (mut write, written) in writes.zip(results) {
            if written.result == Fenced::Locked {
                locked.push(write);
                continue;
            }
            if written.result == Fenced::Applied || write.is_repeat {
                records.extend(write.completion.record.take());
                self.note_new_work(&write.completion, &mut announced);
            }
            self.note_written(write.id, &write.completion, written);
        }
        if !locked.is_empty() {
            self.writing.locked_back_off.fail(self.now, FIRST_LOCKED_WAIT, LONGEST_LOCKED_WAIT);
            let kept = self.worth_keeping(locked);
            self.writing.locked.extend(kept);
        } else if self.writing.locked.is_empty() {
            self.writing.locked_back_off.reset();
        }
        self.actions.extend(announced.into_iter().map(Action::Announce));
        if !records.is_empty() {
            self.actions.push(Action::Recorded(records));
        }
    }

    fn note_release_tried(&mut self, id: ClaimId) {
        let Some(held) = self.held.get_mut(&id) else { return };
        if mem::take(&mut held.is_releasing) {
            let name = Arc::clone(&held.spec.name);
            self.jobs.get_mut(&name).into_iter().for_each(|job| job.releasing -= 1);
            self.use_room(&name);
        }
    }

    /// Follow-ups are work for any process, as is a claim that went back.
    fn note_new_work(&mut self, completion: &Completion, announced: &mut BTreeSet<Arc<str>>) {
        if let Verdict::Release = completion.verdict {
            announced.insert(Arc::clone(&completion.work.job));
        }
        for NewOneShot { job, key, if_absent, .. } in &completion.follow_ups {
            if !if_absent {
                let replaced = WorkSelection::keys(WorkKind::OneShot, vec![Arc::clone(key)]);
                self.apply_change(job, Change::Outdated(replaced));
            }
            if announced.insert(Arc::clone(job)) {
                self.mark_dirty(job);
            }
        }
    }

    fn note_written(&mut self, id: ClaimId, completion: &Completion, written: Written) {
        let Some(held) = self.held.get_mut(&id) else { return };
        held.is_writing = false;
        let is_marking = held.stage == Stage::Marking;
        if let Some(next) = held.next_write.take() {
            return self.write(id, *next);
        }
        match (&completion.verdict, written.result) {
            (Verdict::Mark(LeasePhase::Started), Fenced::Applied) if is_marking => {
                self.make_ready(id)
            }
            (Verdict::Mark(_), _) => {
                self.release(id);
                // An abandoned run that ended meanwhile has nothing more to write.
                self.forget_if_done(id);
            }
            _ => {
                self.forget_if_done(id);
                self.note_lease_ended(completion, written);
            }
        }
    }

    /// Finds out when the work whose lease has ended is next ready.
    fn note_lease_ended(
        &mut self,
        Completion { work, verdict, .. }: &Completion,
        written: Written,
    ) {
        let now = self.store_now();
        let Some(job) = self.jobs.get_mut(&work.job) else { return };
        if job.spec.as_ref().is_some_and(|spec| spec.limits.max_running.is_some()) {
            for kind in [WorkKind::OneShot, WorkKind::Trigger] {
                if self
                    .jobs
                    .get_mut(&work.job)
                    .and_then(|it| it.source(kind))
                    .is_some_and(|it| it.hold_off.reset())
                {
                    self.mark_dirty(&work.job);
                }
            }
        }
        if let Some(ready_at) = written.ready_at {
            return self.place(&work.job, work.kind, ready_at);
        }
        let source = self.jobs.get_mut(&work.job).and_then(|job| job.source(work.kind));
        let will_be_claimed = source.is_some_and(|source| {
            if matches!(verdict, Verdict::Release) {
                source.from = None;
            }
            let is_due = source.keys.iter().flatten().any(|key| key.at <= now.on(key.clock));
            is_due || source.parked.is_some() || source.is_being_claimed
        });
        // The claim that finds no more of a backlog is followed by a peek anyway.
        if !will_be_claimed || work.kind == WorkKind::Occurrence {
            self.mark_dirty(&work.job);
        }
    }

    pub(super) fn forget_if_done(&mut self, id: ClaimId) {
        if !self.held.get(&id).is_some_and(|held| held.stage == Stage::Ended && !held.is_writing) {
            return;
        }
        let Some(held) = self.held.remove(&id) else { return };
        let name = &held.spec.name;
        if let Some(job) = self.jobs.get_mut(name) {
            job.held -= 1;
            job.unwritten -= 1;
            job.lapsed -= usize::from(held.has_lapsed);
            job.releasing -= usize::from(held.is_releasing);
        }
        self.use_room(name);
        self.forget_job_if_unused(name);
    }

    /// After shutdown, a result that the store did not take is tried again only while its lease
    /// keeps other processes off the work.
    fn worth_keeping(&mut self, writes: impl IntoIterator<Item = Write>) -> Vec<Write> {
        let lease = self.settings.shared.map_or(Duration::MAX, |shared| shared.lease);
        let is_worth_keeping = |Write { id, completion, .. }: &Write| {
            let Some(held) = self.held.get(id).filter(|it| it.stage == Stage::Ended) else {
                return true;
            };
            let last = held.next_write.as_deref().unwrap_or(completion);
            let is_leased = held.leased_at.is_some_and(|at| at.after(lease) > self.now);
            !self.is_closed || (is_leased && !matches!(last.verdict, Verdict::Release))
        };
        let (kept, dropped): (Vec<_>, Vec<_>) = writes.into_iter().partition(is_worth_keeping);
        for Write { id, .. } in &dropped {
            self.held.get_mut(id).into_iter().for_each(|held| held.is_writing = false);
            self.forget_if_done(*id);
        }
        if !dropped.is_empty() {
            self.log(Incident::Unwritten(dropped.len()));
        }
        kept
    }
}
