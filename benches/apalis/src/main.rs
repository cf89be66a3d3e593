//! apalis on PostgreSQL, woken by notifications and claiming in batches of 1,000.

#[path = "../../stored/queue.rs"]
mod queue;

use apalis::prelude::*;
use apalis_postgres::{Config, PostgresStorage};
use futures_util::stream;
use sqlx::PgPool;
use tokio::runtime::{Builder, Runtime};

use self::queue::{Fallible, Queue};

async fn nothing(sent_at: Option<u64>) {
    queue::ran(sent_at);
}

struct Apalis {
    runtime: Runtime,
    pool: PgPool,
    sender: PostgresStorage<Option<u64>>,
}

fn storage(pool: &PgPool) -> PostgresStorage<Option<u64>> {
    // Without a write of its own to lock each task, as in the crate's own example.
    PostgresStorage::new(pool).with_config(Config::default().batch_size(1000).lock_tasks(false))
}

impl Queue for Apalis {
    fn connect(url: &str) -> Fallible<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let pool = runtime.block_on(PgPool::connect(url))?;
        runtime.block_on(PostgresStorage::setup(&pool))?;
        let sender = runtime.block_on(async { storage(&pool) });
        Ok(Self { runtime, pool, sender })
    }

    fn fill(&mut self, jobs: u64) -> Fallible {
        let mut jobs = stream::iter((0..jobs).map(|_| None));
        Ok(self.runtime.block_on(self.sender.push_stream(&mut jobs))?)
    }

    fn send(&mut self, sent_at: Option<u64>) -> Fallible {
        Ok(self.runtime.block_on(self.sender.push(sent_at))?)
    }

    fn start(&mut self) -> Fallible {
        let pool = self.pool.clone();
        self.runtime.spawn(async move {
            let backend = storage(&pool).with_pubsub();
            WorkerBuilder::new("nothing").backend(backend).build(nothing).run().await.unwrap();
        });
        Ok(())
    }

    fn has_recorded(&mut self, _jobs: u64) -> Fallible<bool> {
        let all_done = "SELECT NOT EXISTS (SELECT FROM apalis.jobs WHERE status <> 'Done')";
        Ok(self.runtime.block_on(sqlx::query_scalar(all_done).fetch_one(&self.pool))?)
    }
}

fn main() -> Fallible {
    queue::main::<Apalis>()
}
