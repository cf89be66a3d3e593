//! The command line.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use crate::{
    Fallible,
    cases::{self, Case},
    contender::{Contender, Side},
};

pub enum Command {
    /// Started by `cargo test --all-targets`, which passes no `--bench`.
    Nothing,
    Help,
    Child {
        case: Case,
        contender: Contender,
        lead: Duration,
    },
    Compare(Options),
}

pub struct Options {
    /// The chosen cases, each with only the chosen contenders.
    pub cases: Vec<Case>,
    pub runs: usize,
    pub chart: Option<PathBuf>,
    pub results: Option<PathBuf>,
}

impl Command {
    pub fn parse(args: Vec<String>) -> Fallible<Self> {
        if !args.iter().any(|arg| arg == "--bench" || arg == "--child") {
            return Ok(Self::Nothing);
        }
        let mut args = args.into_iter().filter(|arg| arg != "--bench");
        let mut options = Options { cases: cases::all(), runs: 5, chart: None, results: None };
        let (mut prefixes, mut chosen) = (Vec::new(), Contender::ALL.to_vec());
        let (mut child, mut lead) = (None, Duration::from_secs(2));
        while let Some(arg) = args.next() {
            let mut value = || args.next().ok_or(format!("{arg} needs a value"));
            match arg.as_str() {
                "--help" | "-h" => return Ok(Self::Help),
                "--only" => chosen = contenders(&value()?)?,
                "--runs" => {
                    let runs = value()?.parse::<NonZeroUsize>();
                    options.runs = runs.map_err(|error| format!("--runs: {error}"))?.get();
                }
                "--chart" => options.chart = Some(value()?.into()),
                "--results" => options.results = Some(value()?.into()),
                "--child" => child = Some((value()?, value()?.parse()?)),
                "--lead" => lead = humantime::parse_duration(&value()?)?,
                _ if arg.starts_with('-') => return Err(format!("unknown option {arg}").into()),
                _ => prefixes.push(arg),
            }
        }
        if let Some((name, contender)) = child {
            let case = options.cases.into_iter().find(|case| case.name == name);
            let case = case.ok_or(format!("`{name}` is not a case; --help lists them"))?;
            return Ok(Self::Child { case, contender, lead });
        }
        options.cases.retain_mut(|case| {
            case.contenders.retain(|contender| chosen.contains(contender));
            let named = prefixes.iter().any(|prefix| matches(prefix, &case.name));
            (named || prefixes.is_empty()) && !case.contenders.is_empty()
        });
        Ok(Self::Compare(options))
    }
}

/// Whether `name` starts with the parts of `prefix`, in which `*` stands for any one part.
fn matches(prefix: &str, name: &str) -> bool {
    let mut parts = name.split('/');
    prefix
        .split_terminator('/')
        .all(|wanted| parts.next().is_some_and(|part| wanted == "*" || wanted == part))
}

fn contenders(list: &str) -> Fallible<Vec<Contender>> {
    let mut chosen = Vec::new();
    for key in list.split(',').map(str::trim) {
        match key {
            "rust" => chosen.extend(Contender::ALL.into_iter().filter(|c| c.side() != Side::Java)),
            "java" => chosen.extend(Contender::ALL.into_iter().filter(|c| c.side() == Side::Java)),
            _ => chosen.push(key.parse()?),
        }
    }
    Ok(chosen)
}

pub fn help() -> String {
    let listed = cases::all().into_iter().filter(|case| case.section != cases::SWEEP);
    let cases: Vec<_> = listed.map(|case| case.name).collect();
    format!(
        "\
cargo bench --bench executors -- [CASE...] [OPTIONS]

  CASE                    run the cases under this path, such as `churn` or `sweep/*/4` (default: all)
  --only A,B              run these contenders; `rust` and `java` name several
  --runs N                runs of each contender in each case (default: 5)
  --chart FILE            also write an SVG chart of lateness and throughput
  --results FILE          add the figures to this file, and report all that it holds, to run in parts
  --child CASE CONTENDER  one run of a Rust contender in this process, for a profiler
  --lead TIME             with --child: time allowed for scheduling before a window opens (default: 2s)

Cases: {}
The sweep: sweep/LENGTHS/THREADS/IN_FLIGHT, as in sweep/nine/2/10000
Contenders: {}
Java runs if JAVA_HOME or PATH leads to JDK 25 or later.
",
        cases.join(" "),
        Contender::ALL.map(Contender::key).join(" "),
    )
}
