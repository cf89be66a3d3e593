//! Once nothing changes any more, the public calls report what the ledger has seen.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::history::identity_of;
use super::ledger::{Ledger, ledger, rows_of};
use crate::error::Error;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::simulation::groups::Role;
use crate::jobs::simulation::workload::{HOT_KEY, ON_DEMAND, serial_of};
use crate::jobs::{JobStatus, Jobs, OneShotState, Page, Query};

pub fn check_what_the_calls_read(jobs: &Jobs) {
    let mut history: Vec<_> =
        read_all(Query::all(), |query| jobs.history(query)).iter().map(identity_of).collect();
    let mut stored: Vec<_> = ledger().history.stored().collect();
    history.sort_unstable();
    stored.sort_unstable();
    assert!(history == stored, "the history is not what was written");

    let mut listed = BTreeMap::new();
    for it in read_all(Query::all(), |query| jobs.one_shots(query)) {
        let row = (serial_of(&it.payload), it.attempts, it.state == OneShotState::Failed);
        listed.insert(WorkId::new(WorkKind::OneShot, it.job, it.key), row);
    }
    let rows = ledger().one_shots.clone().into_iter();
    let rows = rows.map(|(work, row)| (work, (row.serial, row.attempts, row.has_failed)));
    assert_eq!(listed, rows.collect(), "the list of one-shots");

    let names: Vec<Arc<str>> = ledger().jobs.keys().cloned().collect();
    for name in names {
        if ledger().job_row(&name).is_some() {
            let status = jobs.status(&name).expect("the link works");
            ledger().check_backlog(&status);
            ledger().check_counters(&status);
        }
    }
    check_narrow_queries(jobs);
    ON_DEMAND.into_iter().for_each(|job| check_groups(jobs, job));
}

/// Each of these queries has statements of its own, which the application's reads may have missed.
fn check_narrow_queries(jobs: &Jobs) {
    let job = ON_DEMAND[0];
    let query = || Query::job(job);
    let all = read_all(query(), |query| jobs.one_shots(query));
    // A lease that a dead process left may expire between two calls, which changes its state.
    let has_leases = !ledger().leased.is_empty();
    for state in [OneShotState::Retrying, OneShotState::Failed] {
        let listed = read_all(query().state(state), |query| jobs.one_shots(query));
        let expected = all.iter().filter(|it| it.state == state).count();
        assert!(listed.len() == expected || has_leases, "the one-shots that are {state:?}");
    }
    let by_key = read_all(query().key(HOT_KEY), |query| jobs.one_shots(query));
    assert_eq!(by_key.len(), all.iter().filter(|it| it.key == HOT_KEY).count());
    let dead = jobs.failed(job, usize::MAX).expect("the link works");
    assert_eq!(dead.len(), all.iter().filter(|it| it.state == OneShotState::Failed).count());

    let count_stored = |key: Option<&str>| {
        let is_match = |work: &WorkId| *work.job == *job && key.is_none_or(|key| *work.key == *key);
        ledger().history.stored().filter(|(work, ..)| is_match(work)).count()
    };
    assert_eq!(read_all(query(), |query| jobs.history(query)).len(), count_stored(None));
    let of_key = read_all(query().key(HOT_KEY), |query| jobs.history(query));
    assert_eq!(of_key.len(), count_stored(Some(HOT_KEY)), "the history of a key");

    let triggers = read_all(Query::all(), |query| jobs.triggers(query));
    let stored = ledger().series.keys().filter(|work| work.kind == WorkKind::Trigger).count();
    assert_eq!(triggers.len(), stored, "the list of triggers");
    for failing in read_all(query().failed(), |query| jobs.triggers(query)) {
        assert!(failing.last_error.is_some(), "{failing:?} has not failed");
    }
    // A process that has died shows for as long as its heartbeat lasts.
    let instances = jobs.instances().expect("the link works");
    for run in jobs.running().expect("the link works") {
        assert!(instances.iter().any(|it| it.name == run.instance), "{run:?} has no process");
    }
}

fn check_groups(jobs: &Jobs, job: &'static str) {
    // For each group, how many members it has and how many of those have failed.
    let mut expected = BTreeMap::<String, (usize, u64)>::new();
    for (_, row) in rows_of(&ledger().one_shots, WorkKind::OneShot, job) {
        if let Some(Role::Member(group)) = row.role {
            let (members, failed) = expected.entry(group.name()).or_default();
            (*members, *failed) = (*members + 1, *failed + u64::from(row.has_failed));
        }
    }
    let mut listed = BTreeMap::new();
    for group in read_all(Query::job(job), |query| jobs.groups(query)) {
        let members = read_all(Query::job(job).group(&*group.name), |query| jobs.one_shots(query));
        listed.insert(group.name, (members.len(), group.failed));
    }
    // A pause that was on its way during the drain may have committed since.
    for group in ledger().paused_groups().into_iter().filter(|group| group.job == job) {
        expected.entry(group.name()).or_default();
    }
    assert_eq!(listed, expected, "the groups of {job}");
}

fn read_all<T>(query: Query, read: impl Fn(&Query) -> Result<Page<T>, Error>) -> Vec<T> {
    let (mut items, mut query) = (Vec::new(), query.limit(500));
    loop {
        let page = read(&query).expect("the link works");
        items.extend(page.items);
        let Some(cursor) = page.next else { return items };
        query = query.after(cursor);
    }
}

impl Ledger {
    fn check_backlog(&self, status: &JobStatus) {
        let job = &status.name;
        let one_shots = rows_of(&self.one_shots, WorkKind::OneShot, job);
        let failed = one_shots.filter(|(_, row)| row.has_failed).count() as u64;
        let triggers = rows_of(&self.series, WorkKind::Trigger, job).count() as u64;
        assert_eq!((status.failed, status.triggers), (failed, triggers), "the backlog of {job}");
    }

    /// The counters agree with the history. A timeout is counted when it passes, and not again
    /// when its run ends.
    fn check_counters(&self, status: &JobStatus) {
        let job = &self.jobs[&*status.name];
        // Runs that end while a job has no row are counted nowhere.
        if job.removed_at.is_some() {
            return;
        }
        let (mut successes, mut failures, mut possible_failures) = (0, 0, job.stranded);
        for attempt in job.attempts.iter().map(|&id| &self.attempts[id]) {
            successes += u64::from(attempt.outcome == Some(Outcome::Success));
            if attempt.has_failed() || attempt.gave_work_up() || attempt.lease.is_timed_out {
                failures += 1;
            } else if attempt.detached.is_some() {
                // The checks do not see whether the lease of a deleted row was marked as timed out.
                let body = attempt.body.as_ref();
                let times_out_at = body.and_then(|body| Some(body.started + body.timeout?));
                possible_failures +=
                    u64::from(times_out_at.is_some() && times_out_at <= self.ran_until(attempt));
            }
        }
        assert_eq!(status.successes, successes, "the successes of {}", status.name);
        let expected = failures..=failures + possible_failures;
        assert!(expected.contains(&status.failures), "{status} should have {expected:?} failures");
    }
}
