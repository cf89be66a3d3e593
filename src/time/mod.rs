//! Points in time as plain numbers. Nothing here reads a clock.

mod deadline;
mod moment;

pub(crate) use deadline::Deadline;
pub(crate) use moment::{Moment, SECOND, duration_of, later, moment_of, nanos_of, system_time_of};

/// When a timer falls due, and which clock decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Due {
    Monotonic(Deadline),
    /// Counted from the Unix epoch.
    Wall(Moment),
    /// A wall time of recurring work, and the [`ClockReading::wall_offset`] that it was worked out under.
    /// The task is woken early if the offset falls by more than [`LARGE_STEP`].
    RecurringWall(Moment, i64),
}

/// In seconds. A step of the wall clock by more than a day means that it was wrong, or is now.
pub(crate) const LARGE_STEP: i64 = 86_400;

/// One instant on both clocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClockReading {
    pub(crate) monotonic: Deadline,
    pub(crate) wall: Moment,
}

impl ClockReading {
    /// Wall time less monotonic time, in seconds. Only a step or a suspend changes it.
    pub(crate) fn wall_offset(self) -> i64 {
        let seconds = self.wall.saturating_sub(self.monotonic.moment()) / SECOND;
        seconds.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// When the wall clock shows `wall`, if nobody steps it meanwhile.
    pub(crate) fn deadline_of(self, wall: Moment) -> Deadline {
        let ahead = wall.saturating_sub(self.wall);
        Deadline::from_moment(self.monotonic.moment().saturating_add(ahead))
    }
}
