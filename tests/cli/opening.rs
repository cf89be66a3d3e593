//! Finding the store, and `migrate`.

use std::fs;

use punctual::Store;
use serde_json::json;

use crate::command::{column, punctual, run};
use crate::harness::postgres::{Cluster, PASSWORD, Port, USER, give_to_server, psql};
use crate::harness::{self, Database};

on_each_database!(only_migrate_creates_tables);

fn only_migrate_creates_tables(database: &Database) {
    for command in [&["health"][..], &["enqueue", "mail"], &["dashboard"]] {
        database.cli(command).fails(3, "punctual migrate");
    }
    assert!(Store::open_existing(&database.url).is_err());

    database.cli(&["migrate"]).says("up to date");
    assert_eq!(database.json(&["migrate"]), json!({ "migrated": true }));
    // The option wins over the variable.
    let mut health = punctual(&["--store", &database.url, "health", "--json"]);
    run(health.env("PUNCTUAL_STORE", "nonsense")).says("[]");
}

#[test]
fn a_store_from_the_first_release_is_readable_once_migrated() {
    let database = Database::sqlite();
    fs::write(database.path(), include_bytes!("../data/store-v1.sqlite")).unwrap();
    database.cli(&["status"]).fails(3, "migrate");
    database.cli(&["migrate"]).exits(0);
    assert_eq!(column(&database.json(&["one-shots", "mail", "--failed"]), "error"), ["bounced"]);
}

#[test]
fn a_wrong_url_names_the_cause_and_creates_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.txt"), "not a database, ".repeat(100)).unwrap();
    let port = Port::reserve();
    let no_certificate = format!(
        "postgres://127.0.0.1:{}/app?sslmode=verify-full&sslrootcert=gone.pem",
        port.number()
    );
    for (url, cause) in [
        ("sqlite:jbos.db", "jbos.db"),
        ("sqlite:notes.txt", "not a database"),
        ("jobs.db", "sqlite:PATH"),
        ("mysql://localhost/app", "postgres://"),
        (&no_certificate, "gone.pem"),
        ("memory:", "its own process"),
    ] {
        run(punctual(&["health", "--store", url]).current_dir(&folder)).fails(3, cause);
    }
    run(&mut punctual(&["migrate", "--store", "jobs.db"])).fails(3, "sqlite:PATH");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_database_that_is_down_is_named_without_its_password() {
    let port = Port::reserve();
    let url = format!("postgres://ops:{PASSWORD}@127.0.0.1:{}/app", port.number());
    for command in ["health", "migrate"] {
        let printed = run(&mut punctual(&[command, "--store", &url])).fails(3, "refused");
        assert!(!printed.stderr.contains(PASSWORD), "{printed:#?}");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_wrong_password_or_database_is_named() {
    let url = Cluster::shared().url();
    let health = |url: String| run(&mut punctual(&["health", "--store", &url]));
    let printed = health(url.replace(PASSWORD, "hunter2")).fails(3, "password authentication");
    assert!(!printed.stderr.contains("hunter2"), "{printed:#?}");
    health(url + "x").fails(3, "\"postgresx\" does not exist");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn looking_needs_only_the_right_to_read() {
    let owner = Database::postgres();
    owner.cli(&["migrate"]).exits(0);
    let worker = harness::Replica::start(&owner.url);
    worker.on_demand("mail");
    owner.sql(&format!(
        "CREATE ROLE onlooker LOGIN PASSWORD '{PASSWORD}';
         GRANT SELECT ON ALL TABLES IN SCHEMA public TO onlooker"
    ));
    let onlooker = Database { url: owner.url.replacen(USER, "onlooker", 1), ..owner };
    for command in ["health", "status", "running", "instances", "history"] {
        onlooker.cli(&[command]).exits(0);
    }
    for command in ["status", "one-shots", "triggers"] {
        onlooker.cli(&[command, "mail"]).exits(0);
    }
    let refused = onlooker.cli(&["pause", "mail"]);
    assert!(refused.stderr.contains("GRANT SELECT, INSERT, UPDATE, DELETE"), "{refused:#?}");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_binary_speaks_tls() {
    let cluster = Cluster::start_with(|data| {
        let request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
             -subj /CN=db -out server.crt -keyout server.key";
        let mut openssl = std::process::Command::new("openssl");
        harness::postgres::run(openssl.current_dir(data).args(request.split(' ')));
        give_to_server(&data.join("server.key"));
        fs::write(data.join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 scram-sha-256").unwrap();
        "ssl = on".into()
    });
    let migrate = |mode| {
        run(&mut punctual(&["migrate", "--store", &format!("{}?sslmode={mode}", cluster.url())]))
    };

    migrate("disable").fails(3, "no pg_hba.conf entry");
    migrate("require").exits(0);
    assert_eq!(psql(&cluster.url(), "SELECT count(*) FROM punctual_jobs"), "0");
}
