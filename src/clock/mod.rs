//! Reading the time and waiting for it, on the real clock or a manual one.

mod early_wake;
mod manual;
mod platform;

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

pub use manual::ManualClock;
pub(crate) use platform::tighten_timer_slack;

pub(crate) use crate::sync::Busy;
use crate::sync::{BusyCount, Signal, per_thread};
pub(crate) use crate::time::Deadline;
use crate::time::{ClockReading, moment_of};
use early_wake::EarlyWake;

per_thread! {
    static EARLY_WAKE: Cell<EarlyWake> = Cell::new(EarlyWake::NONE);
}

/// An executor's source of time.
#[derive(Clone, Debug)]
pub(crate) enum Clock {
    Real,
    Manual(ManualClock),
}

/// A deadline to wake for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alarm {
    pub(crate) at: Deadline,
    /// How much of the wait to spend polling the clock, which is more precise than sleeping.
    pub(crate) spin: Duration,
}

impl Clock {
    #[inline]
    pub(crate) fn now(&self) -> Deadline {
        match self {
            Self::Real => Deadline::from_nanos(platform::monotonic_nanos()),
            Self::Manual(clock) => clock.monotonic(),
        }
    }

    pub(crate) fn wall(&self) -> SystemTime {
        match self {
            Self::Real => SystemTime::now(),
            Self::Manual(clock) => clock.now(),
        }
    }

    /// Both clocks. The wall clock is read first, so a wall time converted with the pair is never
    /// early.
    pub(crate) fn read(&self) -> ClockReading {
        match self {
            Self::Real => ClockReading { wall: moment_of(self.wall()), monotonic: self.now() },
            Self::Manual(clock) => clock.read(),
        }
    }

    pub(crate) fn manual(&self) -> Option<ManualClock> {
        match self {
            Self::Real => None,
            Self::Manual(clock) => Some(clock.clone()),
        }
    }

    pub(crate) fn is_manual(&self) -> bool {
        matches!(self, Self::Manual(_))
    }

    /// Keeps a manual clock from moving on while the guard lives.
    pub(crate) fn busy(&self) -> Busy {
        Busy::new(self.busy_count())
    }

    pub(crate) fn busy_count(&self) -> Option<Arc<BusyCount>> {
        self.manual().map(|clock| clock.busy_count())
    }

    /// Sleeps until `signal` is raised, this clock reaches `alarm`, or real time reaches `limit`.
    /// It may return sooner.
    pub(crate) fn wait(&self, signal: &Arc<Signal>, alarm: Option<Alarm>, limit: Option<Instant>) {
        match (self, alarm) {
            (_, None) => signal.wait(limit),
            (Self::Manual(clock), Some(alarm)) => clock.wait(signal, alarm.at, limit),
            (Self::Real, Some(Alarm { at, spin: Duration::ZERO })) => {
                self.sleep_waking_early(signal, at, limit)
            }
            (Self::Real, Some(Alarm { at, spin })) => {
                if self.now() < at.before(spin) {
                    return self.sleep(signal, at.before(spin), limit);
                }
                while self.now() < at {
                    if signal.is_raised() {
                        return signal.wait(None);
                    }
                    std::hint::spin_loop();
                }
            }
        }
    }

    fn sleep_waking_early(&self, signal: &Signal, until: Deadline, limit: Option<Instant>) {
        let early = EARLY_WAKE.with(Cell::get);
        let Some(ahead) = early.for_sleep_of(self.now().until(until)) else {
            return self.sleep(signal, until, limit);
        };
        let asked = until.before(ahead);
        self.sleep(signal, asked, limit);
        let woke = self.now();
        if woke >= asked {
            EARLY_WAKE.with(|cell| cell.set(early.adjusted(asked.until(woke))));
        }
    }

    fn sleep(&self, signal: &Signal, until: Deadline, limit: Option<Instant>) {
        let left = self.now().until(until);
        signal.wait(Instant::now().checked_add(left).into_iter().chain(limit).min());
    }
}
