//! The TLS options of a URL mean what they mean to libpq.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use punctual::{ErrorKind, Store};

use crate::harness::postgres::{Cluster, PASSWORD, give_to_server, psql, run};
use crate::harness::{Replica, assert_refused, eventually};
use crate::postgres_urls::{assert_like_psql, open_if_child};

/// The only name in the server's certificate. No test looks a name up.
const NAME: &str = "db.test";

/// Each account but the first may connect in only one way.
const ACCESS: &str = "
    host      all tester      127.0.0.1/32 scram-sha-256
    hostssl   all encrypted   127.0.0.1/32 scram-sha-256
    hostnossl all plain       127.0.0.1/32 scram-sha-256
    hostssl   all certified   127.0.0.1/32 cert
";

/// Writes `FILE.crt` and `FILE.key`. Without an issuer, the certificate is an authority's own.
pub fn certify(folder: &Path, file: &str, issuer: Option<&str>) {
    let mut openssl = Command::new("openssl");
    openssl
        .current_dir(folder)
        .args("req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(' '))
        .args(["-subj", &format!("/CN={file}"), "-addext", &format!("subjectAltName=DNS:{NAME}")])
        .args(["-out", &format!("{file}.crt"), "-keyout", &format!("{file}.key")]);
    if let Some(issuer) = issuer {
        openssl.args(["-CA", &format!("{issuer}.crt"), "-CAkey", &format!("{issuer}.key")]);
        openssl.args(["-addext", "basicConstraints=critical,CA:FALSE"]);
    }
    run(&mut openssl);
    give_to_server(&folder.join(format!("{file}.key")));
}

struct Server(Cluster);

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start(Some("authority")));

impl Server {
    fn start(issuer: Option<&str>) -> Self {
        Self::start_with(|data| certify(data, "server", issuer))
    }

    fn start_with(certify_server: impl FnOnce(&Path)) -> Self {
        let cluster = Cluster::start_with(|data| {
            certify(data, "authority", None);
            certify(data, "stranger", None);
            certify_server(data);
            certify(data, "certified", Some("authority"));
            fs::write(data.join("pg_hba.conf"), ACCESS).unwrap();
            "ssl = on\nssl_ca_file = 'authority.crt'".into()
        });
        for user in ["encrypted", "plain", "certified"] {
            psql(
                &cluster.url(),
                &format!("CREATE ROLE {user} SUPERUSER LOGIN PASSWORD '{PASSWORD}'"),
            );
        }
        Self(cluster)
    }

    /// `FILES` in the options stands for the folder of the certificates.
    fn url(&self, user: &str, host: &str, options: &str) -> String {
        let files: PathBuf = self.0.folder().join("data");
        let options = options.replace("FILES", files.to_str().unwrap());
        let port = self.0.port();
        format!("postgres://{user}:{PASSWORD}@{host}:{port}/postgres?hostaddr=127.0.0.1&{options}")
    }

    #[track_caller]
    fn accepts(&self, user: &str, host: &str, options: &str) {
        Store::open(&self.url(user, host, options)).unwrap();
    }

    /// Whether an account that may connect either way gets an encrypted connection.
    fn encrypts(&self, options: &str) -> bool {
        let name = format!("store-{}", fastrand::u64(..));
        let url = self.url("tester", NAME, &format!("application_name={name}&{options}"));
        let _store = Store::open(&url).unwrap();
        let sql = format!(
            "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '{name}'"
        );
        psql(&self.0.url(), &sql).lines().last().unwrap() == "t"
    }

    /// Replaces the server's certificate with a self-signed one. `key` follows OpenSSL's `-newkey`.
    fn restart_with_key(&self, key: &str) {
        let data = self.0.folder().join("data");
        let request = format!(
            "req -x509 -nodes -subj /CN=server -out server.crt -keyout server.key -newkey {key}"
        );
        run(Command::new("openssl").current_dir(&data).args(request.split(' ')));
        give_to_server(&data.join("server.key"));
        self.0.crash();
        self.0.restart();
    }

    #[track_caller]
    fn refuses(&self, user: &str, host: &str, options: &str, cause: &str) {
        assert_refused(&self.url(user, host, options), ErrorKind::Store, cause);
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn verify_full_accepts_the_right_certificate_and_refuses_a_wrong_one() {
    let right = "sslmode=verify-full&sslrootcert=FILES%2Fauthority.crt&channel_binding=require";
    Replica::start(&SERVER.url("encrypted", NAME, right)).catch_up();

    SERVER.refuses("tester", "other.test", right, "not valid for name");
    SERVER.refuses("tester", "127.0.0.1", right, "not valid for name");
    let other_authority = "sslmode=verify-full&sslrootcert=FILES/stranger.crt";
    for options in [other_authority, "sslmode=verify-full", "sslrootcert=system"] {
        SERVER.refuses("tester", NAME, options, "UnknownIssuer");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn verify_ca_checks_the_issuer_and_not_the_name_as_does_require_with_a_root() {
    for mode in ["verify-ca", "require"] {
        let options = |root| format!("sslmode={mode}&sslrootcert=FILES/{root}.crt");
        SERVER.accepts("encrypted", "other.test", &options("authority"));
        SERVER.refuses("tester", NAME, &options("stranger"), "UnknownIssuer");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn each_weaker_mode_encrypts_when_libpq_would() {
    for (mode, works_encrypted, works_plain) in [
        ("disable", false, true),
        ("allow", true, true),
        ("prefer", true, true),
        ("require", true, false),
    ] {
        for (user, works) in [("encrypted", works_encrypted), ("plain", works_plain)] {
            let opened = Store::open(&SERVER.url(user, "other.test", &format!("sslmode={mode}")));
            assert_eq!(opened.is_ok(), works, "{mode} as {user}: {opened:?}");
        }
    }

    assert!(SERVER.encrypts(""));
    assert!(!SERVER.encrypts("sslmode=allow"));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_key_that_the_provider_lacks_encrypts_where_nothing_checks_it() {
    let server = Server::start(None);
    for key in ["rsa-pss", "ec -pkeyopt ec_paramgen_curve:P-521"] {
        server.restart_with_key(key);
        assert!(server.encrypts("channel_binding=disable"), "{key}");
    }
    assert!(server.encrypts(""));
    for options in ["channel_binding=require", "sslrootcert=FILES/server.crt"] {
        server.refuses("tester", NAME, options, "ring lacks P-521");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_handshake_that_fails_never_leads_to_plain_text() {
    SERVER.refuses("tester", NAME, "sslrootcert=FILES/stranger.crt", "UnknownIssuer");

    let server = Server::start(None);
    server.0.set("ssl_ecdh_curve", "secp521r1");
    assert_eq!(
        psql(&server.0.url(), "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"),
        "t"
    );
    server.refuses("tester", NAME, "ssl_min_protocol_version=TLSv1.3", "ring lacks P-521");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_failure_of_channel_binding_names_its_cause() {
    let require = "channel_binding=require";
    let without_tls = format!("{}?{require}", Cluster::shared().url());
    assert_refused(&without_tls, ErrorKind::Store, "server does not support TLS");
    let by_certificate =
        format!("{require}&sslcert=FILES/certified.crt&sslkey=FILES/certified.key");
    SERVER.refuses("certified", NAME, &by_certificate, "checked by SCRAM");

    let server = Server::start(None);
    server.restart_with_key("ec -pkeyopt ec_paramgen_curve:P-256 -sha512");
    server.refuses("tester", NAME, require, "signed with ecdsa-with-SHA512");
    assert!(server.encrypts(""));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn no_spelling_of_a_url_weakens_its_mode() {
    SERVER.refuses("plain", NAME, "ssl%6Dode=require", "pg_hba.conf");

    // With `hostaddr` the connection is by TCP, though the host names a Unix socket.
    let without_tls = Cluster::shared();
    let socket = without_tls.folder().to_str().unwrap().replace('/', "%2F");
    let url = without_tls.fresh_database().replace("127.0.0.1", &socket);
    let url = url + "?hostaddr=127.0.0.1&sslmode=require";
    assert_refused(&url, ErrorKind::Store, "server does not support TLS");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_client_certificate_is_presented() {
    let with_certificate = "sslmode=require&sslcert=FILES/certified.crt&sslkey=FILES/certified.key";
    SERVER.accepts("certified", NAME, with_certificate);
    SERVER.refuses("certified", NAME, "sslmode=require", "client certificate");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_self_signed_certificate_may_be_its_own_root() {
    let server = Server::start(None);
    let trusting = |root| format!("sslmode=verify-full&sslrootcert=FILES/{root}.crt");
    server.accepts("encrypted", NAME, &trusting("server"));
    server.refuses("tester", "other.test", &trusting("server"), "not valid for name");
    server.refuses("tester", NAME, &trusting("stranger"), "invalid peer certificate");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_certificate_without_extensions_encrypts_where_nothing_checks_it() {
    // Older releases of OpenSSL make this a version 1 certificate.
    let server = Server::start_with(|data| {
        for arguments in [
            "req -new -nodes -subj /CN=server -keyout server.key -out server.csr",
            "x509 -req -in server.csr -CA authority.crt -CAkey authority.key -out server.crt",
        ] {
            run(Command::new("openssl").current_dir(data).args(arguments.split(' ')));
        }
        give_to_server(&data.join("server.key"));
    });
    for version in ["TLSv1.3", "TLSv1.2"] {
        for options in ["sslmode=prefer", "sslmode=require", "channel_binding=require"] {
            let options = format!("{options}&ssl_max_protocol_version={version}");
            assert!(server.encrypts(&options), "{options}");
        }
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn variables_fill_in_the_options_that_a_url_leaves_out() {
    open_if_child();
    let file = |name| SERVER.0.folder().join("data").join(name).display().to_string();
    let (right, wrong) = (file("authority.crt"), file("stranger.crt"));
    let url = |options| SERVER.url("tester", NAME, options);
    let verify = |root| [("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", root)];
    assert_like_psql(&url(""), &verify(&right), Ok(()));
    assert_like_psql(&url(""), &verify(&wrong), Err("UnknownIssuer"));
    assert_like_psql(&url("sslrootcert=FILES/authority.crt"), &verify(&wrong), Ok(()));
    assert_like_psql(
        &SERVER.url("tester", "other.test", ""),
        &verify(&right),
        Err("not valid for name"),
    );
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_limits_on_the_protocol_version_hold() {
    open_if_child();
    let server = Server::start(Some("authority"));
    server.0.set("ssl_max_protocol_version", "TLSv1.2");
    let url =
        |oldest| server.url("tester", NAME, &format!("ssl=true&ssl_min_protocol_version={oldest}"));
    assert_like_psql(&url("TLSv1.2"), &[], Ok(()));
    assert_like_psql(&url("TLSv1.3"), &[], Err("TLS handshake"));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn rotated_certificates_are_used_without_a_restart() {
    let server = Server::start(Some("authority"));
    let options = "sslmode=verify-full&sslrootcert=FILES/authority.crt\
        &sslcert=FILES/certified.crt&sslkey=FILES/certified.key";
    let replica = Replica::start(&server.url("certified", NAME, options));

    let data = server.0.folder().join("data");
    certify(&data, "authority", None);
    certify(&data, "server", Some("authority"));
    certify(&data, "certified", Some("authority"));
    server.0.crash();
    server.0.restart();
    eventually("it has reconnected", || replica.statuses().is_ok());
}
