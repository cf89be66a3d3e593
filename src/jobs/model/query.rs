//! One filter for every list and every bulk action.

use std::time::SystemTime;

use super::cursor::{Cursor, Position, fingerprint};
use super::limits::{
    after_all_with_prefix, check_group, check_key, check_name, check_text, invalid,
};
use super::one_shot::OneShotState;
use super::snapshot::{ChangeMark, Snapshot};
use crate::error::Error;
use crate::time::{Moment, moment_of};

const DEFAULT_LIMIT: usize = 100;
const LARGEST_LIMIT: usize = 1000;
/// A page ends here, but has at least one item.
pub(crate) const LARGEST_PAGE_BYTES: usize = 16 << 20;

/// Which runs, one-shots, groups or triggers to list, retry or cancel. An item must pass every filter.
///
/// ```
/// use punctual::{Job, Jobs, OneShot, Query, ScheduledThreadPoolExecutor};
/// use std::time::Duration;
///
/// let executor = ScheduledThreadPoolExecutor::new(1)?;
/// let jobs = Jobs::new(&executor);
/// jobs.add(Job::on_demand("remind", |_| Ok(())))?;
/// for key in ["user-7/a", "user-7/b", "user-7/c", "user-8/a"] {
///     jobs.enqueue(OneShot::new("remind").key(key).after(Duration::from_secs(3600)))?;
/// }
///
/// let query = Query::job("remind").key_prefix("user-7/").limit(2);
/// let first = jobs.one_shots(&query)?;
/// let second = jobs.one_shots(&query.after(first.next.unwrap()))?;
/// assert_eq!((first.items.len(), second.items.len(), second.next), (2, 1, None));
/// # Ok::<(), punctual::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Query {
    job: Option<String>,
    key: Option<String>,
    key_prefix: Option<String>,
    group: Option<String>,
    failed: bool,
    state: Option<OneShotState>,
    since: Option<Moment>,
    until: Option<Moment>,
    is_trigger: Option<bool>,
    within: Option<Snapshot>,
    limit: Option<usize>,
    after: Option<Cursor>,
}

/// Part of a list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Page<T> {
    /// The items, in the list's order.
    pub items: Vec<T>,
    /// For [`Query::after`]. `None` on the last page.
    pub next: Option<Cursor>,
}

impl Query {
    /// Matches everything, of every job.
    pub fn all() -> Self {
        Self {
            job: None,
            key: None,
            key_prefix: None,
            group: None,
            failed: false,
            state: None,
            since: None,
            until: None,
            is_trigger: None,
            within: None,
            limit: None,
            after: None,
        }
    }

    /// Matches everything of one job.
    pub fn job(name: impl Into<String>) -> Self {
        Self { job: Some(name.into()), ..Self::all() }
    }

    /// Only this key.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Only keys, or names of groups, that start with this. It is plain text, not a pattern.
    pub fn key_prefix(self, prefix: impl Into<String>) -> Self {
        Self { key_prefix: Some(prefix.into()), ..self }
    }

    /// Only the one-shots of this group, or only this group. It needs a [job](Self::job), and the
    /// history and the triggers refuse it.
    pub fn group(self, name: impl Into<String>) -> Self {
        Self { group: Some(name.into()), ..self }
    }

    /// Only attempts that failed or were lost, one-shots that failed for good, groups that have such
    /// one-shots, or triggers whose last run failed.
    pub fn failed(self) -> Self {
        Self { failed: true, ..self }
    }

    /// Only one-shots in this state. The other lists refuse it. Those that have succeeded match only
    /// under that state, or an exact [`key`](Self::key).
    pub fn state(self, state: OneShotState) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Only runs that started, or one-shots and triggers that are due, at or after this time.
    pub fn since(self, time: impl Into<SystemTime>) -> Self {
        Self { since: Some(moment_of(time.into())), ..self }
    }

    /// The other end of [`since`](Self::since): before this time.
    pub fn until(self, time: impl Into<SystemTime>) -> Self {
        Self { until: Some(moment_of(time.into())), ..self }
    }

    /// Only the runs of triggers, or only the other runs. A trigger and a one-shot can have the
    /// same key. It is for the history, and the other lists refuse it.
    pub fn of_triggers(self, is_trigger: bool) -> Self {
        Self { is_trigger: Some(is_trigger), ..self }
    }

    /// Only the one-shots of a [`Snapshot`]. It is for [`retry`](crate::Jobs::retry) and
    /// [`cancel_all`](crate::Jobs::cancel_all), and the lists refuse it.
    pub fn within(self, snapshot: Snapshot) -> Self {
        Self { within: Some(snapshot), ..self }
    }

    /// The most items on a page, from 1 to 1,000. Default: 100. A page also ends at 16 MiB.
    pub fn limit(self, items: usize) -> Self {
        Self { limit: Some(items), ..self }
    }

    /// The page after the one that gave this cursor. The filters must be the same.
    pub fn after(self, cursor: Cursor) -> Self {
        Self { after: Some(cursor), ..self }
    }

    /// Checks it for use on `list`.
    pub(crate) fn checked(&self, list: List) -> Result<CheckedQuery, Error> {
        if self.within.is_some() {
            return Err(invalid("only retry and cancel_all take a snapshot; leave it out"));
        }
        self.checked_filters(list)
    }

    fn checked_filters(&self, list: List) -> Result<CheckedQuery, Error> {
        let Self { job, key, key_prefix, failed, state, since, until, limit, after, .. } = self;
        job.as_deref().map(check_name).transpose()?;
        // A recurring job's records have the empty key.
        let is_exempt = |key: &&str| key.is_empty() && list == List::History;
        key.as_deref().filter(|key| !is_exempt(key)).map(check_key).transpose()?;
        let prefix = key_prefix.as_deref().filter(|prefix| !prefix.is_empty());
        prefix.map(|prefix| check_text("a key prefix", prefix)).transpose()?;
        let limit = limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=LARGEST_LIMIT).contains(&limit) {
            return Err(invalid(format!("a query's limit must be 1 to 1,000, not {limit}")));
        }
        match (list, state) {
            (_, None) => {}
            (List::OneShots, Some(state)) if !failed || *state == OneShotState::Failed => {}
            (List::OneShots, Some(state)) => {
                return Err(invalid(format!("no one-shot is both failed and {state:?}")));
            }
            _ => return Err(invalid("only one-shots have a state; leave it out of this query")),
        }
        let is_trigger = self.is_trigger;
        if is_trigger.is_some() && list != List::History {
            return Err(invalid("only the history takes of_triggers; leave it out of this query"));
        }
        self.check_use_of_groups(list)?;
        let group = &self.group;
        let described = format!(
            "{list:?} {job:?} {key:?} {key_prefix:?} {failed} {state:?} {since:?} {until:?} \
             {is_trigger:?} {group:?}"
        );
        let fingerprint = fingerprint(described.as_bytes());
        let after = after.as_ref().map(|cursor| cursor.position_in(fingerprint)).transpose()?;

        let prefix = prefix.unwrap_or_default();
        let mut keys = KeyRange::with_prefix(prefix);
        if let Some(key) = if list == List::Groups { group } else { key } {
            keys =
                KeyRange { first: keys.first.max(key.clone()), last: keys.last.min(key.clone()) };
        }
        let filter = Filter {
            keys,
            group: group.clone(),
            failed: *failed,
            state: state.or(failed.then_some(OneShotState::Failed)),
            skips_succeeded: key.is_none() && *state != Some(OneShotState::Succeeded),
            since: *since,
            until: *until,
            is_trigger,
            unchanged_since: self.within.as_ref().map(Snapshot::mark),
        };
        let is_by_key = key.is_some() || key_prefix.is_some();
        Ok(CheckedQuery { job: job.clone(), filter, is_by_key, limit, after, fingerprint })
    }

    fn check_use_of_groups(&self, list: List) -> Result<(), Error> {
        let Self { job, key, group, since, until, .. } = self;
        group.as_deref().map(check_group).transpose()?;
        let problem = match list {
            List::History | List::Triggers if group.is_some() => {
                "only one-shots have a group; leave it out of this query"
            }
            _ if job.is_none() && (group.is_some() || list == List::Groups) => {
                "a group belongs to one job; start the query with Query::job"
            }
            List::Groups if key.is_some() || since.is_some() || until.is_some() => {
                "a group has no key or time; choose groups by group, key_prefix or failed"
            }
            _ => return Ok(()),
        };
        Err(invalid(problem))
    }

    /// Checks it for `action`, which acts on every match. Gives the job's name too.
    pub(crate) fn checked_for_bulk(&self, action: &str) -> Result<(&str, CheckedQuery), Error> {
        let Some(job) = &self.job else {
            return Err(invalid(format!("{action} needs a job; start the query with Query::job")));
        };
        if self.limit.is_some() || self.after.is_some() {
            let message = format!("{action} acts on every match, so it takes no limit or cursor");
            return Err(invalid(message));
        }
        Ok((job, self.checked_filters(List::OneShots)?))
    }

    /// Those of the keys that its snapshot allows, which is all of them if it has none.
    pub(crate) fn keys_within_snapshot(&self, keys: &[String]) -> Vec<String> {
        let is_allowed = |key: &&String| self.within.as_ref().is_none_or(|it| it.may_have(key));
        keys.iter().filter(is_allowed).cloned().collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum List {
    History,
    OneShots,
    Groups,
    Triggers,
}

#[derive(Clone, Debug)]
pub(crate) struct CheckedQuery {
    pub job: Option<String>,
    pub filter: Filter,
    /// It names a key or a prefix.
    pub is_by_key: bool,
    pub limit: usize,
    pub after: Option<Position>,
    pub fingerprint: u64,
}

/// What a store tests each row against.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    /// For groups, it is the range of their names.
    pub keys: KeyRange,
    /// For one-shots.
    pub group: Option<String>,
    /// For history, groups and triggers.
    pub failed: bool,
    /// For one-shots.
    pub state: Option<OneShotState>,
    pub skips_succeeded: bool,
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    /// For history.
    pub is_trigger: Option<bool>,
    /// For retrying and deleting one-shots.
    pub unchanged_since: Option<ChangeMark>,
}

impl Filter {
    /// Whether a time is within `since` and `until`. An item with no time passes neither.
    pub fn has_time(&self, time: Option<Moment>) -> bool {
        let Some(time) = time else { return self.since.is_none() && self.until.is_none() };
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }
}

/// Inclusive at both ends. The default holds every key.
#[derive(Clone, Debug)]
pub(crate) struct KeyRange {
    pub first: String,
    pub last: String,
}

impl KeyRange {
    pub fn only(key: &str) -> Self {
        Self { first: key.to_owned(), last: key.to_owned() }
    }

    fn with_prefix(prefix: &str) -> Self {
        Self { first: prefix.to_owned(), last: after_all_with_prefix(prefix) }
    }

    pub fn contains(&self, key: &str) -> bool {
        (self.first.as_str()..=self.last.as_str()).contains(&key)
    }
}

impl Default for KeyRange {
    fn default() -> Self {
        Self::with_prefix("")
    }
}
