//! A drain in which one first attempt in a hundred fails, and is retried at once.

use std::time::Duration;

use punctual::{Job, JobResult, Retry, Run, Store};

use crate::queue::{self, FAILS_ONE_IN, Fallible, Queue};
use crate::settings::Settings;
use crate::subject::{MEMORY, NOTHING, Subject};

/// The rate counts one-shots, so the failed attempts are part of their cost.
pub fn drain(url: &str, settings: &Settings) -> Fallible {
    let job = Job::on_demand(NOTHING, body).retry(Retry::fixed(2, Duration::ZERO));
    let mut subject = Subject::new(url, Store::open(url)?)?.holding(NOTHING, job)?;
    if url == MEMORY {
        subject.fill(settings.drain)?;
    }
    println!("rate {}", queue::drain(&mut subject, settings.drain)?);
    let failures = subject.jobs.status(NOTHING)?.failures;
    assert_eq!(failures, settings.drain.div_ceil(FAILS_ONE_IN), "failures in the store");
    Ok(())
}

fn body(run: &Run) -> JobResult {
    queue::fail_now_and_then(run.attempt() == 1)?;
    queue::ran(None);
    Ok(())
}
