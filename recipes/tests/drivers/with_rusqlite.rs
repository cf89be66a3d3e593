use std::sync::{Arc, Barrier, mpsc};

use punctual::prelude::*;
use punctual::{Job, Outcome};
use punctual_recipes::with_rusqlite::{grant_credit, sign_up};
use rusqlite::Connection;

use crate::app::{App, COMMITTED, Database, PATIENCE, ROLLED_BACK};

#[test]
fn a_commit_runs_the_job_and_a_rollback_does_not() {
    let database = Database::sqlite();
    let app = App::start(&database);
    let mut connection = Connection::open(database.file()).unwrap();

    let tx = connection.transaction().unwrap();
    sign_up(&tx, &app.jobs, ROLLED_BACK).unwrap();
    tx.rollback().unwrap();

    let tx = connection.transaction().unwrap();
    sign_up(&tx, &app.jobs, COMMITTED).unwrap();
    tx.commit().unwrap();

    app.assert_only_the_commit_took_effect(&database);
}

#[test]
fn each_user_gets_credit_once_across_a_shutdown() {
    let database = Database::sqlite();
    database.add_350_users();

    // The first batch's commit waits until the shutdown has begun.
    let (announce_commit, commits) = mpsc::channel();
    let (shut_down, file) = (Arc::new(Barrier::new(2)), database.file());
    let has_shut_down = Arc::clone(&shut_down);
    let held = Job::on_demand("credit", move |run| {
        let mut connection = Connection::open(&file)?;
        let mut first_commit = Some((announce_commit.clone(), Arc::clone(&has_shut_down)));
        // Older versions of rusqlite give no result here, and sqlx 0.8 needs one of those.
        _ = connection.commit_hook(Some(move || {
            if let Some((announce_commit, has_shut_down)) = first_commit.take() {
                announce_commit.send(()).unwrap();
                has_shut_down.wait();
            }
            false
        }));
        grant_credit(&mut connection, run)
    });
    let first = App::start(&database);
    first.begin("credit", held);
    commits.recv_timeout(PATIENCE).unwrap();
    first.executor.shutdown();
    shut_down.wait();
    first.assert_next_run_ends(Outcome::Interrupted);
    assert_eq!(database.credits(), "250 have 0\n100 have 5");

    let (second, file) = (App::start(&database), database.file());
    let job = Job::on_demand("credit", move |run| grant_credit(&mut Connection::open(&file)?, run));
    second.jobs.add(job).unwrap();
    second.assert_next_run_ends(Outcome::Success);
    assert_eq!(database.credits(), "350 have 5");
}
