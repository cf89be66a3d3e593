//! Each run's duration and outcome, over time.

use std::time::{Duration, SystemTime};

use super::axis::{Fraction, ROUND_SECONDS, Tick, TimeAxis};
use crate::dashboard::view::format::counted;
use crate::dashboard::view::status::{Badge, Tone};
use crate::dashboard::view::time::{When, age, precise};
use crate::jobs::RunRecord;

pub(crate) const CHARTED_RUNS: usize = 200;
/// Past this ratio of the slowest run to the median, a linear scale would flatten the usual runs.
const LOGARITHMIC_FROM: u32 = 30;
const MOST_STEPS: u64 = 4;
const ROUND_MILLIS: [u64; 9] = [1, 2, 5, 10, 20, 50, 100, 200, 500];
const LOGARITHMIC_MILLIS: [u64; 9] =
    [1, 10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000, 86_400_000];

pub(crate) struct DurationChart {
    /// Failures come last, so that they are drawn on top.
    pub points: Vec<Point>,
    pub times: Vec<Tick>,
    pub durations: Vec<Tick>,
    pub runs: String,
    pub failures: usize,
    pub median: String,
    pub slowest: String,
    pub is_logarithmic: bool,
}

pub(crate) struct Point {
    pub x: Fraction,
    pub y: Fraction,
    pub tone: Tone,
    pub title: String,
}

impl Point {
    pub fn is_failure(&self) -> bool {
        self.tone == Tone::Bad
    }
}

impl DurationChart {
    /// `None` if there are no runs.
    pub fn new(runs: &[RunRecord], now: SystemTime) -> Option<Self> {
        let mut sorted: Vec<_> = runs.iter().map(|run| run.duration).collect();
        sorted.sort();
        let (median, slowest) = (*sorted.get(sorted.len() / 2)?, *sorted.last()?);
        let scale = Scale::new(median, slowest);

        let start = runs.iter().map(|run| run.started_at).min()?;
        // Ending at the last run, and not now, keeps an old burst from shrinking to a line.
        let end = runs.iter().map(|run| run.started_at).max()?;
        let margin = (age(start, end) / 50).max(Duration::from_secs(1));
        let start = start.checked_sub(margin)?;
        let axis = TimeAxis { start, span: age(start, end) + margin };
        let point = |run: &RunRecord| {
            let Badge { label, tone } = Badge::of_outcome(run.outcome);
            let started = When::new(run.started_at, now).exact;
            let title = format!("{label}, took {}, started {started}", precise(run.duration));
            Point { x: axis.position(run.started_at), y: scale.position(run.duration), tone, title }
        };
        let mut points: Vec<_> = runs.iter().map(point).collect();
        points.sort_by_key(Point::is_failure);
        Some(Self {
            failures: points.iter().filter(|point| point.is_failure()).count(),
            points,
            times: axis.ticks(8),
            durations: scale.ticks(),
            runs: counted(runs.len() as u64, "run"),
            median: precise(median),
            slowest: precise(slowest),
            is_logarithmic: scale.is_logarithmic,
        })
    }
}

/// The vertical axis. It ends at its last grid line.
struct Scale {
    lines: Vec<Duration>,
    is_logarithmic: bool,
}

impl Scale {
    fn new(median: Duration, slowest: Duration) -> Self {
        let is_logarithmic = slowest / LOGARITHMIC_FROM > median.max(Duration::from_millis(1));
        let top = u64::try_from(slowest.as_millis() + 1).unwrap_or(u64::MAX);
        let millis: Vec<u64> = if is_logarithmic {
            let end = LOGARITHMIC_MILLIS.into_iter().find(|&line| line >= top).unwrap_or(top);
            LOGARITHMIC_MILLIS.into_iter().filter(|&line| line < top).chain([end]).collect()
        } else {
            let least = top.div_ceil(MOST_STEPS);
            let mut steps = ROUND_MILLIS.into_iter().chain(ROUND_SECONDS.map(|step| step * 1000));
            let step = steps.find(|&step| step >= least).unwrap_or(least);
            (0..=top.div_ceil(step)).map(|index| step.saturating_mul(index)).collect()
        };
        Self { lines: millis.into_iter().map(Duration::from_millis).collect(), is_logarithmic }
    }

    /// From the top, as SVG measures.
    fn position(&self, duration: Duration) -> Fraction {
        let height = |duration: Duration| {
            let millis = duration.as_secs_f64() * 1000.0;
            if self.is_logarithmic { millis.max(1.0).ln() } else { millis }
        };
        let top = self.lines.last().copied().unwrap_or(duration);
        Fraction(1.0 - height(duration) / height(top))
    }

    fn ticks(&self) -> Vec<Tick> {
        let label = |line: Duration| if line.is_zero() { "0".to_owned() } else { precise(line) };
        self.lines
            .iter()
            .map(|&line| Tick { at: self.position(line), label: label(line) })
            .collect()
    }
}
