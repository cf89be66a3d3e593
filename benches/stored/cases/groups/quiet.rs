//! How long a quiet group's one-shot waits while another group's backlog drains.

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use punctual::{Job, Run};

use crate::case::Case;
use crate::contender::Contender::Postgres;
use crate::contender::STORES;
use crate::fixture::{Fixture, in_group};
use crate::queue::{self, Fallible, Queue, uneven_pause};
use crate::report::{Goal, Row, median};
use crate::sql::Connection;
use crate::subject::NOTHING;
use crate::workload::{Method, Runs, Setup, Workload};

pub static CASE: Case = Case {
    name: "quiet-group",
    about: "enqueue into a quiet group while a noisy one drains",
    workloads: &[&QUIET],
    baseline: None,
    rows: |settings| {
        let row = |what, figure| {
            let title = format!("A quiet group beside a backlog of {}: {what}", settings.noisy);
            Row::new(title, &QUIET, figure)
        };
        vec![
            row("median ms to start", "median"),
            row("median claims until it starts", "claims").require(Goal::AtMost(10.0), &[Postgres]),
            row("most claims until it starts", "most-claims"),
        ]
    },
};

static QUIET: Workload = Workload {
    name: "quiet-group",
    contenders: STORES,
    fixture: |settings| Fixture::Grouped { due: settings.noisy, groups: 1 },
    method: Method::Calls(beside_backlog),
    runs: Runs::Several,
};

/// Counts every statement that sets out to lease one-shots. SQLite has no trigger for a statement.
const COUNT_CLAIMS: &str = "
    CREATE SEQUENCE claims;
    CREATE FUNCTION count_claim() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN PERFORM nextval('claims'); RETURN NULL; END $$;
    CREATE TRIGGER count_claim AFTER UPDATE OF lease_token ON punctual_one_shots
        FOR EACH STATEMENT EXECUTE FUNCTION count_claim()";

fn beside_backlog(setup: &Setup) -> Fallible {
    let (started, starts) = mpsc::channel();
    let job = || {
        let started = started.clone();
        Job::on_demand(NOTHING, move |run: &Run| {
            queue::ran(None);
            if !run.payload().is_empty() {
                started.send(Instant::now())?;
            }
            Ok(())
        })
    };
    let mut replicas = setup.open_replicas(job)?;
    let counter = replicas[0].sql.take().filter(|sql| sql.either(true, false));
    counter.iter().try_for_each(|sql| sql.execute(COUNT_CLAIMS))?;
    let count_claims = |sql: &Connection| sql.number("SELECT last_value FROM claims");
    replicas.iter_mut().try_for_each(Queue::start)?;

    // The claims have grown to their full size by then.
    queue::wait_for_runs(setup.settings.noisy / 50);
    let (mut delays, mut claims) = (Vec::new(), Vec::new());
    for n in 0..setup.settings.samples {
        let before = counter.as_ref().map(count_claims).transpose()?;
        let sent_at = Instant::now();
        replicas[0].jobs.enqueue(in_group(n + 1).payload("quiet"))?;
        let started_at = starts.recv_timeout(setup.settings.timeout)?;
        let after = counter.as_ref().map(count_claims).transpose()?;
        // A sample counts only if the backlog lasted through it.
        if queue::runs() >= setup.settings.noisy {
            break;
        }
        delays.push((started_at - sent_at).as_secs_f64() * 1e3);
        claims.extend(after.zip(before).map(|(after, before)| (after - before) as f64));
        thread::sleep(uneven_pause(n));
    }
    if delays.is_empty() {
        return Err("the backlog was gone before the first sample".into());
    }
    println!("median {}", median(&mut delays));
    if let Some(most) = claims.iter().copied().reduce(f64::max) {
        println!("claims {}\nmost-claims {most}", median(&mut claims));
    }
    Ok(())
}
