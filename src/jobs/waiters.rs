//! The callers that wait for one-shots of one store to end.
//!
//! One thread looks them all up together, so any number of them need one connection. It does so when
//! it hears that their job has changed, and otherwise once in each poll interval.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::model::history::Record;
use super::model::one_shot::OneShotStatus;
use super::model::work::{WorkId, WorkKind};
use super::reply::{PendingReply, Responder, reply_channel};
use super::store::backend::Backend;
use super::store::queue::LARGEST_BATCH;
use super::store::subscription::{News, Notice};
use super::threads::spawn_named;
use crate::error::Error;

/// How long the thread stays without waiters, so that one wait after another does not connect anew.
const LINGER: Duration = Duration::from_secs(10);
/// The longest that the thread sleeps. It then drops abandoned waits, and repeats a failed look-up.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// How many one-shots are read whole in one call. Each may have a payload of 1 MiB.
const MOST_FETCHED: usize = 16;

/// Dropping it lets the thread end as soon as it has no waiters.
pub(crate) struct Waiters {
    store: Arc<dyn Backend>,
    poll_interval: Duration,
    list: Arc<WaitList>,
}

/// What the thread shares with those who bring it waiters and news.
#[derive(Default)]
pub(crate) struct WaitList {
    /// Each outcome reads this, and takes the lock only while it is set.
    has_thread: AtomicBool,
    inbox: Mutex<Inbox>,
    changed: Condvar,
}

#[derive(Default)]
struct Inbox {
    new: Vec<Waiter>,
    jobs: HashMap<Arc<str>, AwaitedJob>,
    has_news: bool,
    is_closed: bool,
}

#[derive(Default)]
struct AwaitedJob {
    keys: HashSet<Arc<str>>,
    /// Any of them may have ended since their last look-up.
    has_changed: bool,
}

struct Waiter {
    work: WorkId,
    deadline: Option<Instant>,
    must_look: bool,
    responder: Responder<Option<OneShotStatus>>,
}

impl Waiters {
    pub fn new(store: Arc<dyn Backend>, poll_interval: Duration) -> Self {
        Self { store, poll_interval, list: Arc::default() }
    }

    pub fn list(&self) -> Arc<WaitList> {
        Arc::clone(&self.list)
    }

    pub fn note_changed(&self, job: &str) {
        self.list.note_changed(Some(job));
    }

    pub fn wait(&self, work: WorkId, timeout: Duration) -> PendingReply<Option<OneShotStatus>> {
        let mut inbox = self.list.inbox.lock();
        if !self.list.has_thread.load(Ordering::SeqCst) {
            let (list, store, interval) =
                (self.list(), Arc::clone(&self.store), self.poll_interval);
            if let Err(error) = spawn_named("punctual-wait", move || list.serve(&*store, interval))
            {
                return PendingReply::ready(Err(error));
            }
            self.list.has_thread.store(true, Ordering::SeqCst);
        }
        let ((responder, reply), deadline) = (reply_channel(), Instant::now().checked_add(timeout));
        inbox.new.push(Waiter { work, deadline, must_look: true, responder });
        inbox.has_news = true;
        self.list.changed.notify_one();
        reply
    }
}

impl Drop for Waiters {
    fn drop(&mut self) {
        let mut inbox = self.list.inbox.lock();
        (inbox.is_closed, inbox.has_news) = (true, true);
        self.list.changed.notify_one();
    }
}

impl WaitList {
    pub fn note_recorded(&self, records: &[Record]) {
        if !self.has_thread.load(Ordering::SeqCst) {
            return;
        }
        let inbox = &mut *self.inbox.lock();
        for Record { work, .. } in records.iter().filter(|it| it.work.kind == WorkKind::OneShot) {
            if let Some(job) =
                inbox.jobs.get_mut(&work.job).filter(|it| it.keys.contains(&work.key))
            {
                (job.has_changed, inbox.has_news) = (true, true);
                self.changed.notify_one();
            }
        }
    }

    /// `None` stands for every job.
    fn note_changed(&self, job: Option<&str>) {
        let inbox = &mut *self.inbox.lock();
        match job.map(|job| inbox.jobs.get_mut(job)) {
            Some(None) => return,
            Some(Some(job)) => job.has_changed = true,
            None => inbox.jobs.values_mut().for_each(|job| job.has_changed = true),
        }
        inbox.has_news = true;
        self.changed.notify_one();
    }

    fn serve(self: Arc<Self>, store: &dyn Backend, poll_interval: Duration) {
        let list = Arc::clone(&self);
        let _subscription = store.subscribe(Box::new(move |notice| match notice {
            Some(Notice { news: News::Enqueued(_), .. }) => {}
            other => list.note_changed(other.as_ref().map(|notice| &*notice.job)),
        }));
        let (mut waiters, mut polled_at, mut used_at) =
            (Vec::new(), Instant::now(), Instant::now());
        loop {
            // Dropping a waiter calls its waker, which must not happen under the lock.
            waiters.retain(|waiter: &Waiter| !waiter.responder.is_unwanted());
            let mut inbox = self.sleep(&waiters, polled_at.checked_add(poll_interval));
            waiters.append(&mut inbox.new);
            let now = Instant::now();
            if !waiters.is_empty() {
                used_at = now;
            } else if inbox.is_closed || now - used_at >= LINGER {
                return self.has_thread.store(false, Ordering::SeqCst);
            }
            let is_poll = now - polled_at >= poll_interval;
            if is_poll {
                polled_at = now;
            }
            let changed = mem::take(&mut inbox.jobs);
            for waiter in &mut waiters {
                let WorkId { job, key, .. } = &waiter.work;
                let has_changed = changed.get(job).is_some_and(|job| job.has_changed);
                inbox.jobs.entry(Arc::clone(job)).or_default().keys.insert(Arc::clone(key));
                waiter.must_look |= is_poll || has_changed || waiter.has_timed_out(now);
            }
            drop(inbox);

            let (mut to_look_up, rest): (Vec<_>, _) =
                waiters.into_iter().partition(|it| it.must_look);
            waiters = rest;
            while !to_look_up.is_empty() {
                let batch = to_look_up.split_off(to_look_up.len().saturating_sub(LARGEST_BATCH));
                look_up(store, batch, now, &mut waiters);
            }
        }
    }

    fn sleep(&self, waiters: &[Waiter], next_poll: Option<Instant>) -> MutexGuard<'_, Inbox> {
        let deadlines = waiters.iter().filter_map(|waiter| waiter.deadline);
        let next_poll = if waiters.is_empty() { None } else { next_poll };
        let until = deadlines.chain(next_poll).fold(Instant::now() + LONGEST_SLEEP, Instant::min);
        let mut inbox = self.inbox.lock();
        self.changed.wait_while_until(&mut inbox, |inbox| !inbox.has_news, until);
        inbox.has_news = false;
        inbox
    }
}

impl Waiter {
    fn has_timed_out(&self, now: Instant) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now)
    }
}

/// Answers those whose one-shots have ended or whose time is up, and adds the rest to `waiting`.
fn look_up(store: &dyn Backend, batch: Vec<Waiter>, now: Instant, waiting: &mut Vec<Waiter>) {
    let states = match store.one_shot_states(&ids_of(&batch)) {
        Ok(states) => states,
        Err(error) => return note_failure(batch, &error, waiting),
    };
    let mut to_fetch = Vec::new();
    for (waiter, state) in batch.into_iter().zip(states) {
        match state {
            None => waiter.responder.send(Ok(None)),
            Some(state) if state.has_ended() || waiter.has_timed_out(now) => to_fetch.push(waiter),
            Some(_) => waiting.push(Waiter { must_look: false, ..waiter }),
        }
    }
    while !to_fetch.is_empty() {
        let some = to_fetch.split_off(to_fetch.len().saturating_sub(MOST_FETCHED));
        let found = match store.one_shots(&ids_of(&some)) {
            Ok(found) => found,
            Err(error) => return note_failure(some.into_iter().chain(to_fetch), &error, waiting),
        };
        for waiter in some {
            let WorkId { job, key, .. } = &waiter.work;
            match found.iter().find(|it| it.job == **job && it.key == **key) {
                // It has been replaced or retried between the two reads.
                Some(it) if !it.state.has_ended() && !waiter.has_timed_out(now) => {
                    waiting.push(Waiter { must_look: false, ..waiter });
                }
                status => waiter.responder.send(Ok(status.cloned())),
            }
        }
    }
}

/// A wait outlasts an outage, unless its time is up first.
fn note_failure(batch: impl IntoIterator<Item = Waiter>, error: &Error, waiting: &mut Vec<Waiter>) {
    for waiter in batch {
        if waiter.has_timed_out(Instant::now()) {
            waiter.responder.send(Err(Error::new(error.kind(), error.to_string())));
        } else {
            waiting.push(waiter);
        }
    }
}

fn ids_of(waiters: &[Waiter]) -> Vec<WorkId> {
    waiters.iter().map(|waiter| waiter.work.clone()).collect()
}
