//! When a schedule's occurrences are due. Every function takes the time as an argument.

use std::time::Duration;

use super::limits::EARLIEST;
use super::{MissedRuns, Schedule, Timing};
use crate::error::{Error, ErrorKind};
use crate::time::{Moment, SECOND, duration_of, later, nanos_of};

/// A period that lands on excluded days this many times running is taken never to leave them.
const MAX_EXCLUDED_IN_A_ROW: usize = 10_000;

/// What to do with an occurrence that is about to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Turn {
    /// Run now, as the occurrence `due`.
    Run { due: Moment },
    /// Do not run. `next` is `None` if no occurrence is left.
    Skip { next: Option<Moment> },
}

impl Schedule {
    /// Refuses a schedule that could not run, whenever it were started.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let problem = if self.period() == Some(Duration::ZERO) {
            "the period is zero; give a period above zero, such as 1s"
        } else if self.start_within == Some(Duration::ZERO) {
            "\"start within\" is zero, which would skip every run; give a limit such as 1m"
        } else if self.timing.has_empty_rule() {
            "the rule has no occurrence: no time from its start to its end fits all of its parts"
        } else if let Some(problem) = self.problem_with_dates() {
            problem
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::InvalidSchedule, problem))
    }

    fn problem_with_dates(&self) -> Option<&'static str> {
        let limits = self.limits.as_deref()?;
        if limits.from.zip(limits.until).is_some_and(|(from, until)| until < from) {
            return Some("it ends before it starts; make \"until\" later than \"from\"");
        }
        let first = match (self.period(), limits.from) {
            // The grid is not known yet, so any allowed day will do.
            (Some(_), None) => limits.skip_excluded_days(EARLIEST),
            _ => self.first_from(EARLIEST, EARLIEST),
        };
        match (first, limits.has_exclusions()) {
            (Some(_), _) => None,
            (None, true) => Some("it never runs: \"except\" leaves it no day; exclude fewer days"),
            (None, false) => {
                Some("it never runs: none of its times is within \"from\" and \"until\"")
            }
        }
    }

    pub(crate) fn follows_wall_clock(&self) -> bool {
        self.period().is_none() || self.limits.is_some()
    }

    pub(crate) fn missed_runs_policy(&self) -> MissedRuns {
        self.missed_runs
    }

    #[cfg(feature = "jobs")]
    pub(crate) fn is_cron(&self) -> bool {
        self.period().is_none()
    }

    #[cfg(feature = "jobs")]
    pub(crate) fn has_first_delay(&self) -> bool {
        self.first_after.is_some()
    }

    pub(crate) fn is_fixed_delay(&self) -> bool {
        matches!(self.timing, Timing::FixedDelay(_))
    }

    #[cfg(feature = "jobs")]
    pub(crate) fn can_repeat_within_a_second(&self) -> bool {
        self.period().is_some_and(|period| period < Duration::from_secs(1))
    }

    /// The first occurrence of a schedule that starts at `now`, or why there is none.
    pub(crate) fn first_due(&self, now: Moment) -> Result<Moment, Error> {
        self.validate()?;
        self.first_occurrence(now).ok_or_else(|| {
            let message = match self.limits {
                Some(_) => "the schedule has no run left; check \"until\", \"except\" and any year",
                None if self.timing.has_rule() => "the rule has no run left; check COUNT and UNTIL",
                None => "every fire time of the cron expression is in the past; check its year",
            };
            Error::new(ErrorKind::InvalidSchedule, message)
        })
    }

    /// The first occurrence of a schedule that starts at `now`. `None` if no run is left.
    pub(crate) fn first_occurrence(&self, now: Moment) -> Option<Moment> {
        let Some(delay) = self.first_after else {
            let starts_now = self.period().is_some() && self.start() == Some(now);
            return if starts_now { self.first_from(now, now) } else { self.next_after(now, now) };
        };
        if self.period().is_none() {
            // A first delay does not revive an expression whose years are past.
            self.timing.next_due(now, now)?;
        }
        let first = later(now, delay);
        if self.allows(first) { Some(first) } else { self.first_from(first, first) }
    }

    /// The occurrence after `due`, whose run ended at `ended`. `None` if no run is left.
    pub(crate) fn next_due(&self, due: Moment, ended: Moment) -> Option<Moment> {
        if self.limits.is_none() {
            return self.timing.next_due(due, ended);
        }
        self.next_after(due, if self.is_fixed_delay() { ended } else { due })
    }

    /// The first occurrence strictly after `now` in the series of the occurrence `due`, which may
    /// be on either side of `now`.
    pub(crate) fn next_after(&self, due: Moment, now: Moment) -> Option<Moment> {
        let earliest = match self.timing {
            Timing::FixedDelay(delay) if self.start().is_none_or(|start| start <= now) => {
                later(now, delay)
            }
            _ => now.saturating_add(1),
        };
        self.first_from(due, earliest)
    }

    /// [`Self::next_after`] as if every run took no time, which makes a fixed delay a fixed rate.
    #[cfg(feature = "jobs")]
    pub(crate) fn next_if_instant(&self, due: Moment, now: Moment) -> Option<Moment> {
        let Timing::FixedDelay(delay) = self.timing else { return self.next_after(due, now) };
        let since_last_run = now.saturating_sub(due).checked_rem_euclid(nanos_of(delay))?;
        self.next_due(due, now - since_last_run)
    }

    /// Decides on the occurrence `due`, about to start at `now`, by [`MissedRuns`] and the limit on
    /// lateness. The caller has subtracted the drawn jitter from `now`.
    pub(crate) fn turn(&self, due: Moment, now: Moment) -> Turn {
        let oldest = self.start_within.map_or(Moment::MIN, |limit| now - nanos_of(limit));
        let chosen = match self.missed_runs {
            MissedRuns::CatchUp if due < oldest && !self.is_fixed_delay() => {
                self.first_from(due, oldest).filter(|&first| first <= now)
            }
            MissedRuns::CatchUp => Some(due),
            MissedRuns::RunOnce => Some(self.latest_due(due, now)),
            MissedRuns::Skip => (self.latest_due(due, now) == due).then_some(due),
        };
        match chosen.filter(|&chosen| chosen >= oldest) {
            Some(due) => Turn::Run { due },
            None => Turn::Skip { next: self.next_after(due, now) },
        }
    }

    /// Whether the limit on lateness rules out starting the occurrence `due` at `now`.
    #[cfg(feature = "jobs")]
    pub(crate) fn is_too_late(&self, due: Moment, now: Moment) -> bool {
        self.start_within.is_some_and(|limit| due < now - nanos_of(limit))
    }

    /// Whether the series of the occurrence `due` had come to its end by `time`. That is its end
    /// date if it has one, and otherwise its last occurrence.
    #[cfg(feature = "jobs")]
    pub(crate) fn has_ended_by(&self, due: Moment, time: Moment) -> bool {
        if due > time || self.next_after(due, time).is_some() {
            return false;
        }
        if self.limits.as_ref().is_some_and(|limits| limits.until.is_some()) {
            return !self.has_not_ended(time);
        }
        #[cfg(feature = "cron")]
        if let (Timing::Timetable(timetable), true) = (&self.timing, self.timing.has_rule()) {
            return !timetable.spans(time);
        }
        true
    }

    /// A random delay for the occurrence `due`, short of the earliest that the next can be due.
    pub(crate) fn draw_jitter(&self, due: Moment) -> Duration {
        if self.jitter.is_zero() {
            return Duration::ZERO;
        }
        // An excluded day or an end date gives no extra room.
        let next = [
            self.timing.next_due(due, due),
            self.limits.as_ref().and_then(|_| self.next_due(due, due)),
        ];
        let room = next.into_iter().flatten().min().map_or(Moment::MAX, |next| next - due - 1);
        duration_of(fastrand::i128(0..=room.clamp(0, nanos_of(self.jitter))))
    }

    /// The last occurrence from `due` on that is due at `now`, or else `due`.
    pub(crate) fn latest_due(&self, due: Moment, now: Moment) -> Moment {
        let least_gap = self.period().map_or(SECOND, nanos_of).max(1);
        match self.timing {
            Timing::FixedDelay(_) => due,
            Timing::FixedRate(_) if self.limits.is_none() => {
                let late = now.saturating_sub(due);
                if late < least_gap { due } else { now - late % least_gap }
            }
            _ => {
                // By bisection: a year of missed seconds takes 25 steps.
                let due_after = |moment| self.next_after(due, moment).filter(|&time| time <= now);
                let Some(mut latest) = due_after(due) else { return due };
                // Nothing is due in `(bound, now]`.
                let mut bound = now;
                while bound.saturating_sub(latest) >= least_gap {
                    let middle = latest + bound.saturating_sub(latest) / 2;
                    match due_after(middle) {
                        Some(time) => latest = time,
                        None => bound = middle,
                    }
                }
                latest
            }
        }
    }

    /// The first occurrence at or after `earliest`. A fixed rate with no start date has its grid
    /// through `anchor`.
    pub(crate) fn first_from(&self, anchor: Moment, earliest: Moment) -> Option<Moment> {
        let limits = self.limits.as_deref();
        let earliest = self.start().map_or(earliest, |start| start.max(earliest));
        let skip_excluded = |moment| limits.map_or(Some(moment), |l| l.skip_excluded_days(moment));
        let found = match &self.timing {
            Timing::FixedDelay(_) => skip_excluded(earliest),
            Timing::FixedRate(period) => {
                let (anchor, period) = (self.start().unwrap_or(anchor), nanos_of(*period));
                let mut from = earliest;
                for _ in 0..MAX_EXCLUDED_IN_A_ROW {
                    let wait = anchor.checked_sub(from)?.checked_rem_euclid(period)?;
                    let on_grid =
                        from.checked_add(wait).filter(|&time| self.has_not_ended(time))?;
                    from = skip_excluded(on_grid)?;
                    if from == on_grid {
                        return Some(on_grid);
                    }
                }
                None
            }
            #[cfg(feature = "cron")]
            Timing::Cron(cron) => {
                cron.fire_time_after(earliest.saturating_sub(1), limits.map(|l| &l.except))
            }
            #[cfg(feature = "cron")]
            Timing::Timetable(timetable) => {
                timetable.fire_time_after(earliest.saturating_sub(1), limits.map(|l| &l.except))
            }
        };
        found.filter(|&time| self.has_not_ended(time))
    }

    /// Whether the date limits, and a rule's own start and end, let an occurrence be due at `moment`.
    pub(super) fn allows(&self, moment: Moment) -> bool {
        #[cfg(feature = "cron")]
        if matches!(&self.timing, Timing::Timetable(timetable) if !timetable.spans(moment)) {
            return false;
        }
        let Some(limits) = &self.limits else { return true };
        #[cfg(feature = "cron")]
        if limits.except.contains(self.time_zone().day_of(moment)) {
            return false;
        }
        limits.from.is_none_or(|from| from <= moment) && self.has_not_ended(moment)
    }

    fn has_not_ended(&self, moment: Moment) -> bool {
        self.limits.as_ref().and_then(|limits| limits.until).is_none_or(|until| moment <= until)
    }
}

impl Timing {
    /// The occurrence after `due`, with no regard to date limits.
    fn next_due(&self, due: Moment, ended: Moment) -> Option<Moment> {
        match self {
            Self::FixedRate(period) => Some(later(due, *period)),
            Self::FixedDelay(delay) => Some(later(ended, *delay)),
            #[cfg(feature = "cron")]
            Self::Cron(cron) => cron.fire_time_after(due, None),
            #[cfg(feature = "cron")]
            Self::Timetable(timetable) => timetable.fire_time_after(due, None),
        }
    }

    fn has_rule(&self) -> bool {
        match self {
            #[cfg(feature = "cron")]
            Self::Timetable(timetable) => timetable.has_rule(),
            _ => false,
        }
    }

    fn has_empty_rule(&self) -> bool {
        match self {
            #[cfg(feature = "cron")]
            Self::Timetable(timetable) => timetable.has_empty_rule(),
            _ => false,
        }
    }
}
