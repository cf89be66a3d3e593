//! `enqueue_statement` leaves the same rows as `enqueue_all`, for any batches and options.

use std::cell::Cell;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use punctual::{Jobs, OneShot, OneShotStatus, Priority, Query, Store};

use crate::harness::application::Application;
use crate::harness::{Database, HOUR, every_page};

on_each_database!(they_are_the_same);

/// They would end a string, a cell or a record if they were not kept apart as data.
const TEXTS: &[&str] = &["a", "b", "it's \"ünï\" \\ 🦀", "};{NULL,$1 ?1 --", " "];

#[derive(Clone, Debug)]
struct Request {
    job: &'static str,
    key: &'static str,
    payload: Vec<u8>,
    headers: Vec<(&'static str, &'static str)>,
    due: Due,
    priority: Priority,
    if_absent: bool,
    /// With true it waits for the group, and is not in it.
    group: Option<(bool, &'static str)>,
    max_wait: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
enum Due {
    After(Duration),
    At(SystemTime),
}

/// A batch, and then what becomes of one key before the next.
type Step = (Vec<Request>, (&'static str, Fate));

#[derive(Clone, Copy, Debug)]
enum Fate {
    Waits,
    Runs,
    Retries,
    Fails,
    IsKept,
    WasKept,
}

fn requests() -> impl Strategy<Value = Request> {
    let text = || select(TEXTS);
    let span = || select(vec![Duration::ZERO, HOUR, 5 * HOUR, Duration::MAX]);
    // These reach from before the year 1 to after 9999, and are far from the present.
    let far = (1_u64 << 32..1 << 38, 0..1_000_000_000_u32).prop_map(|(s, n)| Duration::new(s, n));
    let due = prop_oneof![
        span().prop_map(Due::After),
        far.clone().prop_map(|it| Due::At(UNIX_EPOCH + it)),
        far.prop_map(|it| Due::At(UNIX_EPOCH - it)),
    ];
    let priority = select(vec![Priority::High, Priority::Normal, Priority::Low]);
    let (contents, group) = (
        (vec(any::<u8>(), 0..4), vec((text(), text()), 0..2)),
        option::of((any::<bool>(), text())),
    );
    (
        select(&TEXTS[1..3]),
        text(),
        contents,
        due,
        priority,
        any::<bool>(),
        group,
        option::of(span()),
    )
        .prop_map(
            |(job, key, (payload, headers), due, priority, if_absent, group, max_wait)| Request {
                job,
                key,
                payload,
                headers,
                due,
                priority,
                if_absent,
                group,
                max_wait,
            },
        )
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use Fate::{Fails, IsKept, Retries, Runs, Waits, WasKept};
    let fate = select(vec![Waits, Runs, Retries, Fails, IsKept, WasKept]);
    vec((vec(requests(), 0..12), (select(&TEXTS[..2]), fate)), 1..4)
}

impl Request {
    /// Each way to enqueue has jobs of its own, whose names start with `prefix`.
    fn one_shot(&self, prefix: &str) -> OneShot {
        let job = format!("{prefix}{}", self.job);
        let mut it =
            OneShot::new(job).key(self.key).payload(&*self.payload).priority(self.priority);
        for &(name, value) in &self.headers {
            it = it.header(name, value);
        }
        it = match self.due {
            Due::After(delay) => it.after(delay),
            Due::At(time) => it.at(time),
        };
        it = match self.group {
            Some((true, name)) => it.after_group(self.job, name),
            Some((false, name)) => it.group(name),
            None => it,
        };
        it = self.max_wait.into_iter().fold(it, OneShot::max_wait);
        if self.if_absent { it.if_absent() } else { it }
    }
}

/// The two ways run at different times, so a due time that counts from then is cut to whole hours.
fn statuses(
    jobs: &Jobs,
    prefix: &str,
    requests: &[&Request],
    start: SystemTime,
) -> Vec<OneShotStatus> {
    let is_exact = |time: SystemTime| {
        let is_near =
            |at: SystemTime| at.duration_since(time).unwrap_or_else(|it| it.duration()) < HOUR;
        requests.iter().any(|it| matches!(it.due, Due::At(at) if is_near(at)))
    };
    let coarse = |time: SystemTime| match time.duration_since(start) {
        Ok(since) if !is_exact(time) => start + HOUR * (since.as_secs() / 3600) as u32,
        _ => time,
    };
    let mut all = Vec::new();
    for job in &TEXTS[1..3] {
        for key in TEXTS {
            let query = Query::job(format!("{prefix}{job}")).key(*key);
            all.extend(every_page(query, |query| jobs.one_shots(query)));
        }
    }
    for it in &mut all {
        it.job = it.job.replace(prefix, "");
        (it.due_at, it.next_run) = (coarse(it.due_at), it.next_run.map(coarse));
    }
    all
}

/// `table` is the table's name for the side door of `database`.
fn assert_same_rows(database: &Database, jobs: &Jobs, application: &Application, table: &str) {
    let (start, case) = (SystemTime::now() - HOUR / 60, Cell::new(0));
    let (past, future) = (database.long_ago(), database.time(start + 100 * HOUR));
    let config = Config {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&steps(), |steps| {
        case.set(case.get() + 1);
        let [by_call, by_statement] = ["call", "stmt"].map(|way| format!("{way}{}.", case.get()));
        for (batch, (key, fate)) in &steps {
            let keys = jobs.enqueue_all(batch.iter().map(|it| it.one_shot(&by_call))).unwrap();
            let statement = jobs.enqueue_statement(batch.iter().map(|it| it.one_shot(&by_statement))).unwrap();
            application.run(&statement).unwrap();
            prop_assert_eq!(statement.keys(), keys);
            let change = match fate {
                Fate::Waits => continue,
                Fate::Runs => format!("lease_token = 1, lease_until = {future}"),
                Fate::Retries => format!("attempts = 1, retry_at = {future}"),
                Fate::Fails => format!("attempts = 1, failed_at = {past}"),
                Fate::IsKept => format!("kept_until = {future}"),
                Fate::WasKept => format!("kept_until = {past}"),
            };
            application.say(&format!("UPDATE {table} SET {change} WHERE key = '{key}' AND job LIKE '%{}.%'", case.get()));
        }
        let requests = Vec::from_iter(steps.iter().flat_map(|step| &step.0));
        prop_assert_eq!(statuses(jobs, &by_statement, &requests, start), statuses(jobs, &by_call, &requests, start));

        // These columns decide the order of runs and what later writes do, and no status shows them.
        let hidden = |prefix: &str| {
            format!(
                "SELECT substr(job, {}) || ' ' || key || ' ' || CAST(replaced AS text) || CAST(if_absent AS text)
                    || ' ' || coalesce(CAST(max_wait AS text), '') || ' ' || CAST(first_enqueued_at IS NULL AS text)
                    || ' ' || coalesce(CAST(lease_until AS text), '')
                    || ' ' || CAST(rank() OVER (PARTITION BY job, group_name ORDER BY group_place) AS text)
                 FROM {table} WHERE job LIKE '{prefix}%' ORDER BY place",
                prefix.len() + 1,
            )
        };
        prop_assert_eq!(database.sql(&hidden(&by_statement)), database.sql(&hidden(&by_call)));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(database.sql(&format!("SELECT count(*) FROM {table}")).parse::<u32>().unwrap() > 100);
}

fn client(url: &str) -> Jobs {
    Jobs::client(Store::open(url).unwrap()).unwrap()
}

fn they_are_the_same(database: &Database) {
    let jobs = client(&database.url);
    assert_same_rows(database, &jobs, &Application::connect(database), "punctual_one_shots");
}

#[cfg(feature = "postgres")]
mod on_postgres {
    use super::*;
    use crate::harness::postgres::Cluster;
    use crate::pgbouncer::{PgBouncer, ROUND_ROBIN, session_state};

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn under_a_schema_whatever_the_sessions_settings() {
        let database = Database::postgres();
        Store::migrate(&database.url).unwrap();
        let jobs = client(&format!("{}?schema=Bill%22ing%27s%5C", database.url));
        let application = Application::connect(&database);
        application.say("SET TIME ZONE 5.75; SET bytea_output = 'escape'; SET standard_conforming_strings = off");
        assert_same_rows(&database, &jobs, &application, r#""Bill""ing's\".punctual_one_shots"#);
        assert_eq!(database.count("true"), 0);
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster and PgBouncer"]
    fn through_transaction_pooling() {
        let (pgbouncer, database) =
            (PgBouncer::start(Cluster::shared(), ROUND_ROBIN), Database::postgres());
        let url = pgbouncer.url(&database.url);
        assert_same_rows(&database, &client(&url), &Application::open(&url), "punctual_one_shots");
        assert_eq!(session_state(&url), "");
    }
}
