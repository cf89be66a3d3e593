//! Time as a store tells it.
//!
//! The memory store has two clocks, as the executor does: cron and `OneShot::at` follow the wall
//! clock, and periods and delays follow a monotonic clock that ignores steps. A database has one
//! clock, which serves as both.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::time::{Moment, SECOND, duration_of};

/// A clock that goes back by more than this has been corrected, and schedules start again from it.
pub(crate) const LARGEST_STEP_BACK: Moment = 86_400 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClockKind {
    Wall,
    Monotonic,
}

impl ClockKind {
    pub const BOTH: [Self; 2] = [Self::Wall, Self::Monotonic];
}

/// A reading of a store's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Now {
    /// Since the Unix epoch.
    pub wall: Moment,
    /// Since any origin.
    pub monotonic: Moment,
    /// The wall clock less the monotonic one.
    pub skew: Moment,
}

impl Now {
    /// The reading of a store that has one clock.
    pub fn single(moment: Moment) -> Self {
        Self { wall: moment, monotonic: moment, skew: 0 }
    }

    /// What the clocks read at an earlier wall time. A later one changes nothing.
    pub fn back_to(self, wall: Moment) -> Self {
        let ago = (self.wall - wall).max(0);
        Self { wall: self.wall - ago, monotonic: self.monotonic - ago, skew: self.skew }
    }

    pub fn on(self, clock: ClockKind) -> Moment {
        match clock {
            ClockKind::Wall => self.wall,
            ClockKind::Monotonic => self.monotonic,
        }
    }

    /// The wall time of a moment on `clock`.
    pub fn to_wall(self, clock: ClockKind, moment: Moment) -> Moment {
        if clock == ClockKind::Wall { moment } else { moment + self.skew }
    }

    /// The inverse of [`Now::to_wall`].
    pub fn to_clock(self, clock: ClockKind, wall: Moment) -> Moment {
        if clock == ClockKind::Wall { wall } else { wall - self.skew }
    }
}

/// When work can next be claimed: once either clock reaches its moment. The default is never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ReadyAt {
    pub wall: Option<Moment>,
    pub monotonic: Option<Moment>,
}

impl ReadyAt {
    pub fn at(clock: ClockKind, moment: Option<Moment>) -> Self {
        match clock {
            ClockKind::Wall => Self { wall: moment, monotonic: None },
            ClockKind::Monotonic => Self::monotonic(moment),
        }
    }

    pub fn monotonic(moment: Option<Moment>) -> Self {
        Self { wall: None, monotonic: moment }
    }

    pub fn on(self, clock: ClockKind) -> Option<Moment> {
        match clock {
            ClockKind::Wall => self.wall,
            ClockKind::Monotonic => self.monotonic,
        }
    }

    /// Whichever comes first.
    pub fn or(self, other: Self) -> Self {
        Self {
            wall: earlier(self.wall, other.wall),
            monotonic: earlier(self.monotonic, other.monotonic),
        }
    }

    /// For a store that has one clock.
    pub fn earliest(self) -> Option<Moment> {
        earlier(self.wall, self.monotonic)
    }

    pub fn has_come(self, now: Now) -> bool {
        ClockKind::BOTH
            .into_iter()
            .any(|clock| self.on(clock).is_some_and(|at| at <= now.on(clock)))
    }

    pub fn to_wall(self, now: Now) -> Option<Moment> {
        earlier(self.wall, self.monotonic.map(|at| at + now.skew))
    }
}

/// `None` stands for never.
pub(crate) fn earlier<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}

/// The time from `from` to `to`, or zero if that is past.
pub(crate) fn between(from: Moment, to: Moment) -> Duration {
    duration_of(to.saturating_sub(from))
}

/// The nearest time in the years 1970 to 9999, which are all that `humantime` prints.
pub(crate) fn printable(time: SystemTime) -> SystemTime {
    time.clamp(UNIX_EPOCH, UNIX_EPOCH + Duration::from_secs(253_402_300_799))
}
