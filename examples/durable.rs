//! A purge of a real table that survives restarts. Run it several times, or kill it halfway:
//!
//! ```sh
//! cargo run --example durable --features sqlite-bundled
//! cargo run --example durable --features sqlite-bundled,postgres -- postgres://me:secret@localhost/shop
//! ```
//!
//! The purge takes about ten seconds, and each start lasts four, as if a deploy then came. The next
//! start goes on from the last checkpoint. Once it has succeeded, later starts only show its result.
//!
//! The table is in `punctual-example.db`. So are the jobs, unless you give another store's URL.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, thread};

use punctual::prelude::*;
use punctual::{
    Job, JobResult, Jobs, OneShot, OneShotState, Run, ScheduledThreadPoolExecutor, Store,
};
use rusqlite::Connection;

const FILE: &str = "punctual-example.db";
const EVENTS: i64 = 100_000;
const BATCH: i64 = 1_000;
const LIFETIME: Duration = Duration::from_secs(4);
const SECOND: Duration = Duration::from_secs(1);

fn main() -> ExitCode {
    let url = env::args().nth(1).unwrap_or_else(|| format!("sqlite:{FILE}"));
    match serve(&url) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(url: &str) -> Result<(), Box<dyn Error>> {
    // A short lease lets the next start take over soon after a kill.
    let store = Store::open(url)?.lease(3 * SECOND);
    create_events()?;
    let executor = ScheduledThreadPoolExecutor::new(2)?;
    let jobs = Jobs::with_store(&executor, store)?;
    jobs.add(Job::on_demand("purge", purge).keep_successes(3_600 * SECOND))?;
    // Every start asks for it, and it is done once.
    let key = jobs.enqueue(OneShot::new("purge").key("events").if_absent())?;

    let started = Instant::now();
    while started.elapsed() < LIFETIME {
        let one_shot = jobs.wait("purge", &key, SECOND)?.ok_or("the purge was cancelled")?;
        match one_shot.state {
            OneShotState::Succeeded => {
                println!("done: {}", String::from_utf8(one_shot.output.unwrap_or_default())?);
                return Ok(());
            }
            OneShotState::Failed => return Err(one_shot.error.unwrap_or_default().into()),
            _ => {}
        }
        for (done, total) in jobs.running()?.into_iter().filter_map(|run| run.progress) {
            println!("{done} of {total} events checked");
        }
    }
    println!("shutting down; run this again to resume");
    executor.shutdown_timeout(LIFETIME);
    Ok(())
}

/// Goes through the table by id, and deletes the events that are over 30 days old.
fn purge(run: &Run) -> JobResult {
    let database = Connection::open(FILE)?;
    let mut checked: i64 = match run.last_checkpoint() {
        Some(state) => str::from_utf8(state)?.parse()?,
        None => 0,
    };
    println!("starting after event {checked}");
    while checked < EVENTS {
        // A kill before the checkpoint repeats this batch, which does no harm.
        let delete = "DELETE FROM events WHERE id > ? AND id <= ? AND age_in_days > 30";
        database.execute(delete, [checked, checked + BATCH])?;
        checked += BATCH;
        run.progress(checked.try_into()?, EVENTS.try_into()?);
        // In a shutdown this saves and returns an error, so the run stops here and uses no attempt.
        run.checkpoint(checked.to_string())?;
        // This leaves the database to its other users for a moment.
        thread::sleep(Duration::from_millis(100));
    }
    let left: i64 = database.query_row("SELECT count(*) FROM events", [], |row| row.get(0))?;
    Ok(run.set_output(format!("{left} events are left"))?)
}

fn create_events() -> rusqlite::Result<()> {
    Connection::open(FILE)?.execute_batch(&format!(
        "BEGIN IMMEDIATE;
         CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, age_in_days INTEGER NOT NULL);
         WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT {EVENTS})
         INSERT INTO events SELECT id, id % 365 FROM ids WHERE NOT EXISTS (SELECT 1 FROM events);
         COMMIT"
    ))
}
