//! The command line.

use std::num::NonZeroUsize;

use crate::case::Case;
use crate::cases;
use crate::contender::Contender;
use crate::queue::Fallible;
use crate::settings::Settings;
use crate::workload::Workload;

pub enum Command {
    /// Started by `cargo test --all-targets`, which passes no `--bench`.
    Nothing,
    Help,
    Prepare(Options),
    Compare(Options),
    /// The process of one trial.
    Child {
        workload: &'static Workload,
        url: String,
        settings: Settings,
    },
    /// This program as one of the peers.
    Queue {
        command: String,
        url: String,
        number: u64,
    },
    /// One of the workloads that the previous release runs too.
    Program {
        name: String,
        url: String,
        assignments: String,
    },
}

pub struct Options {
    pub cases: Vec<&'static Case>,
    pub contenders: Vec<Contender>,
    pub runs: usize,
    pub settings: Settings,
    /// A command to run each trial's process under.
    pub wrapper: Vec<String>,
}

impl Command {
    pub fn parse(arguments: Vec<String>) -> Fallible<Self> {
        match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => return Ok(Self::Nothing),
            ["--queue", command, url, number] => {
                let (command, url) = (command.to_string(), url.to_string());
                return Ok(Self::Queue { command, url, number: number.parse()? });
            }
            ["--program", name, url, assignments] => {
                let [name, url, assignments] = [name, url, assignments].map(|it| it.to_string());
                return Ok(Self::Program { name, url, assignments });
            }
            ["--child", name, url, assignments] => {
                let mut workloads = cases::ALL.iter().flat_map(|case| case.workloads);
                let workload = workloads.find(|it| it.name == *name).ok_or("no such workload")?;
                let mut settings = Settings::DEFAULT;
                settings.set(assignments)?;
                return Ok(Self::Child { workload, url: url.to_string(), settings });
            }
            _ if !arguments.iter().any(|it| it == "--bench") => return Ok(Self::Nothing),
            _ => {}
        }

        let mut arguments = arguments.into_iter().filter(|argument| argument != "--bench");
        let mut options = Options {
            cases: Vec::new(),
            contenders: Contender::ALL.to_vec(),
            runs: 3,
            settings: Settings::DEFAULT,
            wrapper: Vec::new(),
        };
        let mut prepare = false;
        while let Some(argument) = arguments.next() {
            let mut value = || arguments.next().ok_or(format!("{argument} needs a value"));
            match argument.as_str() {
                "--help" | "-h" => return Ok(Self::Help),
                "prepare" => prepare = true,
                "--only" => {
                    let names = value()?;
                    let contenders = names.split(',').map(|name| name.trim().parse());
                    options.contenders = contenders.collect::<Result<_, _>>()?;
                }
                "--runs" => {
                    let runs = value()?.parse::<NonZeroUsize>();
                    options.runs = runs.map_err(|error| format!("--runs: {error}"))?.get();
                }
                "--scale" => {
                    let factor = value()?.parse().ok().filter(|it| (1e-6..=1e3).contains(it));
                    options.settings.scale(factor.ok_or("--scale needs a factor, such as 0.1")?);
                }
                "--set" => options.settings.set(&value()?)?,
                "--under" => {
                    options.wrapper = value()?.split_whitespace().map(Into::into).collect()
                }
                name => {
                    let case = cases::ALL.iter().find(|case| case.name == name);
                    let unknown = format!("`{name}` is no case or option; --help lists them");
                    options.cases.push(case.ok_or(unknown)?);
                }
            }
        }
        if options.cases.is_empty() {
            options.cases = cases::ALL.to_vec();
        }
        Ok(if prepare { Self::Prepare(options) } else { Self::Compare(options) })
    }
}

pub fn help() -> String {
    let line = |name: &str, meaning: &str| format!("  {name:<24}{meaning}\n");
    let cases: String = cases::ALL.iter().map(|case| line(case.name, case.about)).collect();
    let settings = Settings::DEFAULT.list();
    let settings: String = settings.iter().map(|(name, meaning)| line(name, meaning)).collect();
    format!(
        "\
cargo bench --all-features --bench stored -- [prepare] [CASE...] [OPTIONS]

  prepare                 only build the previous release and load the fixtures of these cases
  CASE                    run these cases (default: all)
  --only A,B              run these contenders
  --runs N                runs of each workload, except the long ones (default: 3)
  --set NAME=VALUE,...    change sizes and durations
  --scale FACTOR          multiply every size
  --under COMMAND         run each trial's process under this, such as \"perf record -g\"

Cases:
{cases}
Settings:
{settings}
Contenders: {}

Environment:
  PUNCTUAL_BENCH_SERVER   a superuser's URL of a PostgreSQL 15 or later, which keeps the fixtures in
                          databases named punctual_bench_* (default: start a temporary server)
  PUNCTUAL_BENCH_FOLDER   where SQLite's fixtures are kept (default: target/tmp)
  PUNCTUAL_BENCH_PEERS    the target folder of graphile-worker-rs and riverqueue (default: their own)
",
        Contender::ALL.map(Contender::name).join(" "),
    )
}
