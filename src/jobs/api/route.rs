//! The way from a call to one store, and to whoever must hear of what it changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::jobs::model::job::Spec;
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::jobs::model::work::WorkKind;
use crate::jobs::runner::core::event::{Change, Event, WorkSelection};
use crate::jobs::runner::local::LocalRunner;
use crate::jobs::store::admin::Written;
use crate::jobs::store::backend::Backend;
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::queue::DetachedLease;
use crate::jobs::store::settings::DEFAULT_POLL_INTERVAL;
use crate::jobs::store::subscription::Notice;
use crate::jobs::waiters::Waiters;
use crate::time::later;

#[derive(Clone)]
pub(super) struct Route {
    pub client: Arc<StoreClient>,
    /// `None` in a client.
    pub runner: Option<Arc<dyn LocalRunner>>,
    /// `None` for the memory store.
    pub poll_interval: Option<Duration>,
    pub waiters: Arc<Waiters>,
}

impl Route {
    pub fn new(
        client: Arc<StoreClient>,
        runner: Option<Arc<dyn LocalRunner>>,
        poll_interval: Option<Duration>,
    ) -> Self {
        let store = Arc::clone(&client.store);
        let waiters = Arc::new(Waiters::new(store, poll_interval.unwrap_or(DEFAULT_POLL_INTERVAL)));
        Self { client, runner, poll_interval, waiters }
    }

    pub fn store(&self) -> &dyn Backend {
        &*self.client.store
    }

    pub fn is_memory(&self) -> bool {
        self.poll_interval.is_none()
    }

    /// The job, if this process has added it to this store.
    pub fn spec(&self, job: &str) -> Option<Arc<Spec>> {
        self.runner.as_ref()?.declared().get(job)
    }

    /// Lets this process act at once on a change that it has made in the store.
    pub fn tell_runner(&self, job: &str, change: impl FnOnce() -> Change) {
        if let Some((runner, spec)) = self.runner.as_ref().zip(self.spec(job)) {
            Arc::clone(runner).handle(Event::Changed(Arc::clone(&spec.name), change()));
        }
    }

    /// The same for every job but those that are `per_process`.
    pub fn tell_runner_of_all(&self, change: impl Fn() -> Change) {
        let specs = self.runner.iter().flat_map(|runner| runner.declared().page("", usize::MAX));
        specs
            .filter(|spec| !spec.per_process)
            .for_each(|spec| self.tell_runner(&spec.name, &change));
    }

    /// The same for a change to a run, which goes on even if its job has since been removed.
    pub fn tell_holder(&self, job: &str, change: Change) {
        if let Some(runner) = self.runner.clone() {
            runner.handle(Event::Changed(job.into(), change));
        }
    }

    /// Tells this process that some of the job's rows have been deleted, and the holders of their
    /// leases in any process.
    pub fn note_deleted(&self, job: &str, leases: Vec<DetachedLease>) {
        let had_leases = !leases.is_empty();
        self.tell_holder(job, Change::Deleted(leases));
        if had_leases {
            self.store().announce(Notice::of_change(job));
        }
    }

    /// Tells the waiters of any process that some of the job's one-shots have ended or gone.
    pub fn note_ended(&self, job: &str) {
        self.waiters.note_changed(job);
        self.store().announce(Notice::of_end(job));
    }

    pub fn note_enqueued(&self, one_shots: &[NewOneShot], written: &Written) {
        let &Written { now, ref replaced, is_announced } = written;
        for same_job in replaced.chunk_by(|one, other| one.job == other.job) {
            let keys = same_job.iter().map(|work| Arc::clone(&work.key)).collect();
            self.tell_runner(&same_job[0].job, || {
                Change::Outdated(WorkSelection::keys(WorkKind::OneShot, keys))
            });
        }
        let grouped = one_shots.iter().filter(|it| it.grouping.is_some());
        for job in BTreeSet::from_iter(grouped.map(|it| &*it.job)) {
            self.tell_runner(job, || Change::Grouped);
        }
        let mut by_job: BTreeMap<&str, Option<ReadyAt>> = BTreeMap::new();
        for new in one_shots {
            let earliest = by_job.entry(&new.job).or_insert(Some(ReadyAt::default()));
            *earliest = earliest.zip(new.ready_at(now)).map(|(one, other)| one.or(other));
        }
        for (job, earliest) in by_job {
            match earliest {
                Some(ready_at) if is_announced => {
                    self.tell_runner(job, || Change::Ready(WorkKind::OneShot, ready_at, now));
                }
                Some(ready_at) => self.note_ready(job, WorkKind::OneShot, ready_at, now),
                None => self.announce(job),
            }
        }
    }

    /// Other processes are told only of work that is due within this time, since their next poll
    /// would find that too late.
    pub fn notice_within(&self) -> Option<Duration> {
        self.poll_interval.map(|it| it.max(DEFAULT_POLL_INTERVAL))
    }

    pub fn note_ready(&self, job: &str, kind: WorkKind, ready_at: ReadyAt, now: Now) {
        self.tell_runner(job, || Change::Ready(kind, ready_at, now));
        let next_poll = self.notice_within().map(|wait| later(now.wall, wait));
        let due_at = ready_at.to_wall(now);
        if due_at.is_some() && due_at <= next_poll {
            let due_at = if kind == WorkKind::OneShot { due_at } else { None };
            self.store().announce(Notice::of_work(job, due_at));
        }
    }

    /// The job may have work that is ready, for this process or another.
    pub fn announce(&self, job: &str) {
        self.tell_runner(job, || Change::Unknown);
        self.store().announce(Notice::of_change(job));
    }
}
