//! An application's database and its process, and what each recipe must leave in them.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use punctual::prelude::*;
use punctual::{Job, Jobs, OneShot, Outcome, RunRecord, ScheduledThreadPoolExecutor, Store};
use punctual_recipes::mail::WELCOME;
use tempfile::TempDir;

use crate::postgres::{Cluster, psql};

pub const PATIENCE: Duration = Duration::from_secs(60);
pub const ROLLED_BACK: &str = "rolled-back@example.com";
pub const COMMITTED: &str = "committed@example.com";

/// It has a table of users beside the store's tables.
pub enum Database {
    Postgres(String),
    Sqlite(TempDir),
}

impl Database {
    pub fn postgres() -> Self {
        Self::Postgres(Cluster::shared().fresh_database()).with_users("bigserial")
    }

    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap()).with_users("integer")
    }

    fn with_users(self, id_type: &str) -> Self {
        self.query(&format!(
            "CREATE TABLE users (id {id_type} PRIMARY KEY, email text, credit integer DEFAULT 0)"
        ));
        self
    }

    pub fn url(&self) -> String {
        match self {
            Self::Postgres(url) => url.clone(),
            Self::Sqlite(_) => format!("sqlite:{}", self.file().display()),
        }
    }

    pub fn file(&self) -> PathBuf {
        let Self::Sqlite(folder) = self else { panic!("only SQLite has a file") };
        folder.path().join("app.db")
    }

    /// Returns the rows, one a line. They must have one column, of text.
    pub fn query(&self, sql: &str) -> String {
        if let Self::Postgres(url) = self {
            return psql(url, sql);
        }
        let connection = rusqlite::Connection::open(self.file()).unwrap();
        let mut query = connection.prepare(sql).unwrap();
        let rows = query.query_map([], |row| row.get::<_, String>(0)).unwrap();
        Vec::from_iter(rows.map(Result::unwrap)).join("\n")
    }

    /// They make three batches and a half.
    pub fn add_350_users(&self) {
        self.query(
            "WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 350)
             INSERT INTO users (id) SELECT id FROM ids",
        );
    }

    /// How many users have each amount of credit.
    pub fn credits(&self) -> String {
        self.query(
            "SELECT count(*) || ' have ' || credit FROM users GROUP BY credit ORDER BY credit",
        )
    }
}

pub struct App {
    pub jobs: Jobs,
    pub executor: ScheduledThreadPoolExecutor,
    mails: Receiver<String>,
    records: Receiver<RunRecord>,
}

impl App {
    pub fn start(database: &Database) -> Self {
        let executor = ScheduledThreadPoolExecutor::new(2).unwrap();
        let jobs = Jobs::with_store(&executor, Store::open(&database.url()).unwrap()).unwrap();
        let (send_record, records) = mpsc::channel();
        jobs.on_run(move |record| _ = send_record.send(record.clone()));
        let (send_mail, mails) = mpsc::channel();
        jobs.add(WELCOME.job(move |_, welcome| Ok(send_mail.send(welcome.email)?))).unwrap();
        Self { jobs, executor, mails, records }
    }

    /// Adds the job, and enqueues one run of it.
    pub fn begin(&self, name: &str, job: Job) {
        self.jobs.add(job).unwrap();
        self.jobs.enqueue(OneShot::new(name)).unwrap();
    }

    #[track_caller]
    pub fn assert_next_run_ends(&self, outcome: Outcome) {
        let record = self.records.recv_timeout(PATIENCE).unwrap();
        assert_eq!(record.outcome, outcome, "{record:?}");
    }

    /// Call it after signing up `ROLLED_BACK` and `COMMITTED`.
    #[track_caller]
    pub fn assert_only_the_commit_took_effect(self, database: &Database) {
        assert_eq!(self.mails.recv_timeout(PATIENCE).unwrap(), COMMITTED);
        assert_eq!(database.query("SELECT email FROM users"), COMMITTED);

        // A second one-shot would now have run, or would still be in the store.
        self.executor.shutdown();
        assert!(self.executor.await_termination(PATIENCE));
        let client = Jobs::client(Store::open(&database.url()).unwrap()).unwrap();
        let status = client.status(WELCOME.name()).unwrap();
        assert_eq!((status.successes, status.waiting, status.running), (1, 0, 0));
    }
}
