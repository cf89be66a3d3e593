//! Sending fewer notices when the application's transactions enqueue many times a second.
//!
//! A transaction that sends a notice holds a lock on the whole server through its commit, so such
//! commits go one at a time. A *burst* is a series of statements for the same jobs, each made soon
//! after the last. One of them may leave its notice out, if both of these hold:
//!
//! - A statement that is sure to send one was made a moment ago.
//! - Yet another transaction is open and will send one, which it shows with an advisory lock. The
//!   first condition is not enough, since the application may have dropped that statement.
//!
//! The notices of a burst have the sender [`BURST`]. A worker that hears one keeps looking for a
//! while, and so finds the work whose notices were left out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::jobs::store::subscription::Notice;

/// `application/enqueue.sql` writes this too.
pub(super) const BURST: &str = "burst";

/// What "soon" and "a moment ago" mean above.
const RECENT: Duration = Duration::from_millis(50);
const KEEP_LOOKING: Duration = Duration::from_millis(100);
const LOOK_INTERVAL: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NoticeKind {
    Single,
    SureInBurst,
    OptionalInBurst,
}

/// The statements that this process has made recently, by a hash of their jobs.
#[derive(Default)]
pub(super) struct RecentStatements(HashMap<i64, Recent>);

struct Recent {
    last_at: Instant,
    last_sure_at: Option<Instant>,
}

impl RecentStatements {
    pub fn add(&mut self, jobs: i64, now: Instant) -> NoticeKind {
        let Some(recent) = self.0.get_mut(&jobs).filter(|it| now < it.last_at + RECENT) else {
            self.0.retain(|_, it| now < it.last_at + RECENT);
            self.0.insert(jobs, Recent { last_at: now, last_sure_at: None });
            return NoticeKind::Single;
        };
        recent.last_at = now;
        if recent.last_sure_at.is_some_and(|at| now < at + RECENT) {
            return NoticeKind::OptionalInBurst;
        }
        recent.last_sure_at = Some(now);
        NoticeKind::SureInBurst
    }
}

/// The bursts that a worker has heard of.
#[derive(Default)]
pub(super) struct HeardBursts {
    /// For each job, its latest notice and when to stop looking.
    jobs: HashMap<Arc<str>, (Notice, Instant)>,
    pub next_look: Option<Instant>,
}

impl HeardBursts {
    pub fn add(&mut self, notice: Notice, now: Instant) {
        self.jobs.insert(Arc::clone(&notice.job), (notice, now + KEEP_LOOKING));
        self.next_look.get_or_insert(now + LOOK_INTERVAL);
    }

    /// The notices that make the runner look again, if it is time to.
    pub fn take_looks(&mut self, now: Instant) -> Vec<Notice> {
        if self.next_look.is_none_or(|at| now < at) {
            return Vec::new();
        }
        // Repeating the notice takes the scans back to its due time, in case they have passed a row
        // that committed late. A notice of change makes the runner ask what else is due.
        let looks = self
            .jobs
            .iter()
            .flat_map(|(job, (notice, _))| [notice.clone(), Notice::of_change(Arc::clone(job))]);
        let looks = looks.collect();
        self.jobs.retain(|_, (_, until)| now < *until);
        self.next_look = (!self.jobs.is_empty()).then_some(now + LOOK_INTERVAL);
        looks
    }
}

#[cfg(test)]
mod tests {
    use super::NoticeKind::{OptionalInBurst, Single, SureInBurst};
    use super::*;

    #[test]
    fn a_notice_is_optional_only_soon_after_a_sure_one_for_the_same_jobs() {
        let (mut recent, start) = (RecentStatements::default(), Instant::now());
        for (millis, jobs, expected) in [
            (0, 1, Single),
            (1, 2, Single),
            (10, 1, SureInBurst),
            (59, 1, OptionalInBurst),
            (60, 1, SureInBurst),
            (110, 1, Single),
            (111, 1, SureInBurst),
        ] {
            assert_eq!(
                recent.add(jobs, start + Duration::from_millis(millis)),
                expected,
                "{millis}"
            );
        }
        assert_eq!(recent.0.len(), 1);
    }

    #[test]
    fn looks_go_on_until_a_tenth_of_a_second_after_the_last_notice() {
        let (mut heard, start, mut looks) = (HeardBursts::default(), Instant::now(), Vec::new());
        for millis in 0..1000 {
            let now = start + Duration::from_millis(millis);
            if [0, 10, 20].contains(&millis) {
                heard.add(Notice::of_work("mail", Some(0)), now);
            }
            if heard.take_looks(now).contains(&Notice::of_change("mail")) {
                looks.push(millis);
            }
        }
        assert_eq!((looks, heard.next_look), (vec![25, 50, 75, 100, 125], None));
    }
}
