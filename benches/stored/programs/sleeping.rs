//! A drain of async bodies that each wait a little, as a call to another service does.

use punctual::{Job, Store};

use crate::queue::{self, Fallible, Queue, SLEEP, SLEEPING_AT_ONCE};
use crate::settings::Settings;
use crate::subject::{self, MEMORY, NOTHING, Subject};

pub fn drain(url: &str, settings: &Settings) -> Fallible {
    let runtime = subject::runtime()?;
    let job = Job::on_demand_async(NOTHING, runtime.handle().clone(), |_| async {
        tokio::time::sleep(SLEEP).await;
        queue::ran(None);
        Ok(())
    });
    let job = job.concurrency(SLEEPING_AT_ONCE);
    let mut subject = Subject::new(url, Store::open(url)?)?.holding(NOTHING, job)?;
    if url == MEMORY {
        subject.fill(settings.drain)?;
    }
    queue::run(&mut subject, "drain", settings.drain)
}
