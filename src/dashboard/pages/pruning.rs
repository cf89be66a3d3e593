//! What a page of the history says about runs that have been pruned.

use std::collections::BTreeSet;
use std::time::SystemTime;

use crate::dashboard::view::format::quoted;
use crate::dashboard::view::time::When;
use crate::error::Error;
use crate::jobs::{Jobs, Outcome, Page, RunRecord};

const PRUNED_APART: &str = "Successes and failures are pruned apart, so one may outlast the other.";

pub(super) struct Pruning {
    /// The time from which the history is complete, if it is one job's and has been pruned.
    pub complete_from: Option<SystemTime>,
    /// `None` unless runs are missing from the time that the page covers.
    pub note: Option<String>,
}

impl Pruning {
    /// `since` is where the list ends, if this is its last page.
    pub fn of_job(
        jobs: &Jobs,
        job: &str,
        page: &Page<RunRecord>,
        since: SystemTime,
    ) -> Result<Self, Error> {
        let (complete_from, mut note) = (jobs.history_start(job)?, None);
        if let Some(start) = complete_from
            && covered_from(page, since) < start
        {
            let start = When::new(start, start).exact;
            note = Some(format!("Some runs from before {start} have been pruned. {PRUNED_APART}"));
        }
        Ok(Self { complete_from, note })
    }

    pub fn of_all_jobs(
        jobs: &Jobs,
        page: &Page<RunRecord>,
        since: SystemTime,
        only_failed: bool,
    ) -> Result<Self, Error> {
        // Until the last page, only failures are worth a note. They look like an outage where the
        // successes have gone.
        let may_mislead = |run: &&RunRecord| {
            page.next.is_none() || (run.outcome != Outcome::Success && !only_failed)
        };
        let mut pruned = Vec::new();
        for job in BTreeSet::from_iter(page.items.iter().filter(may_mislead).map(|run| &run.job)) {
            if jobs.history_start(job)?.is_some_and(|start| covered_from(page, since) < start) {
                pruned.push(quoted(job));
            }
        }
        let note = format!("Some runs of {} have been pruned. {PRUNED_APART}", pruned.join(", "));
        Ok(Self { complete_from: None, note: (!pruned.is_empty()).then_some(note) })
    }

    pub fn may_have_gaps_around(&self, run: &RunRecord) -> bool {
        self.complete_from.is_some_and(|start| run.started_at < start)
    }
}

/// A page that others follow covers the time back to its last row.
fn covered_from(page: &Page<RunRecord>, since: SystemTime) -> SystemTime {
    match (page.items.last(), &page.next) {
        (Some(last), Some(_)) => last.started_at,
        _ => since,
    }
}
