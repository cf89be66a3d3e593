//! The runner, as maintenance sees it.

use std::sync::Arc;
use std::time::Duration;

use crate::jobs::model::history::Record;
use crate::jobs::model::job::Spec;
use crate::jobs::store::fleet::RunInfo;
use crate::jobs::store::queue::CallNumber;

pub(crate) trait Maintained: Send + Sync {
    /// How long ago it started.
    fn age(&self) -> Duration;
    /// Up to `most` of the jobs that it runs, in order of name, from the first after `after`.
    fn jobs_after(&self, after: &str, most: usize) -> Vec<Arc<Spec>>;
    fn is_running(&self, job: &str) -> bool;
    /// Its runs in progress, in order of id, if they have changed since `version`.
    fn runs_since(&self, version: &mut u64) -> Option<Vec<RunInfo>>;
    /// Its oldest call of outcomes that is under way or in doubt, or else its next call. The
    /// receipts of all earlier calls are no longer needed.
    fn oldest_open_call(&self) -> CallNumber;
    /// Maintenance has written these records.
    fn note_recorded(self: Arc<Self>, records: Vec<Record>);
    /// Maintenance has changed the job in the store.
    fn note_changed(self: Arc<Self>, job: &Arc<str>);
}
