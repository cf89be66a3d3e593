//! The table of figures, each beside its reference and what is required of it.

use std::collections::HashMap;

use crate::contender::Contender;
use crate::program::Figures;
use crate::workload::Workload;

/// One line of the table for each contender that has the figure.
pub struct Row {
    title: String,
    workload: &'static Workload,
    figure: &'static str,
    reference: Option<Reference>,
    /// The figures are rates, and the ratio is that of the times which the same work takes.
    is_ratio_of_times: bool,
    goals: Vec<(Goal, &'static [Contender])>,
}

struct Reference {
    workload: &'static Workload,
    figure: &'static str,
    source: Source,
}

/// Whose figure a line is compared with.
#[derive(Clone, Copy)]
enum Source {
    /// The line's own contender.
    Own,
    /// The previous release, on the line's own store.
    Release,
    Other(Contender),
}

/// A bound on the ratio to the reference, or without one, on the figure itself.
#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

impl Row {
    pub fn new(
        title: impl Into<String>,
        workload: &'static Workload,
        figure: &'static str,
    ) -> Self {
        let (title, goals) = (title.into(), Vec::new());
        Self { title, workload, figure, reference: None, is_ratio_of_times: false, goals }
    }

    /// Compares with the same figure of one contender.
    pub fn against(self, workload: &'static Workload, contender: Contender) -> Self {
        let reference =
            Reference { workload, figure: self.figure, source: Source::Other(contender) };
        Self { reference: Some(reference), ..self }
    }

    /// Compares each contender with itself.
    pub fn against_own(self, workload: &'static Workload, figure: &'static str) -> Self {
        Self { reference: Some(Reference { workload, figure, source: Source::Own }), ..self }
    }

    /// Compares this build on each store with the previous release on the same one.
    pub fn against_release(self) -> Self {
        let reference =
            Reference { workload: self.workload, figure: self.figure, source: Source::Release };
        Self { reference: Some(reference), ..self }
    }

    /// Compares each contender's rate with its own in `workload`, as a multiple of the time taken.
    pub fn against_own_time(self, workload: &'static Workload) -> Self {
        let figure = self.figure;
        Self { is_ratio_of_times: true, ..self.against_own(workload, figure) }
    }

    pub fn require(mut self, goal: Goal, of: &'static [Contender]) -> Self {
        self.goals.push((goal, of));
        self
    }
}

/// The values of each workload, contender and figure.
#[derive(Default)]
pub struct Results(HashMap<(&'static str, &'static str, String), Vec<f64>>);

#[derive(Clone, Copy)]
struct Spread {
    least: f64,
    median: f64,
    most: f64,
}

impl Results {
    pub fn add(&mut self, workload: &Workload, contender: Contender, figures: Figures) {
        for (figure, value) in figures {
            self.0.entry((workload.name, contender.name(), figure)).or_default().push(value);
        }
    }

    fn get(&self, workload: &Workload, contender: Contender, figure: &str) -> Option<Spread> {
        let mut values = self.0.get(&(workload.name, contender.name(), figure.into()))?.clone();
        let median = median(&mut values);
        Some(Spread { least: values[0], median, most: values[values.len() - 1] })
    }
}

/// Leaves the values sorted.
pub fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

pub fn print(rows: &[Row], results: &Results, chosen: &[Contender]) {
    println!("\n| Workload | Contender | Median | Range | Reference | Ratio | Required | Met |");
    println!("|---|---|--:|--:|--:|--:|---|---|");
    for row in rows {
        for &contender in row.workload.contenders.iter().filter(|it| chosen.contains(it)) {
            if let Some(cells) = cells(row, contender, results) {
                println!("| {} | {} | {} |", row.title, contender.name(), cells.join(" | "));
            }
        }
    }
}

/// `None` if the row does not apply to the contender, or has no figure and requires none.
fn cells(row: &Row, contender: Contender, results: &Results) -> Option<[String; 6]> {
    let goal = row.goals.iter().find(|(_, of)| of.contains(&contender)).map(|&(goal, _)| goal);
    let figure = results.get(row.workload, contender, row.figure);
    if figure.is_none() && goal.is_none() {
        return None;
    }
    let [mut median, mut range, mut beside, mut ratio, mut required, mut met]: [String; 6] =
        Default::default();
    if let Some(figure) = figure {
        median = number(figure.median);
        if figure.least < figure.most {
            range = format!("{} to {}", number(figure.least), number(figure.most));
        }
    }
    let mut judged = figure;
    if let Some(Reference { workload, figure: name, source }) = row.reference {
        let other = match source {
            Source::Own => contender,
            Source::Release => contender.released()?,
            Source::Other(other) => other,
        };
        let reference = results.get(workload, other, name);
        if let Some(reference) = reference {
            let label = if matches!(source, Source::Own) { workload.name } else { other.name() };
            beside = format!("{} ({label})", number(reference.median));
        }
        let pair =
            if row.is_ratio_of_times { reference.zip(figure) } else { figure.zip(reference) };
        judged = pair.map(|(dividend, divisor)| Spread {
            least: dividend.least / divisor.most,
            median: dividend.median / divisor.median,
            most: dividend.most / divisor.least,
        });
        let unit = if row.is_ratio_of_times { " the time" } else { "" };
        ratio = judged.map(|it| format!("{:.2}x{unit}", it.median)).unwrap_or_default();
    }
    if let Some(goal) = goal {
        let times = if row.reference.is_some() { "x" } else { "" };
        required = match goal {
            Goal::AtLeast(bound) => format!("at least {bound}{times}"),
            Goal::AtMost(bound) => format!("at most {bound}{times}"),
        };
        met = verdict(goal, judged).into();
    }
    Some([median, range, beside, ratio, required, met])
}

fn verdict(goal: Goal, judged: Option<Spread>) -> &'static str {
    let holds = |value| match goal {
        Goal::AtLeast(bound) => value >= bound,
        Goal::AtMost(bound) => value <= bound,
    };
    match judged.filter(|it| !it.median.is_nan()) {
        None => "not measured",
        Some(it) if holds(it.median) => "yes",
        Some(it) if holds(it.least) || holds(it.most) => "NO, but within the range of the runs",
        Some(_) => "NO",
    }
}

/// The first few figures, to show progress.
pub fn brief(figures: &Figures) -> String {
    let text = |(name, value): &(String, f64)| format!("{name} {}", number(*value));
    figures.iter().take(5).map(text).collect::<Vec<_>>().join(", ")
}

/// At least three significant digits.
fn number(value: f64) -> String {
    if value.fract() == 0.0 || value.abs() >= 100.0 {
        return format!("{value:.0}");
    }
    format!("{value:.*}", (2.0 - value.abs().log10().floor()).min(4.0) as usize)
}
