//! Whether history comes back within its default bound after many runs.

use std::thread;
use std::time::{Duration, Instant};

use punctual::Query;

use crate::case::Case;
use crate::contender::STORES;
use crate::fixture::Fixture;
use crate::queue::{self, Fallible};
use crate::report::{Goal, Row};
use crate::subject::Subject;
use crate::workload::{Method, Runs, Setup, Workload};

pub static CASE: Case = Case {
    name: "history",
    about: "history comes back within its bound after many runs",
    workloads: &[&HISTORY],
    baseline: None,
    rows: |settings| {
        let row =
            |what, figure| Row::new(format!("{} runs: {what}", settings.history), &HISTORY, figure);
        vec![
            row("a second", "rate"),
            row("records at the last run", "peak"),
            row("seconds of pruning after it", "seconds"),
            row("records left", "left")
                .against_own(&HISTORY, "bound")
                .require(Goal::AtMost(1.0), STORES),
        ]
    },
};

static HISTORY: Workload = Workload {
    name: "history",
    contenders: STORES,
    fixture: |settings| Fixture::Due(settings.history),
    method: Method::Calls(history),
    runs: Runs::One,
};

fn history(setup: &Setup) -> Fallible {
    let mut subject = setup.open()?;
    let bound = if subject.sql.is_some() { 10_000 } else { 100 };
    println!("rate {}", queue::drain(&mut subject, setup.settings.history)?);
    let (end, mut left) = (Instant::now(), records(&subject)?);
    println!("peak {left}");
    while left > bound && end.elapsed() < setup.settings.settle {
        thread::sleep(Duration::from_millis(500));
        left = records(&subject)?;
    }
    println!("seconds {}\nleft {left}\nbound {bound}", end.elapsed().as_secs_f64());
    Ok(())
}

fn records(subject: &Subject) -> Fallible<u64> {
    if let Some(sql) = &subject.sql {
        return sql.number("SELECT count(*) FROM punctual_history");
    }
    let (mut query, mut records) = (Query::all().limit(1_000), 0);
    loop {
        let page = subject.jobs.history(&query)?;
        records += page.items.len() as u64;
        let Some(cursor) = page.next else { return Ok(records) };
        query = query.after(cursor);
    }
}
