//! Creating the tables, refusing those of others, and living inside an async runtime.

use std::sync::Barrier;
use std::thread;
use std::time::UNIX_EPOCH;

use punctual::prelude::*;
use punctual::{
    ErrorKind, Jobs, ManualClock, OneShot, Schedule, ScheduledThreadPoolExecutor, Store,
};

use crate::harness::{Database, HOUR, Replica, assert_refused};

on_each_database![
    many_may_create_the_tables_at_once,
    the_tables_join_those_of_the_application,
    a_newer_schema_is_refused_untouched,
    a_table_of_the_same_name_is_refused_untouched,
    a_store_that_has_lost_a_table_is_refused,
    a_manual_clock_is_refused,
    every_call_and_drop_is_safe_inside_an_async_runtime,
];

fn tables(database: &Database) -> String {
    database.sql(database.either(
        "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name",
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY tablename",
    ))
}

fn many_may_create_the_tables_at_once(database: &Database) {
    let start = Barrier::new(8);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                Store::open(&database.url).unwrap();
            });
        }
    });
    assert_eq!(database.sql("SELECT version FROM punctual_schema"), "1");
}

fn the_tables_join_those_of_the_application(database: &Database) {
    database.sql("CREATE TABLE jobs AS SELECT 'baker' AS title");
    Replica::start(&database.url).catch_up();
    let tables = tables(database);
    let (ours, others): (Vec<_>, Vec<_>) =
        tables.lines().partition(|name| name.starts_with("punctual_"));
    assert!(ours.contains(&"punctual_one_shots"));
    assert_eq!(others, ["jobs"]);
    assert_eq!(database.sql("SELECT title FROM jobs"), "baker");
}

fn a_newer_schema_is_refused_untouched(database: &Database) {
    database.sql("CREATE TABLE punctual_schema AS SELECT 2 AS version");
    assert_refused(&database.url, ErrorKind::Store, "schema has version 2");
    assert_eq!(tables(database), "punctual_schema");
    assert_eq!(database.sql("SELECT version FROM punctual_schema"), "2");
}

fn a_table_of_the_same_name_is_refused_untouched(database: &Database) {
    database.sql("CREATE TABLE punctual_one_shots AS SELECT 'mine' AS note");
    let error = assert_refused(&database.url, ErrorKind::Store, "already exists");
    assert!(error.to_string().contains("punctual_one_shots"), "{error}");
    assert_eq!(tables(database), "punctual_one_shots");
    assert_eq!(database.sql("SELECT note FROM punctual_one_shots"), "mine");
}

fn a_store_that_has_lost_a_table_is_refused(database: &Database) {
    Store::open(&database.url).unwrap();
    database.sql("DROP TABLE punctual_jobs");
    assert_refused(&database.url, ErrorKind::Store, "punctual_jobs");
}

fn a_manual_clock_is_refused(database: &Database) {
    let clock = ManualClock::starting_at(UNIX_EPOCH);
    let executor = ScheduledThreadPoolExecutor::builder().clock(clock).build().unwrap();
    let error = Jobs::with_store(&executor, Store::open(&database.url).unwrap()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidConfig);
}

fn every_call_and_drop_is_safe_inside_an_async_runtime(database: &Database) {
    use tokio::runtime::Builder;

    for mut runtime in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        runtime.build().unwrap().block_on(async {
            drop(Store::open(&database.url).unwrap());
            let replica = Replica::start(&database.url);
            let runs = replica.recurring("report", Schedule::fixed_rate(HOUR));
            replica.pause("report").unwrap();
            replica.resume("report").unwrap();
            replica.reschedule("report", Schedule::fixed_delay(HOUR)).unwrap();
            replica.run_now("report").unwrap();
            runs.next();

            let key = replica.enqueue(OneShot::new("mail")).unwrap();
            assert!(replica.cancel_async("mail", &key).await.unwrap());
            let key = replica.enqueue_async(OneShot::new("mail")).await.unwrap();
            assert_eq!(replica.statuses().unwrap().len(), 2);
            assert_eq!(replica.failed("mail", 1).unwrap(), []);
            assert!(replica.cancel("mail", &key).unwrap());
            replica.remove("report").unwrap();

            replica.executor.shutdown();
            replica.executor.terminated().await;
            drop(Replica::start(&database.url));
        });
    }
}
