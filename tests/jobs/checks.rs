//! Short ways to read lists and to check refusals.

use std::fmt::Debug;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use punctual::{
    Error, ErrorKind, Health, JobHealth, OneShotStatus, Outcome, Page, Query, RunRecord,
    TriggerStatus,
};

use crate::rig::{Rig, start};

/// Follows the cursors to the end of a list.
#[track_caller]
pub fn every_item<T>(query: &Query, list: impl Fn(&Query) -> Result<Page<T>, Error>) -> Vec<T> {
    let mut page = list(query).unwrap();
    let mut items = Vec::new();
    loop {
        items.append(&mut page.items);
        let Some(cursor) = page.next else { return items };
        page = list(&query.clone().after(cursor)).unwrap();
    }
}

/// The call failed with this kind of error, and its message has these words.
#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{words:?} is missing from: {error}");
}

#[track_caller]
pub fn assert_invalid<T: Debug>(result: Result<T, Error>, words: &str) {
    assert_refused(result, ErrorKind::InvalidInput, words);
}

/// Whole minutes since the manual clock's start.
pub fn minutes(times: impl IntoIterator<Item = SystemTime>) -> Vec<u64> {
    times.into_iter().map(|time| time.duration_since(start()).unwrap().as_secs() / 60).collect()
}

impl Rig {
    /// The start of this second, which every store keeps exactly.
    pub fn this_second(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(self.now().duration_since(UNIX_EPOCH).unwrap().as_secs())
    }

    /// A job's history, oldest first.
    #[track_caller]
    pub fn records(&self, job: &str) -> Vec<RunRecord> {
        let mut records = every_item(&Query::job(job).limit(1000), |query| self.history(query));
        records.reverse();
        records
    }

    /// The same, once it has `count` records or more.
    #[track_caller]
    pub fn await_records(&self, job: &str, count: usize) -> Vec<RunRecord> {
        self.until(|| self.records(job).len() >= count);
        self.records(job)
    }

    #[track_caller]
    pub fn outcomes(&self, job: &str) -> Vec<Outcome> {
        self.records(job).iter().map(|record| record.outcome).collect()
    }

    #[track_caller]
    pub fn one_shot_keys(&self, query: &Query) -> Vec<String> {
        every_item(query, |query| self.one_shots(query)).into_iter().map(|it| it.key).collect()
    }

    #[track_caller]
    pub fn trigger_keys(&self, query: &Query) -> Vec<String> {
        every_item(query, |query| self.triggers(query)).into_iter().map(|it| it.key).collect()
    }

    #[track_caller]
    pub fn one_shot(&self, job: &str, key: &str) -> OneShotStatus {
        self.one_shots(&Query::job(job).key(key)).unwrap().items.pop().expect("no such one-shot")
    }

    #[track_caller]
    pub fn trigger(&self, job: &str, key: &str) -> TriggerStatus {
        self.triggers(&Query::job(job).key(key)).unwrap().items.pop().expect("no such trigger")
    }

    #[track_caller]
    pub fn health_of(&self, job: &str) -> JobHealth {
        self.health().unwrap().into_iter().find(|it| it.name == job).expect("no such job")
    }

    #[track_caller]
    pub fn await_health(&self, job: &str, state: Health) -> JobHealth {
        self.until(|| self.health_of(job).state == state);
        self.health_of(job)
    }

    #[track_caller]
    pub fn await_successes(&self, job: &str, count: u64) {
        assert_eq!(self.status_when(job, |status| status.successes >= count).successes, count);
    }

    #[track_caller]
    pub fn await_failures(&self, job: &str, count: u64) {
        assert_eq!(self.status_when(job, |status| status.failures >= count).failures, count);
    }
}
