//! Pausing, resuming, running on request and rescheduling.

use std::sync::Arc;
use std::time::SystemTime;

use super::jobs::Jobs;
use super::route::Route;
use crate::error::Error;
use crate::jobs::model::limits::{invalid, unknown_job};
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::WorkId;
use crate::jobs::runner::core::event::{Change, WorkSelection};
use crate::jobs::store::queue::Save;
use crate::jobs::store::subscription::Notice;
use crate::schedule::Schedule;
use crate::time::system_time_of;

impl Jobs {
    /// Starts no more runs or retries of a job, in any process, until it is resumed. Another
    /// process may still start what it has just claimed.
    ///
    /// # Errors
    ///
    /// `UnknownJob` if the store does not know it.
    pub fn pause(&self, job: &str) -> Result<(), Error> {
        let route = self.control(job, |save, now| {
            save.recurrence.pause(now);
            Ok(())
        })?;
        route.tell_runner(job, || Change::Outdated(WorkSelection::All));
        Ok(())
    }

    /// Ends a pause. [`MissedRuns`](crate::MissedRuns) decides on the occurrences that it covered:
    /// `Skip` drops them all. None runs that an edit during the pause has taken off the schedule.
    /// Nor does any if the schedule ended over a day ago, except under `CatchUp`.
    ///
    /// # Errors
    ///
    /// `UnknownJob` if the store does not know it.
    pub fn resume(&self, job: &str) -> Result<(), Error> {
        let route = self.control(job, |save, now| {
            save.recurrence.resume(now);
            Ok(())
        })?;
        route.announce(job);
        Ok(())
    }

    /// [`pause`](Self::pause) for every job, as in a maintenance window. It holds jobs that are added
    /// later too, and leaves [`per_process`](crate::Job::per_process) jobs alone. It is apart from
    /// each job's own pause, which outlasts it.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn pause_all(&self) -> Result<(), Error> {
        let route = self.if_changeable(self.main_route())?;
        route.store().set_pause_of_all(true)?;
        route.tell_runner_of_all(|| Change::Outdated(WorkSelection::All));
        Ok(())
    }

    /// Ends [`pause_all`](Self::pause_all). The occurrences that it covered are treated as
    /// [`resume`](Self::resume) treats them.
    ///
    /// # Errors
    ///
    /// Only those that every call has.
    pub fn resume_all(&self) -> Result<(), Error> {
        let route = self.if_changeable(self.main_route())?;
        route.store().set_pause_of_all(false)?;
        route.tell_runner_of_all(|| Change::Unknown);
        route.store().announce(Notice::of_every_job());
        Ok(())
    }

    /// When [`pause_all`](Self::pause_all) began, if it is in force.
    ///
    /// # Errors
    ///
    /// Only `Store`.
    pub fn all_paused_since(&self) -> Result<Option<SystemTime>, Error> {
        let pause = self.main_route().store().pause_of_all()?;
        Ok(if pause.is_on { pause.since.map(system_time_of) } else { None })
    }

    /// Adds one run of a recurring job, even if it is paused, and leaves its schedule alone.
    ///
    /// Calls during a run queue one more between them. The run takes the place of a waiting retry,
    /// except under `catch-up`, where that occurrence gets its attempts afterwards. If such an
    /// occurrence has a checkpoint, the run is its next attempt.
    ///
    /// # Errors
    ///
    /// `UnknownJob` if the store does not know it, and `InvalidInput` if it is on demand.
    pub fn run_now(&self, job: &str) -> Result<(), Error> {
        let route = self.control(job, |save, now| {
            check_recurs(job, &save.recurrence)?;
            save.recurrence.request_run(now);
            Ok(())
        })?;
        route.announce(job);
        Ok(())
    }

    /// Puts a recurring job on another schedule, from now. An occurrence that is due or running is
    /// kept. In a database the change lasts until the code declares a different schedule.
    ///
    /// # Errors
    ///
    /// Those of [`run_now`](Self::run_now), and `InvalidSchedule` for a zero period or a schedule
    /// with no run left.
    pub fn reschedule(&self, job: &str, schedule: Schedule) -> Result<(), Error> {
        let schedule = Arc::new(schedule);
        let route = self.control(job, |save, now| {
            check_recurs(job, &save.recurrence)?;
            save.recurrence.reschedule(&schedule, now)
        })?;
        route.announce(job);
        Ok(())
    }

    /// Changes the row of any job that the store knows. One that has only work gets a row.
    fn control(
        &self,
        job: &str,
        edit: impl Fn(&mut Save, Now) -> Result<(), Error>,
    ) -> Result<&Route, Error> {
        let (route, id) = (self.route_to_change(job)?, WorkId::job(job));
        let saved = route.client.update_one(&id, |stored, now| {
            if stored.is_none() && route.client.health(Some(job))?.is_empty() {
                return Err(unknown_job(job));
            }
            let mut save = Save::new(id.clone(), stored.unwrap_or_default());
            edit(&mut save, now)?;
            Ok(Some(save))
        })?;
        if let Some(save) = saved {
            self.0.listeners.tell(&save.records);
        }
        Ok(route)
    }
}

fn check_recurs(job: &str, recurrence: &Recurrence) -> Result<(), Error> {
    if recurrence.schedule.is_some() {
        return Ok(());
    }
    Err(invalid(format!("job {job:?} is on demand and has no schedule; enqueue a one-shot")))
}
