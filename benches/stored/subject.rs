//! punctual, with two workers. This file is also built against the previous release.

use std::thread;

use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor, Store};

use crate::queue::{self, Fallible, Queue};
use crate::sql::Connection;

/// The job that most workloads run.
pub const NOTHING: &str = "nothing";
/// A job whose runs are no part of a measurement.
pub const NEIGHBOUR: &str = "neighbour";
pub const MEMORY: &str = "memory:";
/// The most that `enqueue_all` takes.
const LARGEST_BATCH: usize = 100_000;

pub struct Subject {
    pub jobs: Jobs,
    /// `None` on the memory store.
    pub sql: Option<Connection>,
    /// The jobs that `start` runs. One is `None` if it has been added, and is paused.
    held: Vec<(&'static str, Option<Job>)>,
    _executor: ScheduledThreadPoolExecutor,
}

impl Subject {
    /// On its defaults, with the empty job held.
    pub fn open(url: &str) -> Fallible<Self> {
        Self::new(url, Store::open(url)?)?.holding(NOTHING, empty_job())
    }

    pub fn new(url: &str, store: Store) -> Fallible<Self> {
        let executor = ScheduledThreadPoolExecutor::new(2)?;
        let sql = (url != MEMORY).then(|| Connection::open(url)).transpose()?;
        let jobs = Jobs::with_store(&executor, store)?;
        Ok(Self { jobs, sql, held: Vec::new(), _executor: executor })
    }

    /// Keeps a job from running until `start`. The memory store takes one-shots only for a job
    /// that has been added, so there it is added now, and paused.
    pub fn holding(mut self, name: &'static str, job: Job) -> Fallible<Self> {
        if self.sql.is_some() {
            self.held.push((name, Some(job)));
        } else {
            self.jobs.add(job)?;
            self.jobs.pause(name)?;
            self.held.push((name, None));
        }
        Ok(self)
    }

    pub fn enqueue_many(&self, count: u64, one_shot: impl Fn(u64) -> OneShot) -> Fallible {
        for first in (0..count).step_by(LARGEST_BATCH) {
            self.jobs.enqueue_all((first..count).take(LARGEST_BATCH).map(&one_shot))?;
        }
        Ok(())
    }

    /// From several threads, since each call waits for a database.
    pub fn add_many(&self, count: u64, job: impl Fn(String) -> Job + Sync) -> Fallible {
        let (jobs, job) = (&self.jobs, &job);
        let threads = if self.sql.is_some() { 4 } else { 1 };
        let add_share = move |first| {
            (first..count).step_by(threads).try_for_each(|n| jobs.add(job(format!("job-{n}"))))
        };
        thread::scope(|scope| {
            let spawn = |first| scope.spawn(move || add_share(first));
            let threads: Vec<_> = (0..threads as u64).map(spawn).collect();
            threads.into_iter().try_for_each(|thread| Ok(thread.join().unwrap()?))
        })
    }

    /// The successes that the store has recorded.
    pub fn successes(&self) -> Fallible<u64> {
        let statuses = self.jobs.statuses()?.into_iter();
        Ok(statuses.filter(|it| it.name != NEIGHBOUR).map(|it| it.successes).sum())
    }

    /// Whether a database still lacks the outcome of a claim. This is cheap to ask again and again,
    /// whereas `statuses` counts the one-shots, and so would disturb the end of a drain.
    fn has_leases(&self) -> Fallible<bool> {
        let Some(sql) = &self.sql else { return Ok(false) };
        // The newest lease comes first, before the dead index entries of all the finished ones.
        let newest =
            format!("job = '{NOTHING}' AND lease_token IS NOT NULL ORDER BY lease_until DESC");
        let queries = [
            format!("SELECT 1 FROM punctual_one_shots WHERE {newest} LIMIT 1"),
            format!("SELECT 1 FROM punctual_triggers WHERE {newest} LIMIT 1"),
            "SELECT 1 FROM punctual_jobs WHERE lease_token IS NOT NULL LIMIT 1".to_owned(),
        ];
        for query in queries {
            if !sql.column(&query)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Queue for Subject {
    fn connect(url: &str) -> Fallible<Self> {
        Self::open(url)
    }

    fn fill(&mut self, jobs: u64) -> Fallible {
        self.enqueue_many(jobs, |_| OneShot::new(NOTHING))
    }

    fn send(&mut self, sent_at: Option<u64>) -> Fallible {
        self.jobs.enqueue(timed(sent_at))?;
        Ok(())
    }

    fn start(&mut self) -> Fallible {
        for (name, job) in self.held.drain(..) {
            job.map_or_else(|| self.jobs.resume(name), |job| self.jobs.add(job))?;
        }
        Ok(())
    }

    fn has_recorded(&mut self, jobs: u64) -> Fallible<bool> {
        Ok(!self.has_leases()? && self.successes()? >= jobs)
    }
}

/// A one-shot from which [`empty_job`] passes `sent_at` to [`queue::ran`].
pub fn timed(sent_at: Option<u64>) -> OneShot {
    let payload = sent_at.map(|time| time.to_le_bytes().to_vec()).unwrap_or_default();
    OneShot::new(NOTHING).payload(payload)
}

pub fn empty_job() -> Job {
    Job::on_demand(NOTHING, |run| {
        queue::ran(run.payload().try_into().ok().map(u64::from_le_bytes));
        Ok(())
    })
}

/// Takes the same commands as a peer's program.
pub fn serve(command: &str, url: &str, number: u64) -> Fallible {
    let mut subject = Subject::open(url)?;
    if url == MEMORY && command == "drain" {
        subject.fill(number)?;
    }
    queue::run(&mut subject, command, number)
}

/// For async calls and bodies.
pub fn runtime() -> Fallible<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?)
}

/// Without a subscriber, punctual prints each final failure.
pub fn discard_logs() -> Fallible {
    Ok(tracing::subscriber::set_global_default(tracing_subscriber::registry())?)
}
