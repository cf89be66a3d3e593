//! Keeping a job's row in line with the code that declares it, through deploys and clock changes.
//!
//! The declaration of the most recently started live process is in force. A process puts its own
//! in force when it adds the job, and again when it finds that a later process has left.

use std::slice;
use std::sync::Arc;
use std::time::Duration;

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::health::OVERDUE_AFTER;
use crate::jobs::model::history::Record;
use crate::jobs::model::job::Spec;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::{Now, ReadyAt, between};
use crate::jobs::model::work::{Fenced, WorkId};
use crate::jobs::store::fleet::Registration;
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{Save, SaveBatch};
use crate::time::nanos_of;

impl StoreClient {
    /// `age` is how long ago this process started.
    pub fn registration<'a>(&'a self, age: Duration, jobs: &'a [Arc<Spec>]) -> Registration<'a> {
        Registration {
            instance: self.instance,
            name: &self.instance_name,
            age,
            lease: self.lease,
            jobs,
        }
    }

    /// Notes that this process has added the job, and creates or updates its row. Gives when the
    /// job's next occurrence is ready, and the record of any that a new schedule has dropped.
    pub fn declare(
        &self,
        spec: &Arc<Spec>,
        age: Duration,
    ) -> Result<(ReadyAt, Vec<Record>), Error> {
        let (id, text) = (WorkId::job(Arc::clone(&spec.name)), spec.schedule_text());
        let registration = self.registration(age, slice::from_ref(spec));
        loop {
            let (now, mut stored) = self.store.load(Purpose::Request, slice::from_ref(&id))?;
            let stored = stored.pop().flatten();
            let is_new = stored.is_none();
            let mut recurrence = stored.unwrap_or_default();
            // A count that was out of range has been read as the nearest valid one, so saving mends
            // it. Saving does not mend an unreadable schedule.
            let is_mended =
                recurrence.readable_schedule().is_some() || recurrence.schedule.is_none();
            let mut has_changed = is_new || recurrence.defect.take_if(|_| is_mended).is_some();
            has_changed |= self.follow_clock(&mut recurrence, now);
            if is_new {
                recurrence.declare(spec.schedule.as_ref(), false, now);
            } else if recurrence.declared != text {
                let (now, mut others) = self.store.declarations(&spec.name)?;
                others.retain(|other| other.instance != self.instance);
                let started_at = now.wall - nanos_of(age);
                // If two processes started at nearly the same time, this may choose wrongly, and
                // `reconcile` corrects it later.
                if others
                    .first()
                    .is_none_or(|it| it.started_at <= started_at || it.schedule == text)
                {
                    let has_stayed_live = others.iter().any(|other| other.schedule == text);
                    has_changed |= recurrence.declare(spec.schedule.as_ref(), has_stayed_live, now);
                }
            }
            let ready_at = recurrence.ready_at();
            let mut saves = Vec::from_iter(has_changed.then(|| Save::new(id.clone(), recurrence)));
            saves.iter_mut().for_each(|save| save.record_gaps(&self.instance_name, now));
            let batch = SaveBatch { registration: Some(&registration), ..self.batch_of(&saves) };
            if !self
                .store
                .save(&self.writer(Purpose::Request), &batch)?
                .results
                .contains(&Fenced::Lost)
            {
                return Ok((ready_at, saves.pop().map(|save| save.records).unwrap_or_default()));
            }
        }
    }

    /// Puts this process's declarations back in force where it is the latest that is live, and
    /// follows a corrected clock. It never recreates a removed job. Gives the saves that it made.
    pub fn reconcile(&self, specs: &[Arc<Spec>]) -> Result<Vec<Save>, Error> {
        let ids: Vec<_> = specs.iter().map(|spec| WorkId::job(Arc::clone(&spec.name))).collect();
        let mut failure = None;
        let edit = |index: usize, stored: Option<Recurrence>, now| {
            let (spec, mut recurrence) = (&specs[index], stored?);
            let mut has_changed =
                recurrence.follow_corrected_clock(now) | recurrence.redate_waits(self.lease, now);
            if recurrence.declared != spec.schedule_text() {
                let declarations = self.store.declarations(&spec.name);
                let (_, live) = declarations.map_err(|error| failure = Some(error)).ok()?;
                if live.first().is_some_and(|latest| latest.instance == self.instance) {
                    has_changed |= recurrence.declare(spec.schedule.as_ref(), true, now);
                }
            }
            has_changed.then(|| Save::new(ids[index].clone(), recurrence))
        };
        let mut changed = Vec::new();
        self.update(&self.writer(Purpose::Maintain), &ids, edit, |_, result, save, _| {
            if result == Fenced::Applied {
                changed.push(save);
            }
        })?;
        match failure {
            Some(error) if changed.is_empty() => Err(error),
            _ => Ok(changed),
        }
    }

    /// Follows a corrected clock or changed zone rules in each of a job's triggers, and marks as
    /// failing those that no process seems able to read. True if any changed.
    pub fn reconcile_triggers(&self, ids: &[WorkId]) -> Result<bool, Error> {
        let mut is_only_runner = None;
        let edit = |index: usize, stored: Option<Recurrence>, now: Now| {
            let mut save = Save::new(ids[index].clone(), stored?);
            let has_moved = self.follow_clock(&mut save.recurrence, now);
            if let Some(waited) = time_unreadable_and_due(&save.recurrence, now)
                && (waited > OVERDUE_AFTER
                    || *is_only_runner.get_or_insert_with(|| self.is_only_runner(&save.work.job)))
            {
                save.defect = save.recurrence.defect.clone();
            }
            (has_moved || save.defect.is_some()).then_some(save)
        };
        let mut has_changed = false;
        self.update(&self.writer(Purpose::Maintain), ids, edit, |_, _, _, _| has_changed = true)?;
        Ok(has_changed)
    }

    /// False also if the store cannot say. The next round asks again.
    fn is_only_runner(&self, job: &str) -> bool {
        let declarations = self.store.declarations(job);
        declarations.is_ok_and(|(_, live)| live.iter().all(|it| it.instance == self.instance))
    }

    fn follow_clock(&self, recurrence: &mut Recurrence, now: Now) -> bool {
        recurrence.follow_corrected_clock(now)
            | recurrence.redate_waits(self.lease, now)
            | recurrence.follow_zone_rules()
    }
}

/// How long a trigger that this build cannot read has been due, unless it is known to be failing.
fn time_unreadable_and_due(trigger: &Recurrence, now: Now) -> Option<Duration> {
    if trigger.readable_schedule().is_some() || trigger.is_failing || trigger.lease.is_some() {
        return None;
    }
    let due_at = trigger.ready_at().to_wall(now)?;
    (due_at <= now.wall).then(|| between(due_at, now.wall))
}
