//! Setting and controlling triggers.

use std::sync::Arc;

use super::enqueue::check_on_demand;
use super::jobs::Jobs;
use super::route::Route;
use crate::error::Error;
use crate::jobs::model::limits::{check_key, job_recurs};
use crate::jobs::model::next_runs::NextRuns;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::trigger::{Trigger, TriggerStatus};
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::runner::core::event::{Change, WorkSelection};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::Save;
use crate::schedule::Schedule;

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
        self.set_trigger_when(trigger, |_| Ok(true)).map(drop)
    }

    /// [`set_trigger`](Self::set_trigger), only if the trigger still has the schedule and payload
    /// of `read`, or with `None`, only if it does not exist. False if that is not so. With it, two
    /// people who edit one trigger do not undo each other's changes.
    ///
    /// # Errors
    ///
    /// Those of `set_trigger`.
    pub fn set_trigger_if_unchanged(
        &self,
        trigger: Trigger,
        read: Option<&TriggerStatus>,
    ) -> Result<bool, Error> {
        let route = self.route(&trigger.job)?;
        let id = [WorkId::new(WorkKind::Trigger, &*trigger.job, &*trigger.key)];
        self.set_trigger_when(trigger, |exists| match read {
            // This is read after the row was loaded. A change between the two gives the row a new
            // revision, so the save is refused and this is asked again.
            Some(read) if exists => {
                Ok(route.store().triggers(&id)?.pop().is_some_and(|it| it.is_set_like(read)))
            }
            Some(_) => Ok(false),
            None => Ok(!exists),
        })
    }

    /// When the trigger would run if it were set now. It changes nothing. For a trigger that
    /// exists, this can differ from [`Schedule::upcoming`]: a shorter period counts from the last
    /// occurrence, and so may be due at once.
    ///
    /// # Errors
    ///
    /// Those of [`set_trigger`](Self::set_trigger).
    pub fn preview_trigger(&self, trigger: &Trigger) -> Result<NextRuns, Error> {
        let route = self.route(&trigger.job)?;
        check_may_be_set(route, trigger)?;
        let id = WorkId::new(WorkKind::Trigger, &*trigger.job, &*trigger.key);
        let (now, mut stored) = route.store().load(Purpose::Request, &[id])?;
        let mut recurrence = stored.pop().flatten().unwrap_or_default();
        set_schedule(&mut recurrence, &Arc::new(trigger.schedule.clone()), now);
        Ok(NextRuns::of(&recurrence, now))
    }

    /// `may_set` is told whether the trigger exists.
    fn set_trigger_when(
        &self,
        trigger: Trigger,
        may_set: impl Fn(bool) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        let route = self.route_to_change(&trigger.job)?;
        check_may_be_set(route, &trigger)?;
        let Trigger { job, key, schedule, payload } = trigger;
        let (schedule, payload) = (Arc::new(schedule), Arc::<[u8]>::from(payload));
        self.change_trigger(route, &job, &key, may_set, |save, now| {
            set_schedule(&mut save.recurrence, &schedule, now);
            save.payload = Some(Arc::clone(&payload));
        })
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
        route.note_deleted(job, deleted.detached);
        Ok(deleted.count > 0)
    }

    /// [`pause`](Self::pause) for one trigger. False if there is no such trigger.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn pause_trigger(&self, job: &str, key: &str) -> Result<bool, Error> {
        let pause = |save: &mut Save, now| save.recurrence.pause(now);
        self.change_existing_trigger(job, key, pause)
    }

    /// [`resume`](Self::resume) for one trigger. False if there is no such trigger.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn resume_trigger(&self, job: &str, key: &str) -> Result<bool, Error> {
        self.change_existing_trigger(job, key, |save, now| save.recurrence.resume(now))
    }

    /// [`run_now`](Self::run_now) for one trigger. It runs even if the trigger is paused, but waits
    /// while its job is. False if there is no such trigger.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn run_trigger_now(&self, job: &str, key: &str) -> Result<bool, Error> {
        let request = |save: &mut Save, now| save.recurrence.request_run(now);
        self.change_existing_trigger(job, key, request)
    }

    /// False if there is no such trigger.
    fn change_existing_trigger(
        &self,
        job: &str,
        key: &str,
        edit: impl Fn(&mut Save, Now),
    ) -> Result<bool, Error> {
        let only_if_it_exists = |exists| Ok(exists);
        self.change_trigger(self.route_to_change(job)?, job, key, only_if_it_exists, edit)
    }

    /// Edits or creates a trigger if `may_change`, which is told whether it exists.
    fn change_trigger(
        &self,
        route: &Route,
        job: &str,
        key: &str,
        may_change: impl Fn(bool) -> Result<bool, Error>,
        edit: impl Fn(&mut Save, Now),
    ) -> Result<bool, Error> {
        check_key(key)?;
        let (id, mut edited_at) = (WorkId::new(WorkKind::Trigger, job, key), None);
        let saved = route.client.update_one(&id, |stored, now| {
            edited_at = Some(now);
            if !may_change(stored.is_some())? {
                return Ok(None);
            }
            let mut save = Save::new(id.clone(), stored.unwrap_or_default());
            edit(&mut save, now);
            Ok(Some(save))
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

fn check_may_be_set(route: &Route, trigger: &Trigger) -> Result<(), Error> {
    trigger.check()?;
    check_on_demand(route, &trigger.job)?;
    let (_, rows) = route.store().load(Purpose::Request, &[WorkId::job(&*trigger.job)])?;
    if rows.iter().flatten().any(|row| row.schedule.is_some()) {
        return Err(job_recurs(&trigger.job));
    }
    Ok(())
}

fn set_schedule(recurrence: &mut Recurrence, schedule: &Arc<Schedule>, now: Now) {
    if recurrence.readable_schedule() != Some(schedule) {
        recurrence.edit(schedule, now);
    }
    recurrence.defect = None;
}

/// Keeps this process from starting what it claimed before the change.
fn release_claim(route: &Route, job: &str, key: &str) {
    route.tell_runner(job, || {
        Change::Outdated(WorkSelection::keys(WorkKind::Trigger, vec![key.into()]))
    });
}
