//! What the jobs and the processes are doing now.

use std::collections::BTreeMap;

use super::jobs::Jobs;
use super::route::Route;
use crate::error::Error;
use crate::jobs::model::health::JobHealth;
use crate::jobs::model::history::{ActiveRun, Instance};
use crate::jobs::model::limits::{shut_down, unknown_job};
use crate::jobs::model::status::JobStatus;
use crate::jobs::model::work::WorkKind;
use crate::time::system_time_of;

impl Jobs {
    /// For a readiness probe: `Ok` if the store answers and this process, if it runs jobs, has not
    /// shut down. It reads one row, and says nothing of the jobs' [`health`](Self::health).
    ///
    /// # Errors
    ///
    /// `Shutdown` or `Store`.
    pub fn ping(&self) -> Result<(), Error> {
        if self.is_shut_down() {
            return Err(shut_down());
        }
        self.main_route().store().pause_of_all().map(drop)
    }

    /// The condition of every job that the store knows, in order of name. It is cheap with any
    /// number of one-shots and triggers, so this is what health checks and dashboards should poll.
    ///
    /// ```
    /// use punctual::{Health, Job, Jobs, ManualClock, ScheduledThreadPoolExecutor};
    /// use std::time::{Duration, UNIX_EPOCH};
    ///
    /// let clock = ManualClock::starting_at(UNIX_EPOCH);
    /// let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.add(Job::recurring("backup", "every 1h".parse()?, |_| Err("the disk is full".into())))?;
    /// assert_eq!(jobs.health()?[0].state, Health::Healthy);
    ///
    /// clock.advance(Duration::from_secs(3600));
    /// assert_eq!(jobs.health()?[0].state, Health::Failing);
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Only `Store`.
    pub fn health(&self) -> Result<Vec<JobHealth>, Error> {
        self.of_every_job(|route| route.client.health(None), |health| &health.name)
    }

    /// The status of one job. It counts one-shots and triggers exactly, so it slows down as they
    /// grow. It can still be read after shutdown.
    ///
    /// # Errors
    ///
    /// `UnknownJob` if the store does not know it.
    pub fn status(&self, job: &str) -> Result<JobStatus, Error> {
        self.route(job)?.client.statuses(Some(job))?.pop().ok_or_else(|| unknown_job(job))
    }

    /// The [`status`](Self::status) of every job that the store knows, in order of name.
    ///
    /// # Errors
    ///
    /// Only `Store`.
    pub fn statuses(&self) -> Result<Vec<JobStatus>, Error> {
        self.of_every_job(|route| route.client.statuses(None), |status| &status.name)
    }

    /// The runs in progress, oldest first. One in another process shows within a poll interval of
    /// its start.
    ///
    /// # Errors
    ///
    /// Only `Store`.
    pub fn running(&self) -> Result<Vec<ActiveRun>, Error> {
        let mut all = Vec::new();
        for route in self.routes() {
            all.extend(route.store().runs_of_others(route.client.instance)?);
            all.extend(route.runner.iter().flat_map(|runner| runner.runs()).map(|run| ActiveRun {
                job: run.work.job.to_string(),
                key: run.work.key.to_string(),
                attempt: run.attempt,
                started_at: system_time_of(run.started_at),
                instance: route.client.instance_name.to_string(),
                timed_out: run.timed_out,
                abandoned: run.is_abandoned,
                cancelled: run.is_cancelled,
                is_trigger: run.work.kind == WorkKind::Trigger,
                progress: run.progress.map(|it| (it.done, it.total)),
                expected_end: run.progress.and_then(|it| it.expected_end).map(system_time_of),
                token: run.token,
            }));
        }
        all.sort_by_key(|run| run.started_at);
        Ok(all)
    }

    /// The live processes that run jobs, oldest first. One whose heartbeat has been silent for a
    /// lease is gone.
    ///
    /// # Errors
    ///
    /// Only `Store`.
    pub fn instances(&self) -> Result<Vec<Instance>, Error> {
        let mut by_id = BTreeMap::<_, Instance>::new();
        for route in self.routes() {
            for (id, instance) in route.store().instances()? {
                // This process is in both stores if it has `per_process` jobs.
                let jobs = &mut by_id.entry(id).or_insert_with(|| instance.clone()).jobs;
                jobs.extend(instance.jobs);
                jobs.sort_unstable();
                jobs.dedup();
            }
        }
        let mut all: Vec<_> = by_id.into_values().collect();
        all.sort_by_key(|instance| instance.started_at);
        Ok(all)
    }

    /// A `per_process` job hides a stored one of the same name.
    fn of_every_job<T>(
        &self,
        read: impl Fn(&Route) -> Result<Vec<T>, Error>,
        name: fn(&T) -> &String,
    ) -> Result<Vec<T>, Error> {
        let mut by_name = BTreeMap::new();
        for route in self.routes() {
            by_name.extend(read(route)?.into_iter().map(|item| (name(&item).clone(), item)));
        }
        Ok(by_name.into_values().collect())
    }
}
