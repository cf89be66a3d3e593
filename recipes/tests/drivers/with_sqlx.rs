use std::time::Instant;

use punctual::prelude::*;
use punctual::{Job, Outcome};
use punctual_recipes::with_sqlx::grant_credit;
use punctual_recipes::{with_sqlx, with_sqlx_sqlite};
use sqlx::{PgPool, SqlitePool};
use tokio::runtime::Handle;

use crate::app::{App, COMMITTED, Database, PATIENCE, ROLLED_BACK};

#[tokio::test(flavor = "multi_thread")]
async fn on_postgres_a_commit_runs_the_job_and_a_rollback_does_not() {
    let database = Database::postgres();
    let app = App::start(&database);
    let pool = PgPool::connect(&database.url()).await.unwrap();

    let mut tx = pool.begin().await.unwrap();
    with_sqlx::sign_up(&mut tx, &app.jobs, ROLLED_BACK).await.unwrap();
    tx.rollback().await.unwrap();

    let mut tx = pool.begin().await.unwrap();
    with_sqlx::sign_up(&mut tx, &app.jobs, COMMITTED).await.unwrap();
    tx.commit().await.unwrap();

    app.assert_only_the_commit_took_effect(&database);
}

#[tokio::test(flavor = "multi_thread")]
async fn on_sqlite_a_commit_runs_the_job_and_a_rollback_does_not() {
    let database = Database::sqlite();
    let app = App::start(&database);
    let pool = SqlitePool::connect(&database.url()).await.unwrap();

    let mut tx = pool.begin().await.unwrap();
    with_sqlx_sqlite::sign_up(&mut tx, &app.jobs, ROLLED_BACK).await.unwrap();
    tx.rollback().await.unwrap();

    let mut tx = pool.begin().await.unwrap();
    with_sqlx_sqlite::sign_up(&mut tx, &app.jobs, COMMITTED).await.unwrap();
    tx.commit().await.unwrap();

    app.assert_only_the_commit_took_effect(&database);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_user_gets_credit_once_across_a_shutdown() {
    let database = Database::postgres();
    database.add_350_users();
    let pool = PgPool::connect(&database.url()).await.unwrap();
    let job = || {
        let pool = pool.clone();
        Job::on_demand_async("credit", Handle::current(), move |run| {
            grant_credit(pool.clone(), run)
        })
    };

    // A locked row holds the second batch until the shutdown has begun.
    let first = App::start(&database);
    let mut lock = pool.begin().await.unwrap();
    sqlx::query("SELECT FROM users WHERE id = 150 FOR UPDATE").execute(&mut *lock).await.unwrap();
    first.begin("credit", job());
    let blocked = "SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE 'UPDATE users%'";
    let began = Instant::now();
    while database.query(blocked) == "0" {
        assert!(began.elapsed() < PATIENCE, "the second batch never began");
    }
    first.executor.shutdown();
    lock.rollback().await.unwrap();
    first.assert_next_run_ends(Outcome::Interrupted);
    assert_eq!(database.credits(), "150 have 0\n200 have 5");

    let second = App::start(&database);
    second.jobs.add(job()).unwrap();
    second.assert_next_run_ends(Outcome::Success);
    assert_eq!(database.credits(), "350 have 5");
}
