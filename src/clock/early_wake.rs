//! Asking to be woken a little early, since waking a thread takes the system some time.

use std::time::Duration;

/// Anything beyond this is a busy machine, which an earlier wake-up does not cure.
const LONGEST: Duration = Duration::from_micros(200);
/// So that one stall does not undo what has been learnt.
const LONGEST_STEP: Duration = Duration::from_micros(4);

/// How long before a deadline to ask for the wake-up.
///
/// It settles just under the time that waking takes, which differs tenfold between machines. A thread
/// that then wakes early sleeps again for the rest, so nothing spins and nothing starts early.
#[derive(Clone, Copy, Debug)]
pub(super) struct EarlyWake(Duration);

impl EarlyWake {
    pub(super) const NONE: Self = Self(Duration::ZERO);

    /// `None` for a sleep so short that the processor stays warm, and wakes sooner than usual.
    pub(super) fn for_sleep_of(self, length: Duration) -> Option<Duration> {
        (length > 2 * self.0).then_some(self.0)
    }

    /// Learns from a wake-up that came `delay` after the time asked for.
    pub(super) fn adjusted(self, delay: Duration) -> Self {
        Self(match delay.checked_sub(self.0) {
            Some(late) => (self.0 + (late / 16).min(LONGEST_STEP)).min(LONGEST),
            // A larger step, so that only a small share of sleeps need a second one.
            None => self.0 - self.0 / 8,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn micros(micros: u64) -> Duration {
        Duration::from_micros(micros)
    }

    #[test]
    fn settles_under_the_usual_delay_despite_stalls() {
        let (mut rng, mut early, mut too_soon) = (fastrand::Rng::with_seed(1), EarlyWake::NONE, 0);
        for sleep in 0..1000 {
            let delay = micros(if sleep % 50 == 0 { 5000 } else { rng.u64(40..70) });
            too_soon += usize::from(delay < early.0);
            early = early.adjusted(delay);
            assert!(sleep < 50 || (micros(30)..micros(65)).contains(&early.0), "{early:?}");
        }
        assert!(too_soon < 200, "{too_soon} woke early");
    }

    #[test]
    fn is_bounded_and_leaves_short_sleeps_alone() {
        let early = (0..1000).fold(EarlyWake::NONE, |early, _| early.adjusted(Duration::MAX));
        assert_eq!(early.for_sleep_of(Duration::MAX), Some(LONGEST));
        assert_eq!(early.for_sleep_of(2 * LONGEST), None);
    }
}
