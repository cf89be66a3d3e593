//! A URL, with the environment, means what it means to `psql`.

use std::process::Command;
use std::time::Duration;

use punctual::{ErrorKind, Store};

use crate::harness::fleet::Fleet;
use crate::harness::member::Member;
use crate::harness::postgres::{Cluster, PASSWORD, Port, USER, program, psql};
use crate::harness::{Database, Replica, assert_refused};
use crate::pgbouncer::{PgBouncer, ROUND_ROBIN};

fn psql_connects(url: &str, variables: &[(&str, &str)]) -> bool {
    let mut psql = Command::new(program("psql"));
    psql.args(["--no-psqlrc", "--no-password", "--command=", url]);
    psql.envs(variables.iter().copied()).output().unwrap().status.success()
}

/// For tests that call [`opens_with`] to run first.
pub fn open_if_child() {
    Member::run_if_child(|member| drop(Store::open(&member.url).unwrap()));
}

/// Opens the store in a process with these variables. An error is what that printed.
fn opens_with(url: &str, variables: &[(&str, &str)]) -> Result<(), String> {
    let fleet = Fleet::new(Duration::from_secs(30));
    let output = fleet.command(url).envs(variables.iter().copied()).output().unwrap();
    output.status.success().then_some(()).ok_or_else(|| String::from_utf8(output.stderr).unwrap())
}

/// `psql` and a store both connect, or both refuse and the store names `cause`.
#[track_caller]
pub fn assert_like_psql(url: &str, variables: &[(&str, &str)], expected: Result<(), &str>) {
    assert_eq!(psql_connects(url, variables), expected.is_ok(), "psql: {url} {variables:?}");
    match (opens_with(url, variables), expected) {
        (Ok(()), Ok(())) => {}
        (Err(printed), Err(cause)) if printed.contains(cause) => {}
        (outcome, _) => panic!("{url} {variables:?}: {outcome:?}"),
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn host_and_port_options_override_and_take_lists() {
    let (cluster, url, closed) = (Cluster::shared(), Database::postgres().url, Port::reserve());
    let (socket, open, closed) = (cluster.folder().display(), cluster.port(), closed.number());
    let elsewhere = url.replace(&format!(":{open}/"), &format!(":{closed}/"));
    for (index, (url, by_socket)) in [
        (format!("{url}?host={socket}"), "t"),
        (format!("{url}?host={socket}&host=127.0.0.1"), "f"),
        (format!("{elsewhere}?port={open}"), "f"),
        (format!("{elsewhere}?host=127.0.0.1,{socket}&port={closed},{open}"), "t"),
        (format!("{elsewhere}?host={socket}/missing,127.0.0.1&port={open}"), "f"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(psql(&url, "SELECT inet_client_addr() IS NULL"), by_socket, "psql: {url}");
        let _store = Store::open(&format!("{url}&application_name=route{index}")).unwrap();
        let ours = format!(
            "SELECT DISTINCT client_addr IS NULL FROM pg_stat_activity WHERE application_name = 'route{index}'"
        );
        assert_eq!(psql(&url, &ours), by_socket, "{url}");
    }
    let url = format!("{url}?port={closed}");
    assert!(!psql_connects(&url, &[]));
    assert_refused(&url, ErrorKind::Store, "Connection refused");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_options_that_people_copy_are_accepted() {
    let url = Database::postgres().url;
    let name = url.rsplit('/').next().unwrap();
    for options in [
        "target_session_attrs=primary&gssencmode=disable&client_encoding=UTF8",
        "keepalives=1&keepalives_idle=5&keepalives_interval=2&keepalives_count=3&tcp_user_timeout=9000",
        "sslsni=0&sslrootcert=&sslcert=&sslkey=&sslcompression=0&ssl_min_protocol_version=TLSv1.2",
        "application_name=me@home&fallback_application_name=shop&connect_timeout=0",
        &format!("dbname={name}&user={USER}"),
    ] {
        let url = format!("{url}?{options}");
        assert!(psql_connects(&url, &[]), "psql: {url}");
        Store::open(&url).unwrap();
    }
    Store::open(&format!("{url}?pgbouncer=true&schema=public")).unwrap();
}

#[test]
fn an_option_that_cannot_be_honoured_is_refused_by_name() {
    let port = Port::reserve();
    for option in [
        "gssencmode=require",
        "sslcrl=revoked.crl",
        "sslpassword=x",
        "sslcertmode=require",
        "require_auth=scram-sha-256",
        "requirepeer=postgres",
        "target_session_attrs=standby",
        "client_encoding=LATIN1",
        "service=shop",
        "sslmode=",
        "sslmode",
        "connect_timeout=soon",
        "port=1,2",
        "hostaddr=localhost",
        &format!("schema={}", "x".repeat(64)),
    ] {
        let name = option.split('=').next().unwrap();
        let url = format!("postgres://me@127.0.0.1:{}/db?{option}", port.number());
        let error = assert_refused(&url, ErrorKind::InvalidConfig, "URL cannot be used");
        assert!(error.to_string().contains(&format!("`{name}`")), "{error}");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn variables_fill_in_how_to_connect_and_never_to_what() {
    open_if_child();
    let url = Database::postgres().url;
    let without_password = url.replace(&format!(":{PASSWORD}"), "");
    assert_like_psql(&without_password, &[("PGPASSWORD", PASSWORD)], Ok(()));
    assert_like_psql(&url, &[("PGPASSWORD", "wrong")], Ok(()));
    assert_like_psql(&url, &[("PGCHANNELBINDING", "require")], Err("channel binding"));
    assert_like_psql(&url, &[("PGGSSENCMODE", "require")], Err("PGGSSENCMODE"));
    assert_like_psql(&url, &[("PGREQUIRESSL", "1")], Err("TLS"));
    assert_like_psql(&format!("{url}?sslmode=disable"), &[("PGSSLMODE", "require")], Ok(()));

    // Without a database in the URL, it is the one named after the account.
    psql(&url, &format!("CREATE DATABASE {USER}"));
    let (server, _) = url.rsplit_once('/').unwrap();
    let misleading = [("PGDATABASE", "postgres"), ("PGOPTIONS", "-c search_path=other")];
    opens_with(server, &misleading).unwrap();
    assert_eq!(psql(server, "SELECT count(*) FROM public.punctual_schema"), "1");
}

#[test]
#[ignore = "starts a PostgreSQL cluster and PgBouncer"]
fn a_named_schema_keeps_two_services_apart_through_a_pooler() {
    let direct = Database::postgres().url;
    let pgbouncer = PgBouncer::start(Cluster::shared(), ROUND_ROBIN);
    let url = pgbouncer.url(&direct);
    let shop = Replica::start(&url);
    shop.submit("mail", "of the shop");
    let billing = Replica::start(&format!("{url}?schema=Bill%22ing%3B"));
    billing.submit("mail", "of billing");

    assert_eq!(psql(&direct, r#"SELECT key FROM "Bill""ing;".punctual_one_shots"#), "of billing");
    assert_eq!(billing.on_demand("mail").next().key(), "of billing");
    billing.catch_up();
    assert_eq!(shop.status("mail").unwrap().waiting, 1);
}

#[test]
#[ignore = "starts a PostgreSQL cluster and PgBouncer"]
fn a_search_path_that_leads_past_its_first_schema_is_refused_with_both_choices() {
    let direct = Database::postgres().url;
    let assert_ambiguous = |url: &str| {
        let url = format!("{url}?options=-c%20search_path%3Dbilling,public");
        let error = assert_refused(&url, ErrorKind::InvalidConfig, "`schema=public`");
        assert!(error.to_string().contains("`schema=billing`"), "{error}");
    };
    assert_ambiguous(&direct);
    Store::open(&direct).unwrap();
    assert_ambiguous(&direct);
    psql(&direct, "CREATE SCHEMA billing");
    assert_ambiguous(&direct);
    let pgbouncer = PgBouncer::start(Cluster::shared(), "ignore_startup_parameters = options");
    assert_ambiguous(&pgbouncer.url(&direct));
    assert_eq!(psql(&direct, "SELECT count(*) FROM pg_tables WHERE schemaname = 'billing'"), "0");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn tables_later_in_the_search_path_of_the_account_are_migrated_where_they_are() {
    let database = Database::postgres();
    crate::fixtures::restore_version_1(&database);
    database.sql(&format!("CREATE SCHEMA {USER}"));
    assert_eq!(Replica::start(&database.url).status("mail").unwrap().successes, 1);
    assert_eq!(
        database.sql("SELECT DISTINCT schemaname FROM pg_tables WHERE tablename ~ '^punctual'"),
        "public"
    );
}
