//! The ways to copy a live store that docs/databases.md gives.

use punctual::OneShot;

use crate::harness::{Database, HOUR, Replica};

/// A running replica with a one-shot that waits.
fn live_store(database: &Database) -> Replica {
    let replica = Replica::start(&database.url);
    replica.on_demand("mail");
    replica.enqueue(OneShot::new("mail").after(HOUR)).unwrap();
    replica
}

fn assert_is_a_whole_copy(copy: &Database) {
    let replica = Replica::start(&copy.url);
    assert_eq!(replica.status("mail").unwrap().waiting, 1);
    replica.catch_up();
}

#[cfg(feature = "sqlite")]
#[test]
fn vacuum_into_copies_a_live_file() {
    let (database, copy) = (Database::sqlite(), Database::sqlite());
    let _replica = live_store(&database);
    database.sql(&format!("VACUUM INTO '{}'", copy.path().display()));
    assert_eq!(copy.sql("PRAGMA journal_mode"), "delete");
    assert_is_a_whole_copy(&copy);
}

#[cfg(feature = "postgres")]
mod on_postgres {
    use std::process::Command;

    use punctual::Store;

    use super::*;
    use crate::fixtures::restore_version_2;
    use crate::harness::eventually;
    use crate::harness::postgres::{Cluster, program, run};

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn pg_dump_copies_a_live_store() {
        let (database, copy) = (Database::postgres(), Database::postgres());
        let _replica = live_store(&database);
        let dump = tempfile::NamedTempFile::new().unwrap();
        run(Command::new(program("pg_dump"))
            .args(["-Fc", "-d", &database.url, "-f"])
            .arg(dump.path()));
        run(Command::new(program("pg_restore")).args(["-d", &copy.url]).arg(dump.path()));
        assert_is_a_whole_copy(&copy);
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn a_subscriber_that_is_migrated_first_follows_an_upgrade() {
        let cluster = Cluster::start_with(|_| "wal_level = logical".into());
        let (publisher, subscriber) = (Database::on(&cluster), Database::postgres());
        restore_version_2(&publisher);
        restore_version_2(&subscriber);
        publisher.sql("CREATE PUBLICATION everything FOR ALL TABLES");
        subscriber.sql(&format!(
            "CREATE SUBSCRIPTION copy CONNECTION '{}' PUBLICATION everything WITH (copy_data = false)",
            publisher.url
        ));

        let before =
            subscriber.sql("SELECT string_agg(quote_literal(name), ',') FROM punctual_migrations");
        Store::migrate(&subscriber.url).unwrap();
        subscriber.sql(&format!("DELETE FROM punctual_migrations WHERE name NOT IN ({before})"));
        Store::migrate(&publisher.url).unwrap();
        subscriber.sql("ALTER SUBSCRIPTION copy REFRESH PUBLICATION");

        let replica = Replica::start(&publisher.url);
        replica.catch_up();
        replica.submit("new", "a");
        eventually("the one-shot has arrived", || subscriber.count("job = 'new'") == 1);
        Store::open_read_only(&subscriber.url).unwrap();
        subscriber.sql("DROP SUBSCRIPTION copy");
    }
}
