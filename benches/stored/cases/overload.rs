//! Many jobs at `every 1s; missed skip`: with empty bodies, and with bodies that need two and a
//! half times the workers that there are.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{io, thread};

use punctual::{Job, Schedule};

use crate::case::Case;
use crate::contender::Contender::Postgres;
use crate::contender::STORES;
use crate::fixture::Fixture;
use crate::queue::{self, Fallible};
use crate::report::{Goal, Row};
use crate::workload::{Method, Runs, Setup, Workload};

pub static CASE: Case = Case {
    name: "overload",
    about: "more recurring jobs each second than can run",
    workloads: &[&EMPTY, &SLOW],
    baseline: None,
    rows: |settings| {
        let row = |what, workload, figure| {
            Row::new(
                format!("{} jobs every second, {what}", settings.every_second),
                workload,
                figure,
            )
        };
        vec![
            row("empty: runs a second", &EMPTY, "rate"),
            row("empty: runs in the worst second", &EMPTY, "worst")
                .require(Goal::AtLeast(1.0), &[Postgres]),
            row("too slow: runs a second", &SLOW, "rate"),
            row("too slow: runs in the worst second", &SLOW, "worst")
                .require(Goal::AtLeast(1.0), &[Postgres]),
            row("too slow: warnings", &SLOW, "warnings").require(Goal::AtLeast(1.0), &[Postgres]),
        ]
    },
};

static EMPTY: Workload = Workload {
    name: "every-second",
    contenders: STORES,
    fixture: |_| Fixture::EMPTY,
    method: Method::Calls(|setup| overload(setup, Duration::ZERO)),
    runs: Runs::One,
};

static SLOW: Workload = Workload {
    name: "overload",
    contenders: STORES,
    fixture: |_| Fixture::EMPTY,
    method: Method::Calls(|setup| {
        overload(setup, Duration::from_secs(5).div_f64(setup.settings.every_second as f64))
    }),
    runs: Runs::One,
};

static WARNINGS: AtomicU64 = AtomicU64::new(0);

fn overload(setup: &Setup, body_time: Duration) -> Fallible {
    // Counts the warnings, and shows the first.
    let writer = || -> Box<dyn io::Write> {
        match WARNINGS.fetch_add(1, Ordering::Relaxed) {
            0 => Box::new(io::stderr()),
            _ => Box::new(io::sink()),
        }
    };
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(writer).init();

    let (subject, schedule) = (setup.open()?, "every 1s; missed skip".parse::<Schedule>()?);
    subject.add_many(setup.settings.every_second, |name| {
        Job::recurring(name, schedule.clone(), move |_| {
            thread::sleep(body_time);
            queue::ran(None);
            Ok(())
        })
    })?;
    // Until the last one added is first due.
    thread::sleep(Duration::from_secs(1));
    let runs_in_a_second = |_| {
        let before = queue::runs();
        thread::sleep(Duration::from_secs(1));
        queue::runs() - before
    };
    let seconds: Vec<_> =
        (0..setup.settings.overload.as_secs().max(1)).map(runs_in_a_second).collect();
    println!("rate {}", seconds.iter().sum::<u64>() / seconds.len() as u64);
    println!("worst {}", seconds.iter().min().expect("at least one"));
    println!("warnings {}", WARNINGS.load(Ordering::Relaxed));
    Ok(())
}
