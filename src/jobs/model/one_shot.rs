//! One run of an on-demand job: as it is requested, stored and listed.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::extras::Extras;
use super::group::{GroupId, Grouping};
use super::headers::Headers;
use super::limits::{check_group, check_key, check_name, check_payload, invalid};
#[cfg(feature = "serde")]
use super::serialize;
use super::time::{ClockKind, Now, ReadyAt};
use super::work::{WorkId, WorkKind};
use crate::error::Error;
use crate::jobs::system;
use crate::time::{Moment, later, moment_of};

/// One run of an on-demand job, for [`Jobs::enqueue`](crate::Jobs::enqueue).
///
/// By default it is due now, has a fresh key, and replaces a one-shot that has the same key.
///
/// ```
/// use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor};
/// use std::time::Duration;
///
/// let executor = ScheduledThreadPoolExecutor::new(2)?;
/// let jobs = Jobs::new(&executor);
/// jobs.add(Job::on_demand("expire-cart", |_| Ok(())))?;
///
/// // Each visit moves the cart's expiry; it does not add another.
/// let expiry = OneShot::new("expire-cart").key("cart-7").after(Duration::from_secs(1800));
/// jobs.enqueue(expiry.clone())?;
/// jobs.enqueue(expiry)?;
/// assert_eq!(jobs.status("expire-cart")?.waiting, 1);
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a one-shot does nothing until it is enqueued"]
pub struct OneShot {
    job: String,
    key: Option<String>,
    payload: Vec<u8>,
    headers: Headers,
    due: DueTime,
    priority: Priority,
    if_absent: bool,
    group: Option<String>,
    after_group: Option<(String, String)>,
    max_wait: Option<Duration>,
}

impl OneShot {
    /// A run of the job with this name.
    pub fn new(job: impl Into<String>) -> Self {
        Self {
            job: job.into(),
            key: None,
            payload: Vec::new(),
            headers: Headers::default(),
            due: DueTime::After(Duration::ZERO),
            priority: Priority::Normal,
            if_absent: false,
            group: None,
            after_group: None,
            max_wait: None,
        }
    }

    /// The name of its job.
    pub fn job(&self) -> &str {
        &self.job
    }

    /// Makes it due this long after it is enqueued.
    pub fn after(self, delay: Duration) -> Self {
        Self { due: DueTime::After(delay), ..self }
    }

    /// Makes it due at a wall time. A time in the past means now.
    pub fn at(self, time: impl Into<SystemTime>) -> Self {
        Self { due: DueTime::At(moment_of(time.into())), ..self }
    }

    /// Names it among its job's one-shots, with 1 to 255 bytes.
    ///
    /// If one with this key is running, the replacement runs after it has ended.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Up to 1 MiB for the run to read with [`Run::payload`](crate::Run::payload).
    pub fn payload(self, payload: impl Into<Vec<u8>>) -> Self {
        Self { payload: payload.into(), ..self }
    }

    /// Adds text that travels beside the payload, such as `traceparent`, for the run to read with
    /// [`Run::header`](crate::Run::header). Setting a name again replaces its value, and case counts.
    ///
    /// A name is 1 to 255 bytes without NUL. A one-shot has up to 32 headers, of 8 KiB in all.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.set(name.into(), value.into());
        self
    }

    /// Leaves a waiting or running one-shot with the same key as it is: deduplication. One that has
    /// failed for good does not count, and one that succeeded counts only while it is
    /// [kept](crate::Job::keep_successes).
    pub fn if_absent(self) -> Self {
        Self { if_absent: true, ..self }
    }

    /// A job's due one-shots start by priority, then by due time, then in the order of enqueueing.
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// Puts it in a group, such as a tenant, with a name of 1 to 255 bytes. A job's groups take turns,
    /// so one group's backlog does not delay the others. [`Job::in_order`](crate::Job::in_order) and
    /// [`Job::max_running_per_group`](crate::Job::max_running_per_group) limit each of them.
    ///
    /// While a key waits, retries or runs, its replacement keeps its group, or its lack of one.
    pub fn group(self, name: impl Into<String>) -> Self {
        Self { group: Some(name.into()), ..self }
    }

    /// Starts it only when its time has come and that job's group has nothing left that is waiting,
    /// retrying or running. Dead letters count as ended, and with an empty group it is simply due.
    /// So enqueue it together with the group, by [`Jobs::enqueue_all`](crate::Jobs::enqueue_all) or
    /// [`Run::then`](crate::Run::then).
    ///
    /// It cannot have a [`group`](Self::group) of its own. If it replaces a one-shot whose group it
    /// must keep, it waits for no other.
    ///
    /// ```
    /// use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor};
    ///
    /// let executor = ScheduledThreadPoolExecutor::new(2)?;
    /// let jobs = Jobs::new(&executor);
    /// let (done, ended) = std::sync::mpsc::channel();
    /// for job in ["invoice", "summary"] {
    ///     let done = done.clone();
    ///     jobs.add(Job::on_demand(job, move |_| Ok(done.send(job)?)))?;
    /// }
    ///
    /// let invoices = (0..3).map(|_| OneShot::new("invoice").group("march"));
    /// jobs.enqueue_all(invoices.chain([OneShot::new("summary").after_group("invoice", "march")]))?;
    /// assert_eq!(ended.iter().nth(3), Some("summary"));
    /// # Ok::<(), punctual::Error>(())
    /// ```
    pub fn after_group(self, job: impl Into<String>, group: impl Into<String>) -> Self {
        Self { after_group: Some((job.into(), group.into())), ..self }
    }

    /// Caps a debounce. It is due no later than this long after the first enqueue of its key that has
    /// not yet started to run. With an [`after`](Self::after) of the same length it is a throttle: the
    /// newest payload, at the first one's time.
    pub fn max_wait(self, limit: Duration) -> Self {
        Self { max_wait: Some(limit), ..self }
    }

    /// Checks the limits and settles the key.
    pub(crate) fn checked(self) -> Result<NewOneShot, Error> {
        let Self {
            job,
            key,
            payload,
            headers,
            due,
            priority,
            if_absent,
            group,
            after_group,
            max_wait,
        } = self;
        check_name(&job)?;
        check_payload(&payload)?;
        // A fresh key replaces nothing, and saying so makes it harmless to run an application's statement twice.
        let has_fresh_key = key.is_none();
        let if_absent = if_absent || has_fresh_key;
        let key = key.unwrap_or_else(fresh_key);
        check_key(&key)?;
        // The default allocates nothing.
        let payload = if payload.is_empty() { Arc::default() } else { payload.into() };
        Ok(NewOneShot {
            job: job.into(),
            key: key.into(),
            has_fresh_key,
            payload,
            extras: headers.to_extras()?,
            due,
            priority,
            if_absent,
            grouping: checked_grouping(group, after_group)?,
            max_wait,
        })
    }
}

fn checked_grouping(
    group: Option<String>,
    after_group: Option<(String, String)>,
) -> Result<Option<Grouping>, Error> {
    match (group, after_group) {
        (None, None) => Ok(None),
        (Some(name), None) => {
            check_group(&name)?;
            Ok(Some(Grouping::Member(name.into())))
        }
        (None, Some((job, name))) => {
            check_name(&job)?;
            check_group(&name)?;
            Ok(Some(Grouping::Waiter(GroupId { job: job.into(), name: name.into() })))
        }
        (Some(_), Some(_)) => Err(invalid(
            "a one-shot with after_group cannot have a group of its own, or two could wait for each other",
        )),
    }
}

/// The time and then 64 random bits, so that keys which are made together are stored together.
fn fresh_key() -> String {
    format!("{:016x}{:016x}", moment_of(system::wall_time()) as u64, system::random_bits())
}

impl fmt::Debug for OneShot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OneShot")
            .field("job", &self.job)
            .field("key", &self.key)
            .field("payload_bytes", &self.payload.len())
            .field("headers", &self.headers.names())
            .field("due", &self.due)
            .field("priority", &self.priority)
            .field("if_absent", &self.if_absent)
            .field("group", &self.group)
            .field("after_group", &self.after_group)
            .field("max_wait", &self.max_wait)
            .finish()
    }
}

/// Which of a job's due one-shots start first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Priority {
    /// Before all others.
    High,
    /// The default.
    #[default]
    Normal,
    /// Only when no other is due.
    Low,
}

impl Priority {
    /// In the order in which they start.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub(crate) const ALL: [Self; 3] = [Self::High, Self::Normal, Self::Low];
}

/// A one-shot within its limits, on its way to a store.
#[derive(Clone, Debug)]
pub(crate) struct NewOneShot {
    pub job: Arc<str>,
    pub key: Arc<str>,
    /// The key was generated, so no other transaction can be using it.
    pub has_fresh_key: bool,
    pub payload: Arc<[u8]>,
    pub extras: Extras,
    pub due: DueTime,
    pub priority: Priority,
    pub if_absent: bool,
    pub grouping: Option<Grouping>,
    pub max_wait: Option<Duration>,
}

impl NewOneShot {
    pub fn group(&self) -> Option<&Arc<str>> {
        self.grouping.as_ref()?.own_group()
    }

    pub fn awaited_group(&self) -> Option<&GroupId> {
        self.grouping.as_ref()?.awaited_group()
    }

    /// When it is due if it was written at `now`. It is `None` under `max_wait`, since that counts from
    /// an earlier enqueue which only the store knows of.
    pub fn ready_at(&self, now: Now) -> Option<ReadyAt> {
        let (clock, at) = self.due.resolve(now);
        self.max_wait.is_none().then(|| ReadyAt::at(clock, Some(at)))
    }

    pub fn is_same_as(&self, work: &WorkId) -> bool {
        work.kind == WorkKind::OneShot && work.job == self.job && work.key == self.key
    }

    /// What it counts for against a limit in bytes.
    pub fn size(&self) -> usize {
        let group = self.group().map_or(0, |name| name.len());
        let awaited = self.awaited_group().map_or(0, |it| it.job.len() + it.name.len());
        self.job.len() + self.key.len() + self.payload.len() + self.extras.size() + group + awaited
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum DueTime {
    /// From the store's present time.
    After(Duration),
    /// A wall time, perhaps long past or before 1970.
    At(Moment),
}

impl DueTime {
    /// The clock that it follows, and the moment on that clock.
    pub fn resolve(self, now: Now) -> (ClockKind, Moment) {
        match self {
            Self::After(delay) => (ClockKind::Monotonic, later(now.monotonic, delay)),
            Self::At(time) => (ClockKind::Wall, time),
        }
    }
}

/// A stored one-shot, from [`Jobs::one_shots`](crate::Jobs::one_shots).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct OneShotStatus {
    /// Its job's name.
    pub job: String,
    /// Its key.
    pub key: String,
    /// Its payload.
    pub payload: Vec<u8>,
    /// Its [headers](OneShot::header), in the order in which they were first set.
    pub headers: Vec<(String, String)>,
    /// What it is doing.
    pub state: OneShotState,
    /// Its priority.
    pub priority: Priority,
    /// When its first attempt was due.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub due_at: SystemTime,
    /// When its next attempt is due. `None` while it runs, and once it has ended.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize::time"))]
    pub next_run: Option<SystemTime>,
    /// How many attempts have failed.
    pub attempts: u32,
    /// The error of the last attempt that failed, with its chain of causes.
    pub error: Option<String>,
    /// What its runs last gave to [`Run::checkpoint`](crate::Run::checkpoint).
    pub checkpoint: Option<Vec<u8>>,
    /// What the run that succeeded gave to [`Run::set_output`](crate::Run::set_output).
    pub output: Option<Vec<u8>>,
    /// Its [group](OneShot::group). A kept success has none.
    pub group: Option<String>,
    /// The job and the group that it [waits for](OneShot::after_group).
    pub after_group: Option<(String, String)>,
}

/// What a stored one-shot is doing. One that succeeds is deleted, unless its job keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum OneShotState {
    /// It waits for its time, its group or a worker, and no attempt has failed.
    Waiting,
    /// A process holds its lease.
    Running,
    /// An attempt has failed, and it waits for the next.
    Retrying,
    /// It has failed for good: a dead letter.
    Failed,
    /// It is kept under [`Job::keep_successes`](crate::Job::keep_successes). A query matches it only
    /// by this state or by its exact key.
    Succeeded,
}

impl OneShotState {
    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Failed | Self::Succeeded)
    }

    /// For one that has not succeeded.
    pub(crate) fn of(has_failed: bool, is_leased: bool, attempts: u32) -> Self {
        match (has_failed, is_leased, attempts) {
            (true, ..) => Self::Failed,
            (_, true, _) => Self::Running,
            (.., 0) => Self::Waiting,
            _ => Self::Retrying,
        }
    }
}

/// A one-shot that used up its attempts. It is kept until it is retried, cancelled or replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FailedOneShot {
    /// Its key, with which to cancel it or enqueue it again.
    pub key: String,
    /// Its payload.
    pub payload: Vec<u8>,
    /// When its first attempt was due.
    pub due_at: SystemTime,
    /// How many attempts failed.
    pub attempts: u32,
    /// The last error, with its chain of causes.
    pub error: String,
}
