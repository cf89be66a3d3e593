//! Finding the causes behind a job's health.

use super::jobs::Jobs;
use crate::error::Error;
use crate::jobs::model::health::{Health, JobHealth};
use crate::jobs::model::history::ActiveRun;
use crate::jobs::model::query::Query;
use crate::jobs::model::reason::Reason;

impl Jobs {
    /// Everything that is wrong with a job, worst first. It reads the dead letter, trigger or run
    /// that each reason names, so it makes up to three more calls than [`health`](Self::health).
    ///
    /// A paused job's failures are among its reasons, though its state is `Paused`.
    ///
    /// ```
    /// use punctual::{Job, Jobs, ManualClock, OneShot, Reason, ScheduledThreadPoolExecutor};
    /// use std::time::{Duration, UNIX_EPOCH};
    ///
    /// let clock = ManualClock::starting_at(UNIX_EPOCH);
    /// let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.add(Job::on_demand("mail", |_| Err("no such mailbox".into())))?;
    /// jobs.enqueue(OneShot::new("mail").key("user-7"))?;
    /// clock.advance(Duration::from_secs(1));
    ///
    /// let reasons = jobs.reasons(&jobs.health()?[0])?;
    /// assert!(matches!(&reasons[..], [Reason::DeadLetters { key, .. }] if key == "user-7"));
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Only `Store`.
    pub fn reasons(&self, job: &JobHealth) -> Result<Vec<Reason>, Error> {
        let (symptoms, mut reasons) = (&job.symptoms, Vec::new());
        if job.state == Health::NoRunner {
            reasons.push(Reason::NoRunner);
        }
        if job.is_blocked() {
            reasons.push(Reason::Blocked { instances: job.blocked_on.clone() });
        }
        if symptoms.has_timed_out_run {
            let is_stuck = |run: &ActiveRun| run.job == job.name && run.timed_out && !run.abandoned;
            reasons.push(Reason::TimedOut { run: self.running()?.into_iter().find(is_stuck) });
        }
        // Any of the reasons above explains a wait.
        if symptoms.is_overdue && reasons.is_empty() {
            reasons.push(Reason::Overdue { wait: job.overdue.unwrap_or_default() });
        }
        if let Some(defect) = &symptoms.defect {
            reasons.push(Reason::Unreadable { trigger: None, error: defect.to_string() });
        }
        if job.failed > 0 {
            reasons.extend(self.newest_dead_letter(&job.name)?);
        }
        if let Some(error) = &symptoms.undecoded_error {
            reasons.push(Reason::Undecoded { error: error.to_string() });
        }
        if symptoms.has_failing_triggers {
            reasons.extend(self.first_failing_trigger(&job.name)?);
        }
        // The last attempt of a stuck job is the run that is stuck.
        if let Some(error) = symptoms.last_attempt_error.as_deref()
            && !job.stuck
            && reasons.iter().all(|reason| reason.error() != Some(error))
        {
            reasons.push(Reason::LastAttemptFailed { error: error.to_owned() });
        }
        Ok(reasons)
    }

    fn newest_dead_letter(&self, job: &str) -> Result<Option<Reason>, Error> {
        let newest = self.one_shots(&Query::job(job).failed().limit(1))?.items.pop();
        Ok(newest
            .map(|it| Reason::DeadLetters { key: it.key, error: it.error.unwrap_or_default() }))
    }

    fn first_failing_trigger(&self, job: &str) -> Result<Option<Reason>, Error> {
        let mut page = self.triggers(&Query::job(job).failed().limit(1))?;
        let Some(trigger) = page.items.pop() else { return Ok(None) };
        let (key, error) = (trigger.key, trigger.last_error.unwrap_or_default());
        Ok(Some(match trigger.schedule {
            Some(_) => Reason::FailingTrigger { key, error, has_others: page.next.is_some() },
            None => Reason::Unreadable { trigger: Some(key), error },
        }))
    }
}
