//! Setting and controlling triggers.

use std::sync::Arc;

use super::control::resume;
use super::enqueue::check_on_demand;
use super::jobs::Jobs;
use super::route::Route;
use crate::error::Error;
use crate::jobs::model::limits::{check_key, job_recurs};
use crate::jobs::model::time::Now;
use crate::jobs::model::trigger::Trigger;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::runner::core::event::{Change, WorkSelection};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::Save;

impl Jobs {
    /// Creates or updates a trigger. An unchanged schedule moves nothing, and a pause stays. A
    /// changed one follows the rules of a deploy: see [`add`](Self::add).
    ///
    /// # Errors
    ///
    /// `InvalidSchedule` if its runs can be under a second apart, or it ends before it starts.
    /// `InvalidInput` for a payload over 1 MiB, or a recurring job. `UnknownJob` from the memory
    /// store alone.
    pub fn set_trigger(&self, trigger: Trigger) -> Result<(), Error> {
        trigger.check()?;
        let Trigger { job, key, schedule, payload } = trigger;
        let route = self.route_to_change(&job)?;
        check_on_demand(route, &job)?;
        let (_, rows) = route.store().load(Purpose::Request, &[WorkId::job(&*job)])?;
        if rows.iter().flatten().any(|row| row.schedule.is_some()) {
            return Err(job_recurs(&job));
        }
        let (schedule, payload) = (Arc::new(schedule), Arc::<[u8]>::from(payload));
        let edit = |save: &mut Save, now| {
            if save.recurrence.readable_schedule() != Some(&schedule) {
                save.recurrence.edit(&schedule, now);
            }
            (save.recurrence.defect, save.payload) = (None, Some(Arc::clone(&payload)));
        };
        self.change_trigger(route, &job, &key, true, edit).map(drop)
    }

    /// Deletes a trigger. False if there is no such trigger.
    ///
    /// A run in progress is left to end, and has its record and its follow-ups. It never brings the
    /// trigger back, and a new trigger with the same key waits for it.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn remove_trigger(&self, job: &str, key: &str) -> Result<bool, Error> {
        let route = self.route_to_change(job)?;
        check_key(key)?;
        let deleted = route.store().delete_triggers(job, &[key.to_owned()])?;
        route.note_detached(job, deleted.detached);
        Ok(deleted.count > 0)
    }

    /// [`pause`](Self::pause) for one trigger. False if there is no such trigger.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn pause_trigger(&self, job: &str, key: &str) -> Result<bool, Error> {
        let pause = |save: &mut Save, _| save.recurrence.paused = true;
        self.change_trigger(self.route_to_change(job)?, job, key, false, pause)
    }

    /// [`resume`](Self::resume) for one trigger. False if there is no such trigger.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn resume_trigger(&self, job: &str, key: &str) -> Result<bool, Error> {
        let route = self.route_to_change(job)?;
        let instance = &route.client.instance_name;
        self.change_trigger(route, job, key, false, |save, now| resume(save, instance, now))
    }

    /// [`run_now`](Self::run_now) for one trigger. It runs even if the trigger is paused, but waits
    /// while its job is. False if there is no such trigger.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn run_trigger_now(&self, job: &str, key: &str) -> Result<bool, Error> {
        let request = |save: &mut Save, now| save.recurrence.request_run(now);
        self.change_trigger(self.route_to_change(job)?, job, key, false, request)
    }

    /// False if there is no such trigger, unless it `may_create` one.
    fn change_trigger(
        &self,
        route: &Route,
        job: &str,
        key: &str,
        may_create: bool,
        edit: impl Fn(&mut Save, Now),
    ) -> Result<bool, Error> {
        check_key(key)?;
        let (id, mut edited_at) = (WorkId::new(WorkKind::Trigger, job, key), None);
        let saved = route.client.update_one(&id, |stored, now| {
            edited_at = Some(now);
            Ok(stored.or_else(|| may_create.then(Default::default)).map(|recurrence| {
                let mut save = Save::new(id.clone(), recurrence);

                edit(&mut save, now);
                save
            }))
        })?;
        let Some((save, now)) = saved.zip(edited_at) else { return Ok(false) };
        if save.recurrence.lease.is_some() {
            release_claim(route, job, key);
        }
        route.note_ready(job, WorkKind::Trigger, save.recurrence.ready_at(), now);
        self.0.listeners.tell(&save.records);
        Ok(true)
    }
}

/// Keeps this process from starting what it claimed before the change.
fn release_claim(route: &Route, job: &str, key: &str) {
    route.tell_runner(job, || {
        Change::Outdated(WorkSelection::keys(WorkKind::Trigger, vec![key.into()]))
    });
}
