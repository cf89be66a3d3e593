//! URLs, accounts and servers that cannot be used, and a server that crashes.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use punctual::{ErrorKind, OneShot, Store};

use crate::harness::postgres::{Cluster, PASSWORD, Port, USER, psql};
use crate::harness::{Database, Replica, assert_refused, eventually};

#[track_caller]
fn assert_refused_discreetly(url: &str, kind: ErrorKind, cause: &str) {
    let error = assert_refused(url, kind, cause);
    assert!(!format!("{error} {error:?}").contains("secret"), "{error:?}");
}

#[test]
fn a_url_that_cannot_be_used_is_refused_without_a_word_of_its_password() {
    let port = Port::reserve();
    for (url, cause) in [
        ("postgres:me:secret@HOST/db", "write postgres://"),
        ("postgres://me:secret@/db", "names no host"),
        ("postgres://me:top@secret@HOST/db", "%40"),
        ("postgres://me:top?secret@HOST/db", "%3F"),
        ("postgres://me:secret/db", "`port`"),
        ("postgres://me:secret@HOST/db?sslmod=require", "option `sslmod` is unknown"),
        ("postgres://me:1/top?secret=x@HOST/db", "%3F"),
        ("postgres://HOST/db?password=top&secret=x", "%26"),
        ("postgres://me:secret@HOST/db?sslmode=on", "must be disable or allow"),
        ("postgres://me:secret@HOST/db?sslmode=verify-ca", "needs `sslrootcert`"),
        (
            "postgres://me:secret@HOST/db?sslmode=require&sslrootcert=system",
            "needs `sslmode=verify-full`",
        ),
        ("postgres://me:secret@HOST/db?sslrootcert=no-such.crt", "no-such.crt cannot be read"),
        ("postgres://me:secret@HOST/db?sslrootcert=Cargo.toml", "holds no PEM certificate"),
        ("postgres://me:secret@HOST/db?sslkey=my.key", "given together"),
        ("postgress://me:secret@HOST/db", "URL must be"),
        ("host=HOST password=secret", "URL must be"),
    ] {
        let url = url.replace("HOST", &format!("127.0.0.1:{}", port.number()));
        assert_refused_discreetly(&url, ErrorKind::InvalidConfig, cause);
    }
}

#[test]
fn a_server_that_is_not_there_is_named() {
    let port = Port::reserve();
    let address = format!("127.0.0.1:{}", port.number());
    let cause = format!("{address}: error connecting to server: Connection refused");
    assert_refused_discreetly(
        &format!("postgresql://me:secret@{address}/db"),
        ErrorKind::Store,
        &cause,
    );
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_server_that_never_answers_is_given_up_on() {
    let link = Database::postgres().link();
    link.cut();
    let asked = Instant::now();
    assert_refused(&link.url, ErrorKind::Store, "no answer within 5s");
    assert!(asked.elapsed() < Duration::from_secs(10));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_url_as_people_write_it_reaches_the_same_database() {
    let (cluster, url) = (Cluster::shared(), Database::postgres().url);
    Replica::start(&url).submit("mail", "a");
    psql(&url, "CREATE ROLE odd SUPERUSER LOGIN PASSWORD 'a@b?c/d#e:f'");
    let (name, port, closed) = (url.rsplit('/').next().unwrap(), cluster.port(), Port::reserve());
    let socket = cluster.folder().display();
    for url in [
        url.replace("postgres:", "postgresql:"),
        format!(" {}\n", url.replace("postgres:", "Postgres:")),
        format!("{url}?application_name=shop&connect_timeout=3&"),
        format!("postgres://odd:a%40b%3Fc/d#e:f@127.0.0.1:{port}/{name}"),
        format!("postgres://127.0.0.1:{port}/{name}?user={USER}&password={PASSWORD}"),
        format!("postgres://{USER}:{PASSWORD}@/{name}?host={socket}&port={port}&sslmode=require"),
        url.replace('@', &format!("@127.0.0.1:{},", closed.number())),
    ] {
        assert_eq!(Replica::start(&url).status("mail").unwrap().waiting, 1, "{url}");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_reason_of_the_server_is_reported() {
    let url = Database::postgres().url;
    let refused = |url: &str, cause| assert_refused_discreetly(url, ErrorKind::Store, cause);
    refused(&url.replace(PASSWORD, "secret"), "password authentication failed");
    refused(&url.replace(&format!(":{PASSWORD}"), ""), "password missing");
    refused(&format!("{url}_typo"), "_typo\" does not exist");
    refused(&format!("{url}?sslmode=require"), "server does not support TLS");

    psql(&Cluster::shared().url(), "CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1");
    refused(&format!("{}/latin", url.rsplit_once('/').unwrap().0), "must be UTF8");

    let read_only = format!("{url}?options=-c%20default_transaction_read_only%3Don");
    refused(&read_only, "read-only");
    Store::open(&url).unwrap();
    refused(&read_only, "read-only");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_error_has_the_detail_and_hint_of_the_server_but_no_payload() {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    database.sql(
        r"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
              RAISE 'not today' USING DETAIL = E'It is\nSunday.', HINT = 'Come back tomorrow.';
          END $$;
          CREATE TRIGGER refuse BEFORE INSERT ON punctual_one_shots
              FOR EACH ROW WHEN (new.job = 'mail') EXECUTE FUNCTION refuse();
          ALTER TABLE punctual_one_shots ADD CONSTRAINT no_faxes CHECK (job <> 'fax')",
    );
    let refusal = |job| replica.enqueue(OneShot::new(job).payload([0xab; 4])).unwrap_err();
    let error = refusal("mail").to_string();
    let expected = "not today (detail: It is Sunday.) (hint: Come back tomorrow.)";
    assert!(error.ends_with(expected), "{error}");
    let error = refusal("fax").to_string();
    assert!(error.contains("no_faxes") && !error.contains("abababab"), "{error}");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_account_needs_no_right_to_create_tables_that_exist() {
    let url = Database::postgres().url;
    psql(&url, "REVOKE CREATE ON SCHEMA public FROM public");
    psql(&url, "CREATE ROLE humble LOGIN PASSWORD 'secret'");
    let humble = url.replace(USER, "humble").replace(PASSWORD, "secret");
    assert_refused_discreetly(&humble, ErrorKind::Store, "permission denied");

    Store::open(&url).unwrap();
    psql(&url, "GRANT SELECT ON punctual_schema TO humble");
    assert_refused_discreetly(&humble, ErrorKind::Store, "permission denied");
    let error = assert_refused(&humble, ErrorKind::Store, "`Store::migrate`").to_string();
    let grants = &error[error.find("GRANT").unwrap()..];
    psql(&url, grants);
    psql(&url, "REVOKE DELETE ON punctual_history FROM humble");
    assert_refused(&humble, ErrorKind::Store, "permission denied for table punctual_history");
    psql(&url, grants);
    Replica::start(&humble).catch_up();
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_search_path_keeps_two_services_apart() {
    let url = Database::postgres().url;
    psql(&url, "CREATE SCHEMA billing");
    let billing = Replica::start(&format!("{url}?options=-c%20search_path%3Dbilling"));
    billing.submit("mail", "a");
    assert_eq!(psql(&url, "SELECT key FROM billing.punctual_one_shots"), "a");
    assert!(Replica::start(&url).statuses().unwrap().is_empty());
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_crash_of_the_server_loses_no_accepted_one_shot_and_shows_no_password() {
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(log.reopen().unwrap())
        .init();
    // Defaults that would lose commits, or fail transactions that meet.
    let cluster = Cluster::start_with(|_| {
        "synchronous_commit = off\ndefault_transaction_isolation = serializable".into()
    });
    let database = Database::on(&cluster);
    let mut shown = format!("{:?}", Store::open(&database.url).unwrap());
    let replica = Replica::start(&database.url);
    let runs = replica.on_demand("mail");

    let count = AtomicUsize::new(0);
    let (accepted, error) = thread::scope(|scope| {
        let producer = scope.spawn(|| {
            let mut accepted = HashSet::new();
            loop {
                match replica.enqueue(OneShot::new("nobody's")) {
                    Ok(key) => accepted.insert(key),
                    Err(error) => return (accepted, error),
                };
                count.fetch_add(1, Ordering::Relaxed);
            }
        });
        eventually("it is enqueueing", || count.load(Ordering::Relaxed) >= 100);
        cluster.crash();
        producer.join().unwrap()
    });
    assert_eq!(error.kind(), ErrorKind::Store);
    shown += &format!("{error:?} {:?} {:?}", replica.statuses().unwrap_err(), replica.jobs);

    cluster.restart();
    let stored = database.sql("SELECT key FROM punctual_one_shots");
    assert!(accepted.is_subset(&stored.lines().map(String::from).collect()));
    database.seed("mail", 0..1);
    runs.next();
    replica.stop();

    let logged = std::fs::read_to_string(log.path()).unwrap();
    assert!(logged.contains(&format!("PostgreSQL at 127.0.0.1:{}", cluster.port())));
    assert!(!logged.contains(PASSWORD) && !shown.contains(PASSWORD));
}
