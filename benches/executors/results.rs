//! The figures of all runs.

use std::{collections::BTreeMap, fs, io, path::Path};

use crate::{Fallible, contender::Contender};

#[derive(Default)]
pub struct Results {
    /// By case, contender and metric; each list is sorted.
    runs: BTreeMap<(String, Contender, String), Vec<f64>>,
}

impl Results {
    pub fn record(&mut self, case: &str, contender: Contender, metric: &str, value: f64) {
        if !value.is_nan() {
            let runs =
                self.runs.entry((case.to_owned(), contender, metric.to_owned())).or_default();
            runs.push(value);
            runs.sort_by(f64::total_cmp);
        }
    }

    /// Takes in the figures of `file`, if it exists, and writes them all back.
    pub fn merge_with(&mut self, file: &Path) -> Fallible<()> {
        let earlier = match fs::read_to_string(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read?,
        };
        for line in earlier.lines() {
            let [case, contender, metric, value] = line.split(' ').collect::<Vec<_>>()[..] else {
                return Err(
                    format!("`{line}` is not a case, a contender, a metric and a value").into()
                );
            };
            self.record(case, contender.parse()?, metric, value.parse()?);
        }
        let lines = self.runs.iter().flat_map(|((case, contender, metric), values)| {
            values.iter().map(move |value| format!("{case} {} {metric} {value}\n", contender.key()))
        });
        Ok(fs::write(file, lines.collect::<String>())?)
    }

    pub fn has(&self, case: &str) -> bool {
        self.runs.keys().any(|(name, ..)| name == case)
    }

    pub fn median(&self, case: &str, contender: Contender, metric: &str) -> Option<f64> {
        let runs = self.of(case, contender, metric)?;
        Some((runs[runs.len() / 2] + runs[(runs.len() - 1) / 2]) / 2.0)
    }

    pub fn worst(&self, case: &str, contender: Contender, metric: &str) -> Option<f64> {
        self.of(case, contender, metric)?.last().copied()
    }

    fn of(&self, case: &str, contender: Contender, metric: &str) -> Option<&Vec<f64>> {
        self.runs.get(&(case.to_owned(), contender, metric.to_owned()))
    }
}

/// A figure with no more digits than the noise deserves.
pub fn rounded(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 20.0 || size.fract() == 0.0 => 0,
        size if size >= 1.0 => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}
