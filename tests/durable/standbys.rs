//! Replication: a standby that is missing, and one that takes over.

use std::thread;

use punctual::{ErrorKind, OneShot, Store};

use crate::harness::postgres::{Cluster, PASSWORD, USER, psql};
use crate::harness::proxy::Proxy;
use crate::harness::{Database, Replica, assert_refused, eventually};
use crate::pgbouncer::PgBouncer;
use crate::tls::certify;

#[test]
#[ignore = "starts a PostgreSQL cluster and PgBouncer"]
fn commits_that_wait_for_a_missing_standby_fail_and_are_cancelled_by_every_route() {
    let cluster = Cluster::start_with(|data| {
        certify(data, "server", None);
        "ssl = on".into()
    });
    let url = Database::on(&cluster).url;
    let pgbouncer = PgBouncer::start(&cluster, "");
    let routes = [
        format!("{url}?sslmode=disable"),
        format!("{url}?sslmode=require"),
        format!("{url}?host={}", cluster.folder().display()),
        pgbouncer.url(&url),
    ];
    let replicas = routes.map(|url| Replica::start(&url));
    let hasty = Replica::start(&format!("{url}?options=-c%20synchronous_commit%3Doff"));
    cluster.set("synchronous_standby_names", "missing");

    thread::scope(|scope| {
        for replica in replicas.iter().flat_map(|replica| [replica; 2]) {
            scope.spawn(|| {
                // The setting takes a moment to reach every server process.
                let error = std::iter::repeat_with(|| replica.enqueue(OneShot::new("mail")))
                    .find_map(Result::err);
                assert_eq!(error.unwrap().kind(), ErrorKind::Store);
            });
        }
    });
    // Whoever turned `synchronous_commit` off did not ask to wait for a standby.
    hasty.submit("mail", "a");

    drop(replicas);
    let stuck = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    eventually("no commit waits", || psql(&url, stuck) == "0");
}

fn url_of(ports: [u16; 2]) -> String {
    let [first, second] = ports;
    format!("postgres://{USER}:{PASSWORD}@127.0.0.1:{first},127.0.0.1:{second}/postgres")
}

#[test]
#[ignore = "starts two PostgreSQL clusters"]
fn a_store_finds_the_primary_and_follows_a_failover() {
    let primary = Cluster::start();
    let standby = primary.start_standby();
    assert_refused(&standby.url(), ErrorKind::Store, "read-only");

    let standby_first = url_of([standby.port(), primary.port()]);
    Replica::start(&standby_first).submit("mail", "before");
    let as_psql = format!("{standby_first}?target_session_attrs=primary");
    assert_eq!(psql(&as_psql, "SELECT pg_is_in_recovery()"), "f");
    Store::open(&as_psql).unwrap();

    // A frozen server's system still accepts connections, and then nothing answers.
    let (by_proxy, proxy) = Proxy::in_front_of(&primary.url());
    let proxy_port = by_proxy.split([':', '/']).nth(5).unwrap().parse().unwrap();
    let url = url_of([proxy_port, standby.port()]);
    let replica = Replica::start(&url);
    let position = psql(&primary.url(), "SELECT pg_current_wal_lsn()");
    let has_caught_up = format!("SELECT pg_last_wal_replay_lsn() >= '{position}'");
    eventually("the standby has caught up", || psql(&standby.url(), &has_caught_up) == "t");
    proxy.set_silent(true);
    psql(&standby.url(), "SELECT pg_promote()");

    eventually("it has failed over", || replica.enqueue(OneShot::new("mail").key("after")).is_ok());
    assert_eq!(
        psql(&standby.url(), "SELECT key FROM punctual_one_shots ORDER BY 1"),
        "after\nbefore"
    );
    let runs = replica.on_demand("mail");
    assert_ne!(runs.next().key(), runs.next().key());
    Store::open(&url).unwrap();
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn opening_waits_as_long_as_connect_timeout_says() {
    let cluster = Cluster::start_with(|_| "pre_auth_delay = 6".into());
    thread::scope(|scope| {
        scope.spawn(|| assert_refused(&cluster.url(), ErrorKind::Store, "no answer within 5s"));
        Store::open(&format!("{}?connect_timeout=60", cluster.url())).unwrap();
    });
}
