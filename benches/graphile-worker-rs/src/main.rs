//! The `graphile_worker` crate, with the settings of its own throughput benchmark.

#[allow(dead_code, reason = "this peer takes part in only some of the workloads")]
#[path = "../../stored/queue.rs"]
mod queue;

use std::time::Duration;

use graphile_worker::{
    IntoTaskHandlerResult, JobSpec, LocalQueueConfig, TaskHandler, Worker, WorkerContext,
    WorkerOptions, WorkerUtils,
};
use serde::{Deserialize, Serialize};
use sqlx::postgres::{PgPool, PgPoolOptions};
use tokio::runtime::{Builder, Runtime};

use self::queue::{Fallible, Queue};

#[derive(Clone, Deserialize, Serialize)]
struct Nothing {
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_at: Option<u64>,
}

impl TaskHandler for Nothing {
    const IDENTIFIER: &'static str = "nothing";

    async fn run(self, _: WorkerContext) -> impl IntoTaskHandlerResult {
        queue::ran(self.sent_at);
    }
}

struct GraphileWorker {
    runtime: Runtime,
    pool: PgPool,
    utils: WorkerUtils,
    worker: Option<Worker>,
}

impl Queue for GraphileWorker {
    fn connect(url: &str) -> Fallible<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let pool = runtime.block_on(PgPoolOptions::new().max_connections(25).connect(url))?;
        let options = WorkerOptions::default()
            .pg_pool(pool.clone())
            .concurrency(500)
            .local_queue(LocalQueueConfig::default().with_size(5000))
            .complete_job_batch_delay(Duration::from_millis(5))
            .define_job::<Nothing>();
        let worker = runtime.block_on(options.init())?;
        Ok(Self { runtime, pool, utils: worker.create_utils(), worker: Some(worker) })
    }

    fn fill(&mut self, jobs: u64) -> Fallible {
        let spec = JobSpec::default();
        let jobs = vec![(Nothing { sent_at: None }, &spec); jobs.try_into()?];
        self.runtime.block_on(self.utils.add_jobs(&jobs))?;
        Ok(())
    }

    fn send(&mut self, sent_at: Option<u64>) -> Fallible {
        self.runtime.block_on(self.utils.add_job(Nothing { sent_at }, JobSpec::default()))?;
        Ok(())
    }

    fn start(&mut self) -> Fallible {
        let worker = self.worker.take().ok_or("started twice")?;
        self.runtime.spawn(async move { worker.run().await.unwrap() });
        Ok(())
    }

    fn has_recorded(&mut self, _jobs: u64) -> Fallible<bool> {
        let is_empty = "SELECT NOT EXISTS (SELECT FROM graphile_worker._private_jobs)";
        Ok(self.runtime.block_on(sqlx::query_scalar(is_empty).fetch_one(&self.pool))?)
    }
}

fn main() -> Fallible {
    queue::main::<GraphileWorker>()
}
