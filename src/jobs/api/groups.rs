//! Listing and pausing groups.

use super::enqueue::check_on_demand;
use super::jobs::Jobs;
use super::route::Route;
use crate::error::Error;
use crate::jobs::model::cursor::{Cursor, Position};
use crate::jobs::model::group::GroupStatus;
use crate::jobs::model::limits::{check_group, job_recurs, unknown_job};
use crate::jobs::model::query::{CheckedQuery, List, Page, Query};
use crate::jobs::runner::core::event::{Change, WorkSelection};

impl Jobs {
    /// The job's groups that have one-shots or are paused, by name. [`Query::key_prefix`] filters
    /// the names, and [`Query::failed`] keeps those with dead letters.
    ///
    /// ```
    /// use punctual::{Job, Jobs, OneShot, Query, ScheduledThreadPoolExecutor};
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(1)?;
    /// let jobs = Jobs::new(&executor);
    /// jobs.add(Job::on_demand("webhook", |_| Ok(())))?;
    /// jobs.pause_group("webhook", "acme")?;
    /// jobs.enqueue(OneShot::new("webhook").group("acme"))?;
    ///
    /// let acme = &jobs.groups(&Query::job("webhook"))?.items[0];
    /// assert_eq!((&*acme.name, acme.paused, acme.waiting), ("acme", true, 1));
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidInput` for a query with no job, or with a key, a state or a time, for a limit out of
    /// range, and for a cursor of another query.
    pub fn groups(&self, query: &Query) -> Result<Page<GroupStatus>, Error> {
        let CheckedQuery { job, mut filter, limit, after, fingerprint, .. } =
            query.checked(List::Groups)?;
        let job = job.unwrap_or_default();
        if let Some(after) = after {
            filter.keys.first = filter.keys.first.max(after.next().key);
        }
        let mut items = self.route(&job)?.store().groups(&job, &filter, limit + 1)?;
        let next = items.get(limit).map(|_| {
            Cursor::new(
                fingerprint,
                Position { key: items[limit - 1].name.clone(), ..Position::default() },
            )
        });
        items.truncate(limit);
        // A group may have emptied since its name was read.
        items.retain(|it| it.paused || it.waiting + it.running + it.failed > 0);
        Ok(Page { items, next })
    }

    /// [`pause`](Self::pause) for one group, which need not have any one-shots yet.
    ///
    /// # Errors
    ///
    /// `UnknownJob` if the store does not know the job, and `InvalidInput` if it recurs.
    pub fn pause_group(&self, job: &str, group: &str) -> Result<(), Error> {
        let route = self.set_group_paused(job, group, true)?;
        route.tell_runner(job, || Change::Outdated(WorkSelection::All));
        route.announce(job);
        Ok(())
    }

    /// Ends [`pause_group`](Self::pause_group). It does nothing to a group that is not paused.
    ///
    /// # Errors
    ///
    /// Those of `pause_group`.
    pub fn resume_group(&self, job: &str, group: &str) -> Result<(), Error> {
        self.set_group_paused(job, group, false)?.announce(job);
        Ok(())
    }

    fn set_group_paused(&self, job: &str, group: &str, is_paused: bool) -> Result<&Route, Error> {
        let route = self.route_to_change(job)?;
        check_group(group)?;
        check_on_demand(route, job)?;
        if route.spec(job).is_none() {
            let is_paused_now = || {
                let page = self.groups(&Query::job(job).group(group))?;
                Ok::<_, Error>(page.items.iter().any(|it| it.paused))
            };
            match route.client.health(Some(job))?.pop() {
                // A job that no process has added is forgotten with its last one-shot, but a pause stays.
                None if !is_paused_now()? => return Err(unknown_job(job)),
                Some(health) if health.schedule.is_some() && is_paused => {
                    return Err(job_recurs(job));
                }
                _ => {}
            }
        }
        route.store().set_group_paused(job, group, is_paused)?;
        Ok(route)
    }
}
