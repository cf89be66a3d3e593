//! From the end of a body until `wait` returns in a client. The client has a store of its own, so it
//! hears only through the database, as another process would.

use std::thread;

use punctual::{Job, Jobs, OneShot, Run, Store};

use super::latency::LATENCY;
use crate::case::Case;
use crate::contender::Contender::Postgres;
use crate::contender::DATABASES;
use crate::fixture::{Fixture, YEARS};
use crate::queue::{Fallible, Queue, WARM_UP, now_micros, uneven_pause};
use crate::report::{Goal, Row, median};
use crate::subject::NOTHING;
use crate::workload::{Method, Runs, Setup, Workload};

pub static CASE: Case = Case {
    name: "wait",
    about: "end a body in a worker, return from `wait` in a client",
    workloads: &[&WAIT],
    baseline: Some(&LATENCY),
    rows: |_| {
        let row = Row::new("End of a body to the return of wait, median ms", &WAIT, "median");
        vec![row.against_own(&LATENCY, "median").require(Goal::AtMost(3.0), &[Postgres])]
    },
};

static WAIT: Workload = Workload {
    name: "wait",
    contenders: DATABASES,
    fixture: |_| Fixture::EMPTY,
    method: Method::Calls(wait),
    runs: Runs::Several,
};

fn wait(setup: &Setup) -> Fallible {
    // The pause lets the client begin to wait before the body ends.
    let job = Job::on_demand(NOTHING, |run: &Run| {
        thread::sleep(uneven_pause(run.key().parse()?));
        Ok(run.set_output(now_micros().to_le_bytes())?)
    });
    let mut subject = setup.open_holding([(NOTHING, job.keep_successes(YEARS))])?;
    subject.start()?;
    let (client, mut delays) = (Jobs::client(Store::open(&setup.url)?)?, Vec::new());
    for n in 0..WARM_UP + setup.settings.samples {
        let key = subject.jobs.enqueue(OneShot::new(NOTHING).key(n.to_string()))?;
        let ended = client.wait(NOTHING, &key, setup.settings.timeout)?;
        let output = ended.and_then(|it| it.output).ok_or("the run left no output")?;
        if n >= WARM_UP {
            delays.push((now_micros() - u64::from_le_bytes(output[..].try_into()?)) as f64 / 1e3);
        }
    }
    println!("median {}", median(&mut delays));
    Ok(())
}
