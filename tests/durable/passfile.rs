//! The password file means what it means to libpq, and is read for each connection.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use punctual::{ErrorKind, Jobs, Store};
use tempfile::NamedTempFile;

use crate::harness::postgres::{Cluster, PASSWORD, USER};
use crate::harness::{Database, assert_refused, eventually};
use crate::postgres_urls::{assert_like_psql, open_if_child};

/// An account of its own, and a URL that names a password file and no password.
struct Account {
    database: Database,
    name: String,
    file: NamedTempFile,
    url: String,
}

impl Account {
    fn with_password(password: &str) -> Self {
        let (database, file) = (Database::postgres(), NamedTempFile::new().unwrap());
        let name = format!("user_of_{}", database.url.rsplit('/').next().unwrap());
        database.sql(&format!("CREATE ROLE {name} SUPERUSER LOGIN PASSWORD '{password}'"));
        let url = database.url.replace(&format!("{USER}:{PASSWORD}"), &name);
        let url = format!("{url}?passfile={}", file.path().display());
        Self { database, name, file, url }
    }

    fn write(&self, contents: &str) {
        fs::write(&self.file, contents).unwrap();
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_rotated_password_is_used_without_a_restart() {
    let account = Account::with_password("first");
    account.write("*:*:*:*:first\n");
    let jobs = Jobs::client(Store::open(&account.url).unwrap()).unwrap();

    let name = &account.name;
    account.database.sql(&format!("ALTER ROLE {name} PASSWORD 'second'"));
    account.database.sql(&format!(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{name}'"
    ));
    eventually("the old password is refused", || {
        jobs.health().is_err_and(|error| error.to_string().contains("authentication failed"))
    });
    account.write("*:*:*:*:second\n");
    eventually("it has reconnected", || jobs.health().is_ok());
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_lines_are_read_as_psql_reads_them() {
    open_if_child();
    let account = Account::with_password(r"a:b\c #d");
    let (user, port) = (&account.name, Cluster::shared().port());
    let database = user.strip_prefix("user_of_").unwrap();
    let (right, no_line) = (r"a\:b\\c #d", Err("has no line for 127.0.0.1"));
    for (contents, expected) in [
        (format!("127.0.0.1:{port}:{database}:{user}:{right}"), Ok(())),
        (format!("#*:*:*:*:wrong\r\n\r\n*:*:*:{user}:{right}\r\n*:*:*:*:wrong\r\n"), Ok(())),
        (
            format!("other:*:*:*:x\n*:1:*:*:x\n*:*:other:*:x\n*:*:*:other:x\n*:*:*:*:{right}:x"),
            Ok(()),
        ),
        (format!("*:*:*:*:wrong\n*:*:*:*:{right}"), Err("authentication failed")),
        (format!(r"\*:*:*:*:{right}"), no_line),
        (right.to_owned(), no_line),
    ] {
        account.write(&contents);
        assert_like_psql(&account.url, &[], expected);
    }

    account.write(&format!("*:*:*:*:{right}"));
    let (without_file, path) = account.url.split_once("?passfile=").unwrap();
    assert_like_psql(without_file, &[("PGPASSFILE", path)], Ok(()));
    assert_like_psql(&account.url, &[("PGPASSWORD", "wrong")], Err("authentication failed"));

    // Some editors start a file with this mark.
    account.write(&format!("\u{feff}*:*:*:*:{right}"));
    Store::open(&account.url).unwrap();
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_file_that_cannot_be_used_is_named_without_its_contents() {
    let account = Account::with_password("secret");
    let assert_names = |cause| {
        let error = assert_refused(&account.url, ErrorKind::Store, cause).to_string();
        assert!(error.contains("`passfile`") && !error.contains("secret"), "{error}");
    };
    account.write("*:*:*:secret");
    assert_names("has no line");
    account.write("*:*:*:*:secret \n");
    assert_names("ends with a space");
    account.write("*:*:*:*:secret");
    fs::set_permissions(&account.file, fs::Permissions::from_mode(0o640)).unwrap();
    assert_names("chmod 600");
    fs::remove_file(&account.file).unwrap();
    assert_names("No such file");
}
