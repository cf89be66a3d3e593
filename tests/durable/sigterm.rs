//! Real processes that get SIGTERM in mid-run, and follow the manual's recipes for it.

use std::time::Duration;

use punctual::prelude::*;
use punctual::{
    Job, Jobs, OneShot, Outcome, Query, Run, ScheduledThreadPoolExecutor, Store, current,
};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use crate::harness::fleet::Fleet;
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, eventually};

/// One more than the lost leases that make a dead letter.
const DEPLOYS: usize = 6;
const GRACE: Duration = Duration::from_millis(1);

/// It takes a moment to stop, as a body that cleans up does.
fn export(member: &'static Member) -> Job {
    Job::on_demand("export", move |run: &Run| {
        member.log("started", run.key());
        let stopped = current::sleep(HOUR);
        std::thread::sleep(Duration::from_millis(50));
        Ok(stopped?)
    })
}

/// Runs the job until SIGTERM comes.
async fn serve(member: &'static Member, job: Job) -> ScheduledThreadPoolExecutor {
    let mut terminate = signal(SignalKind::terminate()).unwrap();
    let executor = ScheduledThreadPoolExecutor::new(2).unwrap();
    Jobs::with_store(&executor, member.store()).unwrap().add(job).unwrap();
    terminate.recv().await;
    executor
}

fn assert_each_deploy_gives_the_run_back(database: &Database) {
    let (fleet, jobs) =
        (Fleet::new(HOUR), Jobs::client(Store::open(&database.url).unwrap()).unwrap());
    jobs.enqueue(OneShot::new("export").key("ledger")).unwrap();
    for deploys in 1..=DEPLOYS {
        let mut process = fleet.spawn(&database.url);
        eventually("the run has started", || fleet.entries("started").len() == deploys);
        process.signal(Signal::TERM);
        eventually("the process has exited", || process.has_ended());

        assert_eq!(database.count("lease_token IS NULL AND attempts = 0 AND lost = 0"), 1);
        let history = jobs.history(&Query::job("export")).unwrap().items;
        let outcomes = Vec::from_iter(history.iter().map(|record| record.outcome));
        assert_eq!(outcomes, vec![Outcome::Interrupted; deploys]);
    }
}

mod synchronous {
    use super::{assert_each_deploy_gives_the_run_back as shutdown_timeout_frees_the_lease, *};

    on_each_database![children run program; shutdown_timeout_frees_the_lease];

    fn program(member: &'static Member) {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let executor = runtime.block_on(serve(member, export(member)));
        executor.shutdown_timeout(GRACE);
        // An executor in a `static` is never dropped either.
        std::mem::forget(executor);
    }
}

mod asynchronous {
    use super::{assert_each_deploy_gives_the_run_back as the_drop_frees_the_lease, *};

    on_each_database![children run program; the_drop_frees_the_lease];

    #[tokio::main]
    async fn program(member: &'static Member) {
        shut_down(serve(member, export(member)).await).await;
    }

    pub async fn shut_down(executor: ScheduledThreadPoolExecutor) {
        executor.shutdown();
        if tokio::time::timeout(GRACE, executor.terminated()).await.is_err() {
            executor.shutdown_now();
        }
    }
}

#[cfg(feature = "tokio")]
mod async_body {
    use super::{assert_each_deploy_gives_the_run_back as the_drop_frees_the_lease, *};

    on_each_database![children run program; the_drop_frees_the_lease];

    #[tokio::main(flavor = "current_thread")]
    async fn program(member: &'static Member) {
        let export = move |run: Run| {
            member.log("started", run.key());
            std::future::pending()
        };
        let job = Job::on_demand_async("export", tokio::runtime::Handle::current(), export);
        asynchronous::shut_down(serve(member, job).await).await;
    }
}

mod deaf_body {
    use super::*;
    use crate::harness::{Replica, gated};

    on_each_database![the_wait_for_a_lease_ends_though_the_body_does_not];

    fn the_wait_for_a_lease_ends_though_the_body_does_not(database: &Database) {
        let replica = Replica::with_lease(&database.url, 1, HOUR);
        let (body, runs, _gate) = gated();
        replica.add(Job::on_demand("export", body)).unwrap();
        replica.submit("export", "ledger");
        runs.next();

        assert!(!replica.executor.shutdown_timeout(GRACE));
        drop(replica);
        assert_eq!(database.count("lease_token IS NOT NULL"), 1);
    }
}
