//! Each run's duration and outcome, over time.

use std::time::{Duration, SystemTime};

use super::axis::{Fraction, ROUND_SECONDS, Tick, TimeAxis};
use crate::dashboard::view::format::counted;
use crate::dashboard::view::status::{Badge, Tone};
use crate::dashboard::view::time::{When, age, precise};
use crate::jobs::{Outcome, RunRecord};

pub(crate) const CHARTED_RUNS: usize = 200;
/// Past this ratio of the slowest run to the median, a linear scale would flatten the usual runs.
const LOGARITHMIC_FROM: u32 = 10;
/// The slowest few runs are left off the scale if they took this many times as long as the rest.
const OUTLIER_FROM: u32 = 3;
/// One run in so many may be left off the scale, and always at least one.
const RUNS_PER_OUTLIER: usize = 20;
const ABOVE_THE_SCALE: Fraction = Fraction(-0.06);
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
    /// Says how many runs are drawn above the scale.
    pub outliers: Option<String>,
}

pub(crate) struct Point {
    pub x: Fraction,
    pub y: Fraction,
    pub tone: Tone,
    pub title: String,
    pub is_outlier: bool,
}

impl Point {
    pub fn is_failure(&self) -> bool {
        self.tone == Tone::Bad
    }
}

impl DurationChart {
    /// `None` if there are no runs.
    pub fn new(runs: &[RunRecord], now: SystemTime) -> Option<Self> {
        let ran = runs.iter().filter(|run| run.outcome != Outcome::Skipped);
        let mut sorted: Vec<_> = ran.map(|run| run.duration).collect();
        sorted.sort();
        let median = sorted.get(sorted.len() / 2).copied().unwrap_or_default();
        let slowest = sorted.last().copied().unwrap_or_default();
        let scale = Scale::new(median, slowest_on_scale(&sorted));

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
            let is_outlier = run.duration > scale.top();
            let y = if is_outlier { ABOVE_THE_SCALE } else { scale.position(run.duration) };
            Point { x: axis.position(run.started_at), y, tone, title, is_outlier }
        };
        let mut points: Vec<_> = runs.iter().map(point).collect();
        points.sort_by_key(Point::is_failure);
        let outliers = points.iter().filter(|point| point.is_outlier).count() as u64;
        Some(Self {
            outliers: (outliers > 0).then(|| format!("{} off the scale", counted(outliers, "run"))),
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

/// The duration that the scale must reach, of some that are in ascending order.
fn slowest_on_scale(sorted: &[Duration]) -> Duration {
    if sorted.len() < 3 {
        return sorted.last().copied().unwrap_or_default();
    }
    let slowest_usual = sorted[sorted.len() - 1 - sorted.len().div_ceil(RUNS_PER_OUTLIER)];
    let limit = slowest_usual.max(Duration::from_millis(1)).saturating_mul(OUTLIER_FROM);
    sorted.iter().copied().rfind(|&duration| duration <= limit).unwrap_or(slowest_usual)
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

    fn top(&self) -> Duration {
        self.lines.last().copied().unwrap_or_default()
    }

    /// From the top, as SVG measures.
    fn position(&self, duration: Duration) -> Fraction {
        let height = |duration: Duration| {
            let millis = duration.as_secs_f64() * 1000.0;
            if self.is_logarithmic { millis.max(1.0).ln() } else { millis }
        };
        Fraction(1.0 - height(duration) / height(self.top()))
    }

    fn ticks(&self) -> Vec<Tick> {
        let label = |line: Duration| if line.is_zero() { "0".to_owned() } else { precise(line) };
        self.lines
            .iter()
            .map(|&line| Tick { at: self.position(line), label: label(line), time: None })
            .collect()
    }
}
