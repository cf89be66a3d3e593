//! The `riverqueue` crate, with the settings of its own benchmark, `riverqueue bench`.
//!
//! Beside the commands of every peer, it takes `failing-drain`, `sleeping-drain` and `commit`.

#[allow(dead_code, reason = "this peer has more commands than `queue::main` takes")]
#[path = "../../stored/queue.rs"]
mod queue;

use std::time::Duration;

use riverqueue::database::begin_postgres;
use riverqueue::jiff::Timestamp;
use riverqueue::migrate::PostgresMigrator;
use riverqueue::sqlx::postgres::PgPoolOptions;
use riverqueue::sqlx::{self, PgPool};
use riverqueue::{
    BoxError, Client, InsertOpts, Job, JobArgs, QUEUE_DEFAULT, QueueConfig, WorkContext, WorkError,
    WorkOutcome, Worker, Workers,
};
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};

use self::queue::{Fallible, Queue};

const WORKERS: usize = 2_000;
const COOLDOWN: Duration = Duration::from_millis(2);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const CONNECTIONS: u32 = 50;
const INSERT_BATCH: usize = 5_000;

#[derive(Clone, Deserialize, JobArgs, Serialize)]
#[river(kind = "nothing")]
struct Nothing {
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_at: Option<u64>,
}

#[derive(Clone, Copy)]
enum Body {
    Empty,
    Failing,
    Sleeping,
}

impl Worker<Nothing> for Body {
    type Error = BoxError;

    async fn work(&self, _: WorkContext, job: Job<Nothing>) -> Result<WorkOutcome, BoxError> {
        match self {
            Self::Empty => {}
            Self::Failing => queue::fail_now_and_then(job.row.attempt == 1)?,
            Self::Sleeping => tokio::time::sleep(queue::SLEEP).await,
        }
        queue::ran(job.args.sent_at);
        Ok(WorkOutcome::Complete)
    }

    /// punctual retries at once in this workload, so River must not wait for its usual second.
    fn next_retry(&self, _: &Job<Nothing>, _: &WorkError, _: Timestamp) -> Option<Duration> {
        Some(Duration::ZERO)
    }
}

struct River {
    runtime: Runtime,
    pool: PgPool,
    client: Client,
}

impl River {
    fn new(url: &str, body: Body) -> Fallible<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let pool =
            runtime.block_on(PgPoolOptions::new().max_connections(CONNECTIONS).connect(url))?;
        runtime.block_on(PostgresMigrator::new(pool.clone()).migrate_up())?;

        let mut workers = Workers::new();
        workers.add(body)?;
        let at_once = match body {
            Body::Empty | Body::Failing => WORKERS,
            Body::Sleeping => queue::SLEEPING_AT_ONCE,
        };
        // River's benchmark sets the cooldown on the queue alone. The client would then notify at
        // most every 100 ms, and most of the jobs whose start is timed would wait for a poll.
        let client = Client::builder(pool.clone())
            .fetch_cooldown(COOLDOWN)
            .workers(workers)
            .queue(QUEUE_DEFAULT, QueueConfig::new(at_once).with_fetch_poll_interval(POLL_INTERVAL))
            .build()?;
        Ok(Self { runtime, pool, client })
    }

    /// Commits an order together with a job, and returns the time just before the commit.
    async fn place_order(&self, sent_at: Option<u64>) -> Fallible<u64> {
        let mut transaction = begin_postgres(&self.pool).await?;
        sqlx::query(queue::INSERT_ORDER).execute(&mut *transaction).await?;
        self.client.insert(Nothing { sent_at }).tx(&mut transaction).await?;
        let committing_at = queue::now_micros();
        transaction.commit().await?;
        Ok(committing_at)
    }

    fn count(&self, query: &'static str) -> Fallible<u64> {
        let count: i64 = self.runtime.block_on(sqlx::query_scalar(query).fetch_one(&self.pool))?;
        Ok(count.try_into()?)
    }
}

impl Queue for River {
    fn connect(url: &str) -> Fallible<Self> {
        Self::new(url, Body::Empty)
    }

    fn fill(&mut self, jobs: u64) -> Fallible {
        let jobs = vec![(Nothing { sent_at: None }, InsertOpts::default()); jobs.try_into()?];
        for batch in jobs.chunks(INSERT_BATCH) {
            self.runtime.block_on(self.client.insert_many(batch.to_vec()).into_future())?;
        }
        Ok(())
    }

    fn send(&mut self, sent_at: Option<u64>) -> Fallible {
        self.runtime.block_on(self.client.insert(Nothing { sent_at }).into_future())?;
        Ok(())
    }

    fn start(&mut self) -> Fallible {
        self.runtime.block_on(async {
            let mut run = self.client.start()?;
            run.wait_ready().await?;
            run.detach();
            Ok(())
        })
    }

    fn has_recorded(&mut self, jobs: u64) -> Fallible<bool> {
        // This is asked again and again, so it must not slow the end of a drain. It reads River's
        // fetching index backwards, where a running job comes before the finished ones' dead entries.
        let newest_running = "SELECT count(*) FROM (
            SELECT FROM river_job WHERE state = 'running' AND queue = 'default'
            ORDER BY priority DESC, scheduled_at DESC, id DESC LIMIT 1
        ) AS newest";
        let completed = "SELECT count(*) FROM river_job WHERE state = 'completed'";
        Ok(self.count(newest_running)? == 0 && self.count(completed)? == jobs)
    }
}

fn main() -> Fallible {
    let (command, url, number) = queue::arguments()?;
    let (command, body) = match command.as_str() {
        "failing-drain" => ("drain", Body::Failing),
        "sleeping-drain" => ("drain", Body::Sleeping),
        other => (other, Body::Empty),
    };
    let mut river = River::new(&url, body)?;
    if command == "commit" {
        let place_order = |sent_at| river.runtime.block_on(river.place_order(sent_at));
        for (job, time) in queue::commit(number, place_order)? {
            println!("{job} {time}");
        }
    } else {
        queue::run(&mut river, command, number)?;
    }
    if let Body::Failing = body {
        let retried = river.count("SELECT count(*) FROM river_job WHERE attempt = 2")?;
        assert_eq!(retried, number.div_ceil(queue::FAILS_ONE_IN), "retries in the database");
    }
    // Dropping the pool and the running client would need the runtime.
    std::process::exit(0)
}
