//! Enqueueing and draining at once, at half the rate of a first drain. It has levelled off if the
//! last third of the time is like the middle third.

use std::thread;
use std::time::{Duration, Instant};

use punctual::OneShot;

use crate::case::Case;
use crate::contender::Contender::Postgres;
use crate::contender::STORES;
use crate::fixture::Fixture;
use crate::probe::resident_bytes;
use crate::queue::{self, Fallible};
use crate::report::{Goal, Row};
use crate::subject::NOTHING;
use crate::workload::{Method, Runs, Setup, Workload};

const SAMPLES: u32 = 30;
const TICK: Duration = Duration::from_millis(10);

pub static CASE: Case = Case {
    name: "soak",
    about: "enqueue and drain at half the peak rate, until everything levels off",
    workloads: &[&SOAK],
    baseline: None,
    rows: |settings| {
        let row = |what, last, reference, goal| {
            let time = humantime::format_duration(settings.soak);
            let row = Row::new(format!("The last third of {time}: {what}"), &SOAK, last);
            row.against_own(&SOAK, reference).require(goal, &[Postgres])
        };
        vec![
            row(
                "runs a second, against those offered",
                "last rate",
                "offered",
                Goal::AtLeast(0.95),
            ),
            row(
                "most MB in the process, against the middle",
                "last memory",
                "middle memory",
                Goal::AtMost(1.25),
            ),
            row(
                "most MB of tables, against the middle",
                "last tables",
                "middle tables",
                Goal::AtMost(1.25),
            ),
        ]
    },
};

static SOAK: Workload = Workload {
    name: "soak",
    contenders: STORES,
    fixture: |settings| Fixture::Due(settings.drain),
    method: Method::Calls(soak),
    runs: Runs::One,
};

struct Sample {
    rate: f64,
    memory: f64,
    tables: f64,
}

fn soak(setup: &Setup) -> Fallible {
    let mut subject = setup.open()?;
    let offered = queue::drain(&mut subject, setup.settings.drain)? / 2.0;
    println!("offered {offered}");

    let (start, mut sent, mut samples) = (Instant::now(), 0, Vec::new());
    for sample in 1..=SAMPLES {
        let (began, runs) = (Instant::now(), queue::runs());
        loop {
            // A producer that has fallen behind catches up a second's worth at a time.
            let owed = (start.elapsed().as_secs_f64() * offered) as u64 - sent;
            let count = owed.min(offered as u64);
            let next_tick = Instant::now() + TICK;
            subject.enqueue_many(count, |_| OneShot::new(NOTHING))?;
            sent += count;
            thread::sleep(next_tick.saturating_duration_since(Instant::now()));
            if start.elapsed() >= setup.settings.soak * sample / SAMPLES {
                break;
            }
        }
        let rate = (queue::runs() - runs) as f64 / began.elapsed().as_secs_f64();
        let memory = resident_bytes() / 1e6;
        let tables = subject.sql.as_ref().map_or(Ok(0), |sql| sql.bytes())? as f64 / 1e6;
        println!(
            "{:.0?}: {rate:.0} a second, {} waiting, {memory:.1} MB in the process, {tables:.0} MB of tables",
            start.elapsed(),
            (setup.settings.drain + sent).saturating_sub(queue::runs()),
        );
        samples.push(Sample { rate, memory, tables });
    }

    for (name, third) in ["middle", "last"].iter().zip(samples.chunks(samples.len() / 3).skip(1)) {
        let most = |figure: fn(&Sample) -> f64| third.iter().map(figure).fold(f64::NAN, f64::max);
        println!(
            "{name} rate {}",
            third.iter().map(|it| it.rate).sum::<f64>() / third.len() as f64
        );
        println!("{name} memory {}", most(|sample| sample.memory));
        if subject.sql.is_some() {
            println!("{name} tables {}", most(|sample| sample.tables));
        }
    }
    Ok(())
}
