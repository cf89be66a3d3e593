//! URLs, files and disks that SQLite cannot use.

use std::fs;

use punctual::{ErrorKind, Jobs, OneShot, Store};

use crate::harness::{Database, Replica, assert_refused, eventually};

#[test]
fn a_url_as_people_write_it_opens_the_same_file() {
    let database = Database::sqlite();
    Replica::start(&database.url).submit("mail", "a");
    let path = database.path().display();
    for url in [
        format!("sqlite://{path}"),
        format!(" SQLite: {path}\n"),
        format!("sqlite:{path}?mode=rwc"),
        format!("sqlite:file:{path}?mode=rw&cache=private"),
        format!("sqlite:file://{path}"),
        database.url.replace("jobs.db", "%6Aobs.db"),
    ] {
        assert_eq!(Replica::start(&url).status("mail").unwrap().waiting, 1, "{url}");
    }
}

#[test]
fn a_url_that_names_no_plain_file_is_refused() {
    let database = Database::sqlite();
    assert_refused("sqlite:", ErrorKind::InvalidConfig, "names no file");
    assert_refused("sqlite://", ErrorKind::InvalidConfig, "names no file");
    for url in ["sqlite::memory:", "sqlite:file::memory:", "sqlite:file:jobs?mode=memory"] {
        assert_refused(url, ErrorKind::InvalidConfig, "write `memory:`");
    }
    assert_refused(&format!("{}?vfs=unix-none", database.url), ErrorKind::InvalidConfig, "`vfs`");
    assert_refused(&format!("{}?mode=rw", database.url), ErrorKind::Store, "does not exist");
    assert!(
        Store::open_existing(&database.url).unwrap_err().to_string().contains("does not exist")
    );
    assert_refused(&format!("{}?mode=ro", database.url), ErrorKind::InvalidConfig, "`mode=ro`");
    assert_refused(&format!("{}\0", database.url), ErrorKind::Store, "NUL");
    assert!(!database.path().exists());
}

#[test]
fn a_path_is_decoded_unless_a_file_has_the_name_as_written() {
    let database = Database::sqlite();
    let beside = |name| database.path().with_file_name(name);
    let url = format!("sqlite:{}", beside("my%20jobs.db").display());
    assert!(Replica::start(&url).statuses().unwrap().is_empty());
    assert!(beside("my jobs.db").exists() && !beside("my%20jobs.db").exists());

    fs::write(beside("my%20jobs.db"), include_bytes!("../data/store-v1.sqlite")).unwrap();
    assert_eq!(Replica::start(&url).status("mail").unwrap().successes, 1);
}

#[test]
fn a_missing_folder_is_named_and_not_created() {
    let database = Database::sqlite();
    let cause = format!("the folder {} does not exist", database.path().display());
    assert_refused(&format!("{}/inner.db", database.url), ErrorKind::Store, &cause);
    assert!(!database.path().exists());
}

#[test]
fn a_folder_in_place_of_the_file_is_refused() {
    let database = Database::sqlite();
    fs::create_dir(database.path()).unwrap();
    assert_refused(&database.url, ErrorKind::Store, "is a folder");
}

#[test]
fn a_file_that_is_not_a_database_is_refused_untouched() {
    let database = Database::sqlite();
    for content in ["x".to_owned(), "a note\n".to_owned(), "a long letter\n".repeat(1_000)] {
        fs::write(database.path(), &content).unwrap();
        assert_refused(&database.url, ErrorKind::Store, "not a database");
        assert_eq!(fs::read_to_string(database.path()).unwrap(), content);
        assert_eq!(fs::read_dir(database.path().parent().unwrap()).unwrap().count(), 1);
    }
}

#[test]
fn a_truncated_database_is_refused_untouched() {
    let database = Database::sqlite();
    drop(Store::open(&database.url).unwrap());
    let half = fs::read(database.path()).unwrap()[..8_192].to_vec();
    fs::write(database.path(), &half).unwrap();
    assert_refused(&database.url, ErrorKind::Store, "malformed");
    assert_eq!(fs::read(database.path()).unwrap(), half);
}

#[test]
fn a_new_file_gets_a_write_ahead_log_only_where_that_is_safe() {
    let database = Database::sqlite();
    Store::open(&database.url).unwrap();
    assert_eq!(database.sql("PRAGMA journal_mode"), safe_journal_mode());
}

fn safe_journal_mode() -> &'static str {
    if rusqlite::version_number() >= 3_051_003 { "wal" } else { "delete" }
}

#[test]
fn a_tool_that_creates_the_file_leaves_its_journal_mode_to_the_service() {
    for open in [Store::open, Store::open_existing] {
        let database = Database::sqlite();
        Store::migrate(&database.url).unwrap();
        let tool = Jobs::client(Store::open_existing(&database.url).unwrap()).unwrap();
        tool.enqueue(OneShot::new("mail").key("early")).unwrap();
        assert_eq!(database.sql("PRAGMA journal_mode"), "delete");

        let service = Replica::with(1, open(&database.url).unwrap());
        assert_eq!(service.on_demand("mail").next().key(), "early");
        assert_eq!(database.sql("PRAGMA journal_mode"), safe_journal_mode());
        eventually("the tool sees the run", || tool.status("mail").unwrap().successes == 1);
    }
}

#[test]
fn a_file_on_which_a_service_has_run_keeps_its_journal_mode() {
    let database = Database::sqlite();
    // The table stands for an older SQLite: it makes this service keep the rollback journal.
    database.sql("CREATE TABLE orders (id)");
    Replica::start(&database.url).on_demand("mail");
    database.sql("DROP TABLE orders");
    Replica::start(&database.url).catch_up();
    assert_eq!(database.sql("PRAGMA journal_mode"), "delete");
}

#[test]
fn the_file_of_an_application_keeps_its_settings() {
    let database = Database::sqlite();
    database.sql("CREATE TABLE orders (id)");
    database.sql("PRAGMA user_version = 7");
    Replica::start(&database.url).catch_up();
    assert_eq!(database.sql("PRAGMA journal_mode"), "delete");
    assert_eq!(database.sql("PRAGMA user_version"), "7");
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_place_is_refused_untouched() {
    use std::os::unix::fs::PermissionsExt;

    use rustix::process::{Uid, geteuid};

    let database = Database::sqlite();
    let folder = database.path().parent().unwrap();
    drop(Store::open(&database.url).unwrap());
    let before = fs::read(database.path()).unwrap();
    let set_mode =
        |path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    set_mode(database.path(), 0o444);

    for (folder_mode, suffix) in [(0o555, ""), (0o555, "-new"), (0o777, "")] {
        set_mode(folder, folder_mode);
        let url = database.url.clone() + suffix;
        let unprivileged = std::thread::spawn(move || {
            // Root may write anywhere. On Linux one thread can give that up.
            if geteuid().is_root() {
                rustix::thread::set_thread_uid(Uid::from_raw(65_534)).unwrap();
            }
            assert_refused(&url, ErrorKind::Store, "must be writable");
        });
        unprivileged.join().unwrap();
        assert_eq!(fs::read(database.path()).unwrap(), before);
        assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    }
}

#[test]
fn a_file_that_cannot_grow_refuses_new_work_and_keeps_the_old() {
    use std::process::Command;

    const URL: &str = "PUNCTUAL_TEST_FULL_URL";

    if let Ok(url) = std::env::var(URL) {
        let replica = Replica::start(&url);
        let enqueue = |_| replica.enqueue(OneShot::new("mail").payload([0; 20_000]));
        let (accepted, error) =
            (0..1_000).map(enqueue).enumerate().find(|(_, r)| r.is_err()).unwrap();
        let error = error.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Store);
        assert!(error.to_string().contains("disk"), "{error}");
        println!("accepted {accepted} one-shots");
        return;
    }

    // The limit is a whole process's, so this test runs again in a process of its own.
    let database = Database::sqlite();
    let output = Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 1024; exec "$0" --exact --nocapture "$1""#])
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap())
        .env(URL, &database.url)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let stored = database.count("length(payload) = 20000");
    assert!(stored > 0);
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(&format!("accepted {stored} one-shots"))
    );
    assert_eq!(database.sql("PRAGMA integrity_check"), "ok");
    Replica::start(&database.url).catch_up();
}
