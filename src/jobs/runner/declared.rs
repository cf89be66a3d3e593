//! The jobs that a process has added to one store.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::RwLock;

use crate::jobs::model::job::Spec;

#[derive(Default)]
pub(crate) struct Declared {
    jobs: RwLock<BTreeMap<Arc<str>, DeclaredJob>>,
    /// It is kept outside the lock, because the runner reads it at every step.
    len: AtomicUsize,
}

struct DeclaredJob {
    spec: Arc<Spec>,
    /// Its async runtime has gone.
    is_retired: bool,
}

impl Declared {
    /// The job's spec, even if the job is retired.
    pub fn get(&self, job: &str) -> Option<Arc<Spec>> {
        self.jobs.read().get(job).map(|declared| Arc::clone(&declared.spec))
    }

    pub fn is_running(&self, job: &str) -> bool {
        self.jobs.read().get(job).is_some_and(|declared| !declared.is_retired)
    }

    pub fn len(&self) -> usize {
        self.len.load(Ordering::Relaxed)
    }

    /// Up to `most` that are not retired, in order of name, from the first after `after`.
    pub fn page(&self, after: &str, most: usize) -> Vec<Arc<Spec>> {
        let jobs = self.jobs.read();
        let later = jobs.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        later
            .filter(|(_, it)| !it.is_retired)
            .take(most)
            .map(|(_, it)| Arc::clone(&it.spec))
            .collect()
    }

    pub fn insert(&self, spec: Arc<Spec>) {
        let mut jobs = self.jobs.write();
        jobs.insert(Arc::clone(&spec.name), DeclaredJob { spec, is_retired: false });
        self.len.store(jobs.len(), Ordering::Relaxed);
    }

    pub fn remove(&self, job: &str) {
        let mut jobs = self.jobs.write();
        jobs.remove(job);
        self.len.store(jobs.len(), Ordering::Relaxed);
    }

    /// False if it was retired already, or has been replaced.
    #[cfg(feature = "tokio")]
    pub(super) fn retire(&self, spec: &Arc<Spec>) -> bool {
        let mut jobs = self.jobs.write();
        let declared = jobs.get_mut(&spec.name).filter(|it| Arc::ptr_eq(&it.spec, spec));
        declared.is_some_and(|declared| !std::mem::replace(&mut declared.is_retired, true))
    }
}
