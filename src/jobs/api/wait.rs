//! Waiting for a one-shot to end.

use std::time::Duration;

use super::enqueue::check_on_demand;
use super::jobs::Jobs;
use crate::error::Error;
use crate::jobs::model::limits::check_key;
use crate::jobs::model::one_shot::OneShotStatus;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::reply::PendingReply;

impl Jobs {
    /// The one-shot once it has succeeded or failed for good, or as it is when the timeout passes.
    /// `None` if there is none: it was cancelled, or it succeeded and was not
    /// [kept](crate::Job::keep_successes).
    ///
    /// If the job keeps its successes, this hears of the end as fast as an enqueue is heard, and
    /// otherwise within a poll interval. Any number of waiters need no more connections than one.
    /// The timeout is in real time, even under a manual clock.
    ///
    /// ```
    /// use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor};
    /// use std::time::Duration;
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(1)?;
    /// let jobs = Jobs::new(&executor);
    /// let export = Job::on_demand("export", |run| Ok(run.set_output("exports/7.csv")?));
    /// jobs.add(export.keep_successes(Duration::from_secs(3600)))?;
    ///
    /// let key = jobs.enqueue(OneShot::new("export"))?;
    /// let ended = jobs.wait("export", &key, Duration::from_secs(30))?.unwrap();
    /// assert_eq!(ended.output.unwrap(), b"exports/7.csv");
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Store` only if the database is still failing when the timeout passes. `InvalidInput` if this
    /// process has the job as a recurring one. `UnknownJob` from the memory store alone.
    pub fn wait(
        &self,
        job: &str,
        key: &str,
        timeout: Duration,
    ) -> Result<Option<OneShotStatus>, Error> {
        self.begin_wait(job, key, timeout)?.wait()
    }

    /// [`wait`](Self::wait) without blocking, for any runtime. Dropping the future ends the wait.
    ///
    /// # Errors
    ///
    /// Those of `wait`.
    pub fn wait_async(
        &self,
        job: &str,
        key: &str,
        timeout: Duration,
    ) -> impl Future<Output = Result<Option<OneShotStatus>, Error>> + Send + 'static + use<> {
        self.begin_wait(job, key, timeout).unwrap_or_else(|error| PendingReply::ready(Err(error)))
    }

    fn begin_wait(
        &self,
        job: &str,
        key: &str,
        timeout: Duration,
    ) -> Result<PendingReply<Option<OneShotStatus>>, Error> {
        let route = self.route(job)?;
        check_key(key)?;
        check_on_demand(route, job)?;
        Ok(route.waiters.wait(WorkId::new(WorkKind::OneShot, job, key), timeout))
    }
}
