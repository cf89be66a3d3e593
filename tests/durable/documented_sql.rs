//! The documentation's SQL for `if_absent` and for many one-shots, taken from the documentation.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use punctual::{Job, OneShot, OneShotState, Priority, Query};

use crate::harness::application::{Application, documented, documented_statement};
use crate::harness::{Database, HOUR, Replica, gated};

on_each_database![
    the_if_absent_clause_replaces_only_a_dead_letter,
    many_one_shots_commit_together_and_start_by_priority_and_in_order,
    a_replacement_sets_the_priority_only_if_its_statement_has_one,
    the_schema_reference_names_every_table_and_column,
    the_filter_for_diesel_leaves_out_every_table,
];

const PAGE: &str = include_str!("../../docs/durability.md");
const FIVE_VALUES: &str = "VALUES ($1, $2, $3, $4, $5)";
const PAST: Duration = Duration::from_secs(1_000_000_000);

/// Enqueues for `mail` in the way that the page gives for this database. True if it was accepted.
fn enqueue_many(application: &Application, rows: &[(String, i16)], due: SystemTime) -> bool {
    let statement = documented(FIVE_VALUES);
    match application {
        #[cfg(feature = "sqlite")]
        Application::Sqlite(connection) => {
            let micros = due.duration_since(UNIX_EPOCH).unwrap().as_micros() as i64;
            let mut prepared = connection.prepare(statement).unwrap();
            let row =
                |(key, priority): &(String, i16)| ("mail", key.clone(), b"", micros, *priority);
            rows.iter().all(|it| prepared.execute(row(it)).is_ok())
        }
        #[cfg(feature = "postgres")]
        Application::Postgres(session) => {
            let execute = |sql: &str, values: &[&(dyn tokio_postgres::types::ToSql + Sync)]| {
                session.wait(session.client.execute(sql, values)).is_ok()
            };
            if let [(key, priority)] = rows {
                return execute(statement, &[&"mail", key, &&b""[..], &due, priority]);
            }
            let (keys, priorities): (Vec<_>, Vec<_>) = rows.iter().cloned().unzip();
            let count = rows.len();
            let (jobs, payloads) = (vec!["mail"; count], vec![&b""[..]; count]);
            let arrays = statement.replace(FIVE_VALUES, documented("unnest"));
            execute(&arrays, &[&jobs, &keys, &payloads, &vec![due; count], &priorities])
        }
    }
}

fn the_if_absent_clause_replaces_only_a_dead_letter(database: &Database) {
    let replica = Replica::start(&database.url);
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body)).unwrap();
    let one_shot = |key: &str| OneShot::new("mail").key(key).payload("old");
    replica.enqueue(one_shot("dead")).unwrap();
    runs.next();
    gate.send(Err("refused".into())).unwrap();
    replica.await_status("mail", |status| status.failed == 1);
    replica.enqueue_all([one_shot("running"), one_shot("waiting").after(HOUR)]).unwrap();
    runs.next();

    let application = Application::connect(database);
    let statement = documented_statement().to_owned() + documented("failed_at IS NOT NULL");
    for key in ["absent", "dead", "running", "waiting"] {
        assert!(application.insert(&statement, "mail", key, b"new", SystemTime::now() + HOUR));
    }
    drop(gate);
    replica.await_status("mail", |status| status.successes == 1);

    let left = replica.one_shots(&Query::job("mail").key_prefix("")).unwrap().items;
    assert!(left.iter().all(|it| (it.state, it.attempts) == (OneShotState::Waiting, 0)));
    let payloads = Vec::from_iter(left.iter().map(|it| (&*it.key, &*it.payload)));
    assert_eq!(payloads, [("absent", &b"new"[..]), ("dead", b"new"), ("waiting", b"old")]);
}

fn many_one_shots_commit_together_and_start_by_priority_and_in_order(database: &Database) {
    let replica = Replica::start(&database.url);
    let application = Application::connect(database);
    let mut rows = Vec::from_iter((0..150).rev().map(|n: i16| (format!("{n:03}"), n % 3 - 1)));
    for (end, stored) in [("ROLLBACK", 0), ("COMMIT", rows.len())] {
        application.say("BEGIN");
        assert!(enqueue_many(&application, &rows, UNIX_EPOCH + PAST));
        application.say(end);
        assert_eq!(database.count("true"), stored);
    }

    let (body, runs, gate) = gated();
    drop(gate);
    replica.add(Job::on_demand("mail", body).concurrency(1)).unwrap();
    rows.sort_by_key(|&(_, priority)| priority);
    for (key, _) in &rows {
        assert_eq!(runs.next().key(), key);
    }
}

fn a_replacement_sets_the_priority_only_if_its_statement_has_one(database: &Database) {
    let (replica, later) = (Replica::start(&database.url), SystemTime::now() + HOUR);
    let application = Application::connect(database);
    let set = |priority| enqueue_many(&application, &[("k".to_owned(), priority)], later);
    let stored = || replica.one_shots(&Query::job("mail")).unwrap().items[0].priority;

    for (number, priority) in [(1, Priority::Low), (0, Priority::Normal), (-1, Priority::High)] {
        assert!(set(number));
        assert_eq!(stored(), priority);
    }
    assert!(!set(2) && !set(-2));
    assert!(application.enqueue("mail", "k", b"", later));
    assert_eq!(stored(), Priority::High);
}

fn the_schema_reference_names_every_table_and_column(database: &Database) {
    punctual::Store::open(&database.url).unwrap();
    let reference = PAGE.split_once("## The schema").unwrap().1;
    let quoted = Vec::from_iter(reference.split('`').skip(1).step_by(2));
    let is_named = |name: &str| {
        let covers = |it: &str| it.strip_suffix('*').map_or(it == name, |it| name.starts_with(it));
        quoted.iter().copied().any(covers)
    };
    let names = database.sql(database.either(
        "SELECT t.name || ' ' || c.name FROM sqlite_schema t, pragma_table_xinfo(t.name) c
         WHERE t.type = 'table' AND t.name GLOB 'punctual_*'",
        "SELECT table_name || ' ' || column_name FROM information_schema.columns
         WHERE table_name ~ '^punctual_'",
    ));
    let missing = Vec::from_iter(names.split_whitespace().filter(|name| !is_named(name)));
    assert!(names.contains("punctual_history") && missing.is_empty(), "{missing:?}");
}

fn the_filter_for_diesel_leaves_out_every_table(database: &Database) {
    punctual::Store::open(&database.url).unwrap();
    let page = include_str!("../../docs/databases.md");
    let block = page.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0;
    let settings: toml::Table = block.parse().unwrap();
    let pattern = settings["print_schema"]["filter"]["except_tables"][0].as_str().unwrap();
    let prefix = pattern.strip_prefix('^').unwrap();
    let tables = database.sql(database.either(
        "SELECT name FROM sqlite_schema WHERE type = 'table'",
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
    ));
    assert!(tables.contains("punctual_history"));
    assert!(tables.lines().all(|table| table.starts_with(prefix)), "{tables}");
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_qualified_statement_reaches_the_store_in_that_schema() {
    let database = Database::postgres();
    let shop = Replica::start(&database.url);
    let billing = Replica::start(&format!("{}?schema=billing", database.url));
    let qualified = PAGE.split('`').find(|it| it.starts_with("INSERT INTO billing.")).unwrap();
    let statement = documented_statement().replace("INSERT INTO punctual_one_shots", qualified);

    let application = Application::connect(&database);
    for payload in [b"old", b"new"] {
        assert!(application.insert(&statement, "mail", "a", payload, UNIX_EPOCH + PAST));
    }
    assert_eq!(billing.on_demand("mail").next().payload(), b"new");
    assert!(shop.statuses().unwrap().is_empty());
}
