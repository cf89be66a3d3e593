//! Row-level security on the tables gives an error, and never a store that seems empty.

use punctual::{ErrorKind, Jobs, OneShot, Store};

use crate::harness::postgres::{PASSWORD, USER};
use crate::harness::{Database, HOUR, Replica, assert_refused};

const CAUSE: &str = "row-level security";

/// A store with one waiting one-shot, and an account that may use its tables and does not own them.
struct Shop {
    database: Database,
    account: String,
    url: String,
}

impl Shop {
    fn open() -> Self {
        let database = Database::postgres();
        let owner = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
        owner.enqueue(OneShot::new("mail").after(HOUR)).unwrap();
        let account = format!("worker_of_{}", database.url.rsplit('/').next().unwrap());
        database.sql(&format!(
            "CREATE ROLE {account} LOGIN PASSWORD '{PASSWORD}';
             GRANT ALL ON ALL TABLES IN SCHEMA public TO {account}"
        ));
        Self { url: database.url.replacen(USER, &account, 1), database, account }
    }

    /// Runs the statement for every table, with its name in place of `%I`.
    fn for_each_table(&self, statement: &str) {
        self.database.sql(&self.database.sql(&format!(
            "SELECT format('{statement};', tablename) FROM pg_tables WHERE schemaname = 'public'"
        )));
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn opening_is_refused_with_the_policies_to_create() {
    let shop = Shop::open();
    shop.database.sql("ALTER TABLE punctual_jobs ENABLE ROW LEVEL SECURITY");
    assert_refused(&shop.url, ErrorKind::Store, "may hide rows of punctual_jobs from");

    shop.for_each_table("ALTER TABLE %I ENABLE ROW LEVEL SECURITY");
    let advice = assert_refused(&shop.url, ErrorKind::Store, CAUSE).to_string();
    shop.database.sql(&advice[advice.find("CREATE POLICY").unwrap()..]);
    Replica::start(&shop.url).catch_up();
    Replica::start(&shop.database.url).catch_up();
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn only_policies_that_pass_every_row_for_every_command_will_do() {
    let shop = Shop::open();
    shop.database.sql("ALTER TABLE punctual_one_shots ENABLE ROW LEVEL SECURITY");
    for (policies, may_read, may_write) in [
        (&["USING (true)"][..], true, true),
        (&["USING (true)", "USING (false)"], true, true),
        (&["FOR SELECT USING (true)"], true, false),
        (&["USING (job <> 'mail')"], false, false),
        (&["TO pg_monitor USING (true)"], false, false),
        (&["USING (true)", "AS RESTRICTIVE FOR DELETE USING (job = 'mail')"], true, false),
    ] {
        let mut sql = String::new();
        for name in ["p0", "p1"] {
            sql += &format!("DROP POLICY IF EXISTS {name} ON punctual_one_shots;");
        }
        for (number, policy) in policies.iter().enumerate() {
            sql += &format!("CREATE POLICY p{number} ON punctual_one_shots {policy};");
        }
        shop.database.sql(&sql);
        assert_eq!(Store::open_read_only(&shop.url).is_ok(), may_read, "{policies:?}");
        assert_eq!(Store::open(&shop.url).is_ok(), may_write, "{policies:?}");
    }
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_store_that_is_open_follows_changes_to_the_policies() {
    let shop = Shop::open();
    let replica = Replica::start(&shop.url);
    let assert_fails = || {
        let error = replica.health().unwrap_err();
        assert!(error.to_string().contains(CAUSE), "{error}");
        let error = replica.cancel("mail", "a").unwrap_err();
        assert!(error.to_string().contains(CAUSE), "{error}");
    };
    replica.catch_up();
    shop.for_each_table("ALTER TABLE %I ENABLE ROW LEVEL SECURITY");
    assert_fails();

    shop.for_each_table(&format!(
        "CREATE POLICY everything ON %I TO {} USING (true)",
        shop.account
    ));
    assert_eq!(replica.status("mail").unwrap().waiting, 1);
    replica.catch_up();
    shop.for_each_table("DROP POLICY everything ON %I");
    assert_fails();
}
