//! A database on a real PostgreSQL, whose clock is the simulated one.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_postgres::Row;

use crate::error::Error;
use crate::jobs::model::work::WorkId;
use crate::jobs::simulation::clock::store_now;
use crate::jobs::simulation::database::Wake;
use crate::jobs::store::backend::Backend;
use crate::jobs::store::postgres;
use crate::jobs::store::postgres::test_server::{Session, psql};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::sql::database::{Answer, Database, OwnStatements};
use crate::jobs::store::sql::statement::Statement;
use crate::jobs::store::sql::store::SqlStore;

/// With `pg_catalog` last in the search path, these functions hide PostgreSQL's own. The driver and
/// its statements therefore run unchanged.
const SIMULATED_CLOCK: &str = "
    CREATE SEQUENCE simulated_micros;
    CREATE FUNCTION public.now() RETURNS timestamptz STABLE LANGUAGE sql AS
        $$ SELECT timestamptz 'epoch' + last_value * interval '1 microsecond'
           FROM public.simulated_micros $$;
    CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS
        'SELECT public.now()';
    DO $$ BEGIN
        EXECUTE format('ALTER DATABASE %I SET search_path = public, pg_catalog', current_database());
    END $$";

type Texts = Arc<Mutex<BTreeSet<&'static str>>>;

pub struct Server {
    new_store: Box<dyn Fn() -> Box<dyn Backend> + Send + Sync>,
    have_run: Texts,
    /// It sets the clock, and plays the application's transaction that holds a row.
    session: Session,
}

/// The real driver, which also notes the statements that commit.
struct Recording<D> {
    driver: Arc<D>,
    have_run: Texts,
}

impl Server {
    pub fn open(url: &str) -> Self {
        psql(url, SIMULATED_CLOCK);
        let driver = Arc::new(postgres::open_driver(&url["postgres:".len()..]).unwrap());
        let have_run = Texts::default();
        let shared = Arc::clone(&have_run);
        let new_store = move || -> Box<dyn Backend> {
            let (driver, have_run) = (Arc::clone(&driver), Arc::clone(&shared));
            Box::new(SqlStore::new(Recording { driver, have_run }))
        };
        Self { new_store: Box::new(new_store), have_run, session: Session::open(url) }
    }

    pub fn new_store(&self) -> Box<dyn Backend> {
        (self.new_store)()
    }

    pub fn statements_run(&self) -> BTreeSet<&'static str> {
        self.have_run.lock().clone()
    }

    pub fn set_clock(&self) {
        self.execute(&format!("SELECT setval('simulated_micros', {})", store_now() / 1000));
    }

    pub fn while_locked<T>(&self, WorkId { job, key, .. }: &WorkId, call: impl FnOnce() -> T) -> T {
        self.execute(&format!(
            "BEGIN; SELECT FROM punctual_one_shots WHERE job = '{job}' AND key = '{key}' FOR UPDATE"
        ));
        let result = call();
        self.execute("ROLLBACK");
        result
    }

    /// PostgreSQL must have every wake that SQLite has. It also wakes the group that an enqueue names
    /// when that yields or keeps another. That is harmless but changes the turns, so those are deleted.
    pub fn match_wakes(&self, expected: &BTreeSet<Wake>) {
        let select = "SELECT job, after_job, group_name FROM punctual_wakes";
        let rows = self.session.wait(self.session.client.query_typed(select, &[])).unwrap();
        let read =
            |row: &Row| Wake { job: row.get(0), after_job: row.get(1), group_name: row.get(2) };
        let found = BTreeSet::from_iter(rows.iter().map(read));
        assert!(found.is_superset(expected), "PostgreSQL has {found:?}, and SQLite {expected:?}");
        for Wake { job, after_job, group_name } in found.difference(expected) {
            self.execute(&format!(
                "DELETE FROM punctual_wakes
                WHERE (job, after_job, group_name) = ('{job}', '{after_job}', '{group_name}')"
            ));
        }
    }

    fn execute(&self, sql: &str) {
        self.session.wait(self.session.client.batch_execute(sql)).unwrap();
    }
}

impl<D: Database> Database for Recording<D> {
    const STATEMENTS: OwnStatements = D::STATEMENTS;

    fn application_sql(&self, statement: &Statement) -> String {
        self.driver.application_sql(statement)
    }

    fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        let texts = texts_of(&statements);
        let answer = self.driver.try_run(purpose, statements)?;
        if answer.is_some() {
            self.have_run.lock().extend(texts);
        }
        Ok(answer)
    }

    fn run(&self, purpose: Purpose, statements: Vec<Statement>) -> Result<Answer, Error> {
        self.have_run.lock().extend(texts_of(&statements));
        self.driver.run(purpose, statements)
    }
}

fn texts_of(statements: &[Statement]) -> Vec<&'static str> {
    statements.iter().filter(|it| !it.has_nothing_to_do()).map(|it| it.text).collect()
}
