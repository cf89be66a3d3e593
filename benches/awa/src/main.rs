//! `awa`, on its default storage engine, with the settings of its own throughput benchmark.

#[path = "../../stored/queue.rs"]
mod queue;

use std::time::Duration;

use awa::{Client, JobArgs, JobResult, QueueConfig, QueueStorage, QueueStorageConfig};
use serde::{Deserialize, Serialize};
use sqlx::postgres::{PgPool, PgPoolOptions};
use tokio::runtime::{Builder, Runtime};

use self::queue::{Fallible, Queue};

const QUEUE: &str = "default";

#[derive(Deserialize, JobArgs, Serialize)]
struct Nothing {
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_at: Option<u64>,
}

struct Awa {
    runtime: Runtime,
    pool: PgPool,
    storage: QueueStorage,
    client: Client,
    is_shut_down: bool,
}

impl Queue for Awa {
    fn connect(url: &str) -> Fallible<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let pool = runtime.block_on(PgPoolOptions::new().max_connections(25).connect(url))?;
        runtime.block_on(awa::migrations::run(&pool))?;
        let config = QueueConfig {
            max_workers: 1024,
            poll_interval: Duration::from_millis(50),
            deadline_duration: Duration::ZERO,
            ..QueueConfig::default()
        };
        let client = Client::builder(pool.clone())
            .queue(QUEUE, config)
            .register(|job: Nothing, _| async move {
                queue::ran(job.sent_at);
                Ok(JobResult::Completed)
            })
            .build()?;
        let storage = QueueStorage::new(QueueStorageConfig::default())?;
        Ok(Self { runtime, pool, storage, client, is_shut_down: false })
    }

    fn fill(&mut self, jobs: u64) -> Fallible {
        let job = awa::model::insert::params(&Nothing { sent_at: None })?;
        self.runtime.block_on(async {
            // A worker's first start puts a new database on the default engine.
            self.client.start().await?;
            self.client.shutdown(Duration::from_secs(5)).await;
            for batch in vec![job; jobs.try_into()?].chunks(10_000) {
                self.storage.enqueue_params_copy(&self.pool, batch).await?;
            }
            Ok(())
        })
    }

    fn send(&mut self, sent_at: Option<u64>) -> Fallible {
        self.runtime.block_on(awa::insert(&self.pool, &Nothing { sent_at }))?;
        Ok(())
    }

    fn start(&mut self) -> Fallible {
        Ok(self.runtime.block_on(self.client.start())?)
    }

    /// Its exact count takes seconds, so a check that failed would cost it dearly. A shutdown
    /// writes the last outcomes, and the count then only confirms it.
    fn has_recorded(&mut self, _jobs: u64) -> Fallible<bool> {
        if !std::mem::replace(&mut self.is_shut_down, true) {
            self.runtime.block_on(self.client.shutdown(Duration::from_secs(5)));
            return Ok(false);
        }
        let counts = self.runtime.block_on(self.storage.queue_counts(&self.pool, QUEUE))?;
        Ok(counts.available + counts.running == 0)
    }
}

fn main() -> Fallible {
    queue::main::<Awa>()
}
