//! Gathering all that a store knows of its jobs, in calls of bounded size.

use std::collections::HashMap;

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::health::{JobHealth, MOST_COUNTED};
use crate::jobs::model::limits::successor;
use crate::jobs::model::query::KeyRange;
use crate::jobs::model::recurrence::pause::OuterPause;
use crate::jobs::model::status::{JobStatus, JobSummary};
use crate::jobs::model::time::Now;
use crate::jobs::model::work::WorkKind;
use crate::jobs::store::fleet::BlockedJob;

const JOBS_IN_A_CALL: usize = 2000;

impl StoreClient {
    /// Of one job or of all, in order of name.
    pub fn health(&self, job: Option<&str>) -> Result<Vec<JobHealth>, Error> {
        let (now, summaries) = self.summaries(job, MOST_COUNTED)?;
        let mut blocked_in: HashMap<_, Vec<_>> = HashMap::new();
        for BlockedJob { job, instance_name } in self.store.blocked_jobs()? {
            blocked_in.entry(job).or_default().push(instance_name);
        }
        let health = |summary: JobSummary| {
            let blocked_in = blocked_in.get(&*summary.name).map_or(&[][..], Vec::as_slice);
            JobHealth::of(summary, blocked_in, now)
        };
        Ok(summaries.into_iter().map(health).collect())
    }

    /// From the job's row alone, which is all that a recurring job has.
    #[cfg(feature = "metrics")]
    pub fn health_without_backlog(&self, job: &str) -> Result<Vec<JobHealth>, Error> {
        let (now, summaries) = self.store.jobs(&KeyRange::only(job), 1)?;
        Ok(summaries.into_iter().map(|summary| JobHealth::of(summary, &[], now)).collect())
    }

    /// Of one job or of all, in order of name.
    pub fn statuses(&self, job: Option<&str>) -> Result<Vec<JobStatus>, Error> {
        let (now, summaries) = self.summaries(job, u64::MAX)?;
        Ok(summaries.into_iter().map(|summary| JobStatus::of(summary, now)).collect())
    }

    /// Summarizes one job or all, including names that have work but no job's row. A backlog's
    /// counts may stop at `most`.
    ///
    /// An outcome that commits between the two reads must not show a run as both counted and still
    /// waiting, so the counters are read before the backlogs.
    fn summaries(&self, job: Option<&str>, most: u64) -> Result<(Now, Vec<JobSummary>), Error> {
        let mut names = job.map_or_else(KeyRange::default, KeyRange::only);
        let mut summaries = Vec::new();
        let now = loop {
            let (now, page) = self.store.jobs(&names, JOBS_IN_A_CALL)?;
            let next = page.get(JOBS_IN_A_CALL - 1).map(|last| successor(&last.name));
            summaries.extend(page);
            let Some(next) = next else { break now };
            names.first = next;
        };
        let with_work =
            job.map_or_else(|| self.store.jobs_with_work(), |job| Ok(vec![job.to_owned()]))?;
        let with_rows = summaries.len();
        for names in with_work.chunks(if most > MOST_COUNTED { 10 } else { 200 }) {
            for (name, (backlog, runners)) in names.iter().zip(self.store.backlogs(names, most)?) {
                let has_work =
                    backlog.waiting + backlog.running + backlog.failed + backlog.triggers > 0;
                if !has_work {
                    continue;
                }
                match summaries[..with_rows].binary_search_by(|it| it.name.cmp(name)) {
                    Ok(index) => summaries[index].backlog = backlog,
                    Err(_) => summaries.push(JobSummary {
                        name: name.clone(),
                        backlog,
                        runners,
                        ..JobSummary::default()
                    }),
                }
            }
        }
        if summaries.len() > with_rows {
            let pauses = OuterPause::all_of(WorkKind::Occurrence, self.store.pause_of_all()?, None);
            summaries[with_rows..]
                .iter_mut()
                .for_each(|it| it.recurrence.outer_pauses = pauses.clone());
        }
        summaries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Ok((now, summaries))
    }
}
