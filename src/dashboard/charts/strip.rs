//! A job's recent outcomes, as a row of bars.

use std::time::SystemTime;

use crate::dashboard::view::format::counted;
use crate::dashboard::view::status::{Badge, Tone};
use crate::dashboard::view::time::{When, precise};
use crate::jobs::RunRecord;

pub(crate) const STRIP_RUNS: usize = 20;

pub(crate) struct Strip {
    /// Oldest first, after a `None` for each run that has not happened.
    pub bars: Vec<Option<Bar>>,
    pub summary: String,
}

pub(crate) struct Bar {
    pub tone: Tone,
    pub title: String,
}

impl Strip {
    pub fn new(newest_first: &[RunRecord], now: SystemTime) -> Self {
        let bar = |run: &RunRecord| {
            let Badge { label, tone } = Badge::of_outcome(run.outcome);
            let when = When::new(run.started_at, now).relative;
            Bar { tone, title: format!("{label} {when}, took {}", precise(run.duration)) }
        };
        let bars: Vec<_> =
            (0..STRIP_RUNS).rev().map(|age| newest_first.get(age).map(bar)).collect();
        let failures = bars.iter().flatten().filter(|bar| bar.tone == Tone::Bad).count();
        let summary = match bars.iter().flatten().count() {
            0 => "No runs recorded".to_owned(),
            runs => format!("{failures} of {} failed", counted(runs as u64, "recent run")),
        };
        Self { bars, summary }
    }
}
