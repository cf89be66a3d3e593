//! How long a job's runs take, which decides how many to claim ahead.
//!
//! A process claims what it expects to start within [`HORIZON`]. For a slow job that is one run for
//! each free worker, which leaves the rest to other replicas. For a quick one it is hundreds, which
//! spreads the cost of a commit.

use std::time::Duration;

pub(super) const HORIZON: Duration = Duration::from_millis(50);
/// The cost of the quickest run. It caps the claims for each worker, here at 1,000.
pub(super) const LEAST_COST: Duration = Duration::from_micros(50);
/// How much work the mean covers.
const WINDOW: Duration = HORIZON.saturating_mul(4);

/// The mean time of a job's recent runs: a few if they are slow, and thousands if they are quick.
///
/// An average of only the last few would make a quick job look slower than it is, because the last
/// run of a batch to end is usually its slowest. Often the system has paused its thread.
#[derive(Clone, Copy)]
pub(super) struct RunTime {
    seconds: f64,
    runs: f64,
}

impl RunTime {
    /// A job counts as slow until it proves quick.
    pub const SLOW: Self = Self::of(HORIZON);

    pub const fn of(duration: Duration) -> Self {
        Self { seconds: duration.as_secs_f64().min(WINDOW.as_secs_f64()), runs: 1.0 }
    }

    /// The mean time of one run, kept between `LEAST_COST` and `HORIZON`.
    pub fn cost(self) -> Duration {
        Duration::from_secs_f64(self.seconds / self.runs).clamp(LEAST_COST, HORIZON)
    }

    /// How many claims to hold, started or not, for a job that may have `at_once` runs.
    pub fn claims_for(self, at_once: usize) -> usize {
        at_once.saturating_mul((HORIZON.as_nanos() / self.cost().as_nanos()) as usize)
    }

    /// Adds a run, and scales the weight of the earlier ones by `1 - duration / WINDOW`. So a run
    /// that is as long as the window replaces them.
    pub fn add(self, duration: Duration) -> Self {
        let kept = 1.0 - duration.clamp(LEAST_COST, WINDOW).div_duration_f64(WINDOW);
        Self {
            seconds: self.seconds * kept + Self::of(duration).seconds,
            runs: self.runs * kept + 1.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_runs(count: usize, duration: Duration) -> RunTime {
        (0..count).fold(RunTime::SLOW, |average, _| average.add(duration))
    }

    #[test]
    fn a_new_or_slow_job_gets_one_claim_for_each_worker() {
        assert_eq!(RunTime::SLOW.claims_for(2), 2);
        assert_eq!(after_runs(100, Duration::MAX).claims_for(2), 2);
    }

    #[test]
    fn a_quick_job_gets_hundreds_until_one_run_is_slow() {
        let quick = after_runs(1000, Duration::from_micros(1));
        assert_eq!(quick.claims_for(2), 2000);
        assert_eq!(quick.add(Duration::from_secs(1)).claims_for(2), 2);
    }

    #[test]
    fn a_brief_pause_in_one_of_many_quick_runs_shrinks_no_claim() {
        let quick = after_runs(2000, Duration::from_micros(1));
        assert_eq!(quick.add(Duration::from_millis(4)).claims_for(2), 2000);
    }

    #[test]
    fn a_job_of_mixed_runs_costs_their_mean_whichever_came_last() {
        let mut average = RunTime::SLOW;
        for run in 0..5000 {
            average = average.add(Duration::from_millis(if run % 10 == 0 { 5 } else { 0 }));
            assert!(run < 4000 || (475..=525).contains(&average.cost().as_micros()), "run {run}");
        }
    }
}
