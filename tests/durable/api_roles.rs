//! Default privileges that give every new object to the roles of a public API, as Supabase's do.

use std::sync::Once;

use punctual::Store;

use crate::fixtures::{restore_version_1, restore_version_2};
use crate::harness::fleet::{Fleet, run_to_end};
use crate::harness::member::Member;
use crate::harness::postgres::{PASSWORD, USER};
use crate::harness::{Database, HOUR, Replica};

const EVERYONE: &str = "anon, authenticated, service_role";

fn database_with_roles() -> Database {
    static ROLES: Once = Once::new();
    let database = Database::postgres();
    ROLES.call_once(|| {
        for role in EVERYONE.split(", ") {
            database.sql(&format!("CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'"));
        }
    });
    database
}

/// `scope` is what comes between `ALTER DEFAULT PRIVILEGES` and `GRANT`.
fn exposed_database(scope: &str) -> Database {
    let database = database_with_roles();
    for kind in ["TABLES", "SEQUENCES", "FUNCTIONS"] {
        database
            .sql(&format!("ALTER DEFAULT PRIVILEGES {scope} GRANT ALL ON {kind} TO {EVERYONE}"));
    }
    database
}

/// A line for each privilege that the role has been granted on any object, whatever its name.
fn privileges_of(database: &Database, role: &str) -> String {
    database.sql(&format!(
        "SELECT name || ' ' || privilege_type
         FROM (SELECT relname, relacl FROM pg_class UNION ALL SELECT proname, proacl FROM pg_proc)
             AS objects (name, acl), aclexplode(acl)
         WHERE grantee = '{role}'::regrole ORDER BY 1"
    ))
}

fn url_of(database: &Database, role: &str) -> String {
    database.url.replacen(USER, role, 1)
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn no_object_is_left_to_the_api_roles_and_other_accounts_keep_their_rights() {
    let starts: [fn(&Database); 3] = [|_| (), restore_version_1, restore_version_2];
    for (start, scope) in starts.into_iter().zip(["IN SCHEMA public", "", "IN SCHEMA public"]) {
        let database = exposed_database(scope);
        start(&database);
        Store::migrate(&database.url).unwrap();
        assert_eq!(privileges_of(&database, "anon"), "");
        assert_eq!(privileges_of(&database, "authenticated"), "");
        Replica::start(&url_of(&database, "service_role")).catch_up();

        // PostgreSQL lets every role call a new function, so one with rights of its own must be closed.
        let definers = "SELECT proname, has_function_privilege('anon', oid, 'EXECUTE')
                OR has_function_privilege('authenticated', oid, 'EXECUTE')
            FROM pg_proc WHERE prosecdef AND pronamespace = 'public'::regnamespace";
        assert_eq!(database.sql(definers), "punctual_hold_and_wake|f");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_printed_grant_undoes_the_revoking_and_later_steps_respect_it() {
    Member::run_if_child(crate::migrations::migrate);
    let database = exposed_database("IN SCHEMA public");
    restore_version_2(&database);
    let before = privileges_of(&database, "authenticated");
    let migrate = || run_to_end(&mut Fleet::new(HOUR).command(&database.url));

    let printed = migrate();
    assert_eq!(privileges_of(&database, "authenticated"), "");
    for line in printed.lines() {
        database.sql(&line[line.find("GRANT").unwrap()..]);
    }
    let after = privileges_of(&database, "authenticated");
    assert!(before.lines().all(|privilege| after.contains(privilege)), "{after}");
    assert_eq!(after, privileges_of(&database, "service_role"));

    // This makes the migration take a step again, as it would take a later release's.
    database.sql(
        "DROP TABLE punctual_counts, punctual_detached_leases;
         DELETE FROM punctual_migrations WHERE name = '13_counts_and_detached_leases'",
    );
    migrate();
    let last = privileges_of(&database, "authenticated");
    assert!(before.lines().all(|privilege| last.contains(privilege)), "{last}");
    assert!(last.contains("punctual_counts INSERT") && !last.contains("punctual_counts TRUNCATE"));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn only_what_default_privileges_give_on_the_stores_own_objects_is_revoked() {
    let database = database_with_roles();
    database.sql("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO anon");
    restore_version_2(&database);
    database.sql(
        "CREATE TABLE orders (id int);
         CREATE VIEW punctual_summary AS SELECT name FROM punctual_jobs;
         GRANT UPDATE ON punctual_jobs TO anon;
         GRANT SELECT ON punctual_history TO authenticated",
    );
    Store::migrate(&database.url).unwrap();
    assert_eq!(
        privileges_of(&database, "anon"),
        "orders SELECT\npunctual_jobs UPDATE\npunctual_summary SELECT"
    );
    assert_eq!(privileges_of(&database, "authenticated"), "punctual_history SELECT");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_api_role_that_owns_the_tables_is_not_locked_out() {
    for migrator in ["authenticated", USER] {
        let database = exposed_database("FOR ROLE authenticated, CURRENT_USER");
        database.sql("GRANT CREATE ON SCHEMA public TO authenticated");
        let as_owner = Database { url: url_of(&database, "authenticated"), ..database };
        restore_version_2(&as_owner);
        Store::migrate(&as_owner.url.replacen("authenticated", migrator, 1)).unwrap();
        assert_eq!(privileges_of(&as_owner, "anon"), "");
        Replica::start(&as_owner.url).catch_up();
    }
}
