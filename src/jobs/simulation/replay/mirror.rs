//! A store that makes each call on both databases, and compares the replies.
//!
//! The two differ in their statements and in the transactions that a call takes, so they can only
//! be compared call by call. This is the one file of the simulation that implements the store's
//! traits. The link's faults strike before and after a whole call here.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::server::Server;
use crate::error::Error;
use crate::jobs::model::checkpoint::{Checkpoint, CheckpointId};
use crate::jobs::model::claim::{Claim, ClaimId, Completion};
use crate::jobs::model::cursor::Position;
use crate::jobs::model::group::GroupStatus;
use crate::jobs::model::history::{ActiveRun, Instance, Record, Retention};
use crate::jobs::model::one_shot::{NewOneShot, OneShotState, OneShotStatus};
use crate::jobs::model::query::{Filter, KeyRange};
use crate::jobs::model::recurrence::pause::Pause;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::snapshot::ChangeMark;
use crate::jobs::model::status::{Backlog, JobSummary};
use crate::jobs::model::time::Now;
use crate::jobs::model::trigger::TriggerStatus;
use crate::jobs::model::work::{RowAddress, Token, WorkId, WorkKind};
use crate::jobs::simulation::checks::ledger::ledger;
use crate::jobs::simulation::commit::Author;
use crate::jobs::simulation::database;
use crate::jobs::simulation::link::Link;
use crate::jobs::simulation::random::chance;
use crate::jobs::simulation::tasks::{ProcessId, now};
use crate::jobs::store::admin::{Admin, Deleted, Enqueued, Listed, OnLock, Scan, ScanIndex};
use crate::jobs::store::backend::Backend;
use crate::jobs::store::fleet::{
    BlockedJob, Declaration, Fleet, Peers, Registration, RunInfo, StoredCheckpoint,
};
use crate::jobs::store::groups::{Admission, AdmissionRequest, Groups, WakeId};
use crate::jobs::store::purpose::{CALL_DEADLINE, Purpose};
use crate::jobs::store::queue::{
    CallNumber, ClaimedOneShots, Found, Grant, HeldLease, LeaseLocation, LeaseTerms, LeasedWork,
    OverdueLeases, Peek, Peeked, Queue, ReadyRecurrence, SaveBatch, Saved, Wanted, Writer, Written,
};
use crate::jobs::store::scan_start::{PruningEnd, PruningStart, ScanStart};
use crate::jobs::store::sql::database::{Answer, Database, OwnStatements};
use crate::jobs::store::sql::statement::Statement;
use crate::jobs::store::sql::store::SqlStore;
use crate::jobs::store::sqlite;
use crate::jobs::store::statements::Statements;
use crate::jobs::store::subscription::Notice;
use crate::time::Moment;

pub struct Mirror {
    link: Link,
    /// The simulation goes on with this store's replies.
    sqlite: SqlStore<Direct>,
    postgres: Box<dyn Backend>,
    server: Arc<Server>,
    /// Where PostgreSQL had the row of each claim.
    addresses: Mutex<BTreeMap<(WorkId, Token), Option<RowAddress>>>,
}

/// The simulation's database, with no link in between.
struct Direct(ProcessId);

impl Database for Direct {
    const STATEMENTS: OwnStatements = sqlite::STATEMENTS;

    fn application_sql(&self, statement: &Statement) -> String {
        sqlite::application::render(statement)
    }

    fn try_run(
        &self,
        purpose: Purpose,
        statements: Vec<Statement>,
    ) -> Result<Option<Answer>, Error> {
        Ok(database::transact(Author { process: self.0, purpose }, &statements))
    }

    fn run(&self, purpose: Purpose, statements: Vec<Statement>) -> Result<Answer, Error> {
        Ok(self.try_run(purpose, statements)?.expect("no call that waits for a lock meets one"))
    }
}

impl Mirror {
    pub fn new(process: ProcessId, server: &Arc<Server>) -> Self {
        // Both stores must draw the same first id for their records.
        let seed = fastrand::get_seed();
        let postgres = server.new_store();
        fastrand::seed(seed);
        let sqlite = SqlStore::new(Direct(process));
        let (link, server) = (Link { process }, Arc::clone(server));
        Self { link, sqlite, postgres, server, addresses: Mutex::default() }
    }

    /// `make` gives SQLite's reply and PostgreSQL's. `describe` leaves out what may differ.
    fn compare<T>(
        &self,
        name: &str,
        make: impl FnOnce() -> [Result<T, Error>; 2],
        describe: impl Fn(&T) -> String,
    ) -> Result<T, Error> {
        let (sent_at, deadline) = (now(), now() + CALL_DEADLINE);
        self.link.send_request(0, deadline)?;
        self.server.set_clock();
        let [sqlite, postgres] =
            make().map(|it| it.unwrap_or_else(|error| panic!("{name}: {error}")));
        assert_eq!(describe(&sqlite), describe(&postgres), "{name}: SQLite is on the left");
        self.link.await_reply(0, sent_at, deadline)?;
        Ok(sqlite)
    }

    /// Now and then both databases have a row locked for just this call: the first that still has
    /// one of these leases.
    fn with_any_locked<'a, T>(
        &self,
        mut leases: impl Iterator<Item = (&'a WorkId, Token)>,
        call: impl FnOnce() -> T,
    ) -> T {
        match leases.find(|&(work, token)| {
            work.kind == WorkKind::OneShot && ledger().has_lease(work, token)
        }) {
            Some((work, _)) if chance(0.05) => self.while_locked(work, call),
            _ => call(),
        }
    }

    fn while_locked<T>(&self, work: &WorkId, call: impl FnOnce() -> T) -> T {
        database::lock(work, Duration::from_micros(1));
        self.server.while_locked(work, call)
    }
}

/// Mirrors calls whose arguments suit both stores as they are.
macro_rules! mirror {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $reply:ty = $describe:expr;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$reply, Error> {
            let make = || [self.sqlite.$name($($argument),*), self.postgres.$name($($argument),*)];
            self.compare(stringify!($name), make, $describe)
        }
    )*};
}

impl Queue for Mirror {
    mirror! {
        fn overdue_leases(jobs: &[Arc<str>], instance: Token, lease: Duration) -> OverdueLeases
            = |it| exact(&(it.may_end_until, describe_leases(&it.leases)));
        fn locate_leases(purpose: Purpose, leases: &[(&WorkId, Token)]) -> (Now, Vec<Option<LeaseLocation>>)
            = exact;
        fn receipts(instance: Token, first_call: CallNumber) -> Vec<ClaimId> = |ids| unordered(ids);
        fn write_checkpoints(checkpoints: &[&Checkpoint]) -> Vec<bool> = exact;
        fn read_checkpoints(claims: &[&Claim]) -> Vec<Option<Arc<[u8]>>> = exact;
        fn ready_triggers(wanted: &Wanted, bytes: usize) -> (Now, Vec<ReadyRecurrence>)
            = |(_, ready)| unordered(ready.iter().map(|it| (&it.work, &it.recurrence, &it.payload)));
        fn load(purpose: Purpose, ids: &[WorkId]) -> (Now, Vec<Option<Recurrence>>) = exact;
        fn save(writer: &Writer<'_>, batch: &SaveBatch<'_>) -> Saved
            = |saved| exact(&(&saved.results, saved.limited_until));
    }

    fn peek(&self, peek: &Peek, holder: &Arc<str>, lease: Duration) -> Result<Peeked, Error> {
        let make = || {
            if peek.is_full {
                self.server.match_wakes(&database::wakes());
            }
            [self.sqlite.peek(peek, holder, lease), self.postgres.peek(peek, holder, lease)]
        };
        self.compare("peek", make, |it| {
            let admissions = unordered(it.admissions.iter().map(|need| (&need.job, need.at)));
            exact(&(it.now, unordered(&it.jobs), unordered(&it.detached), admissions))
        })
    }

    fn claim_one_shots(
        &self,
        wanted: &[&Wanted],
        most_bytes: usize,
        terms: &LeaseTerms,
        grant: Option<&Grant>,
    ) -> Result<ClaimedOneShots, Error> {
        // PostgreSQL passes over what comes before the start, and SQLite never does.
        let from_beginning = |&it: &&Wanted| Wanted { start: ScanStart::BEGINNING, ..it.clone() };
        let wanted: Vec<_> = wanted.iter().map(from_beginning).collect();
        let wanted: Vec<_> = wanted.iter().collect();
        let make = || {
            let postgres = self.postgres.claim_one_shots(&wanted, most_bytes, terms, grant);
            for claim in postgres.iter().flat_map(|it| &it.found).flat_map(|it| &it.claims) {
                self.addresses.lock().insert((claim.work.clone(), claim.token), claim.address);
            }
            [self.sqlite.claim_one_shots(&wanted, most_bytes, terms, grant), postgres]
        };
        let describe = |Found { claims, incomplete, reached, limited_until, .. }: &Found| {
            let claims = claims.iter().map(|claim| Claim { address: None, ..claim.clone() });
            exact(&(Vec::from_iter(claims), incomplete.len(), reached, limited_until))
        };
        self.compare("claim_one_shots", make, |claimed| {
            exact(&(claimed.now, Vec::from_iter(claimed.found.iter().map(describe))))
        })
    }

    fn renew_leases(&self, held: &[HeldLease], lease: Duration) -> Result<Vec<bool>, Error> {
        let make =
            || [self.sqlite.renew_leases(held, lease), self.postgres.renew_leases(held, lease)];
        let leases = held.iter().map(|it| (&it.work, it.token));
        self.compare("renew_leases", || self.with_any_locked(leases, make), exact)
    }

    fn finish_leases(
        &self,
        writer: &Writer<'_>,
        completions: &[&Completion],
    ) -> Result<Vec<Written>, Error> {
        let readdress = |&completion: &&Completion| {
            let claim = (completion.work.clone(), completion.token);
            Completion {
                address: self.addresses.lock().get(&claim).copied().flatten(),
                ..completion.clone()
            }
        };
        let readdressed: Vec<_> = completions.iter().map(readdress).collect();
        let make = || {
            [
                self.sqlite.finish_leases(writer, completions),
                self.postgres.finish_leases(writer, &Vec::from_iter(&readdressed)),
            ]
        };
        // A follow-up that changes nothing would wait for PostgreSQL's lock, and not for the imitation.
        let may_lock = writer.purpose == Purpose::Finish
            && completions.iter().all(|it| it.follow_ups.is_empty());
        let lockable = if may_lock { completions } else { &[] };
        let leases = lockable.iter().map(|it| (&it.work, it.token));
        // SQLite gives a row's time from before its trigger held it. That costs only an empty claim.
        let describe = |(completion, written): (&&Completion, &Written)| {
            if ledger().is_held(&completion.work) { exact(&written.result) } else { exact(written) }
        };
        self.compare(
            "finish_leases",
            || self.with_any_locked(leases, make),
            |written| exact(&Vec::from_iter(completions.iter().zip(written).map(describe))),
        )
    }

    fn announce(&self, notice: Notice) {
        self.link.announce(notice);
    }
}

impl Admin for Mirror {
    /// The two stores give their records different ids, so the end keeps only its time.
    fn excess_history(&self, job: &str, retention: Retention) -> Result<PruningEnd, Error> {
        let without_id = |end: PruningEnd| end.map(|it| it.map(|(at, _)| (at, i64::MIN)));
        let make = || {
            [&self.sqlite as &dyn Admin, &*self.postgres]
                .map(|it| it.excess_history(job, retention).map(without_id))
        };
        self.compare("excess_history", make, exact)
    }

    /// The two stores give a group's members different places, though in the same order.
    fn scan(&self, scans: &[Scan<'_>]) -> Result<Vec<Vec<Listed>>, Error> {
        let describe = |(scan, listed): (&Scan<'_>, &Vec<Listed>)| match (scan.index, &scan.from) {
            (ScanIndex::Group, Some(_)) => String::new(),
            (ScanIndex::Group, None) => {
                exact(&Vec::from_iter(listed.iter().map(|it| (&it.position.key, it.bytes))))
            }
            _ => exact(listed),
        };
        let make = || [self.sqlite.scan(scans), self.postgres.scan(scans)];
        self.compare("scan", make, |it| exact(&Vec::from_iter(scans.iter().zip(it).map(describe))))
    }

    /// A wake has the earliest due time of a batch on SQLite, and the first on PostgreSQL.
    fn backlogs(&self, jobs: &[String], most: u64) -> Result<Vec<(Backlog, usize)>, Error> {
        let make = || {
            self.server.match_wakes(&database::wakes());
            [self.sqlite.backlogs(jobs, most), self.postgres.backlogs(jobs, most)]
        };
        self.compare("backlogs", make, |backlogs| {
            let (mut backlogs, wakes) = (backlogs.clone(), database::wakes());
            for (job, (backlog, _)) in jobs.iter().zip(&mut backlogs) {
                if wakes.iter().any(|wake| wake.job == *job) {
                    backlog.next_free = None;
                }
            }
            exact(&backlogs)
        })
    }

    mirror! {
        fn enqueue(one_shots: &[NewOneShot], on_lock: OnLock) -> Enqueued = describe_enqueued;
        fn delete_one_shots(job: &str, keys: &[String], filter: &Filter) -> Deleted = describe_deleted;
        fn retry_one_shots(job: &str, keys: &[String], filter: &Filter, action: i64) -> u64 = exact;
        fn change_mark() -> ChangeMark = exact;
        fn delete_triggers(job: &str, keys: &[String]) -> Deleted = describe_deleted;
        fn delete_history(job: &str, most: usize) -> u64 = exact;
        fn prune_history(job: &str, start: PruningStart, end: PruningEnd, most: usize) -> Option<u64> = exact;
        fn delete_job(job: &str) -> bool = exact;
        fn one_shots(ids: &[WorkId]) -> Vec<OneShotStatus> = exact;
        fn one_shot_states(ids: &[WorkId]) -> Vec<Option<OneShotState>> = exact;
        fn prune_successes(jobs: &[Arc<str>], most: usize) -> usize = exact;
        fn pause_of_all() -> Pause = exact;
        fn set_pause_of_all(is_on: bool) -> () = exact;
        fn valid_leases(job: &Arc<str>, key: &str) -> (Now, Vec<LeasedWork>)
            = |(_, leases)| describe_leases(leases);
        fn triggers(ids: &[WorkId]) -> Vec<TriggerStatus> = exact;
        // A row that has moved takes the slow statements on PostgreSQL alone, which uses up more ids.
        fn history(job: Option<&str>, filter: &Filter, before: Option<&Position>, limit: usize)
            -> Vec<(Record, i64)> = |records| unordered(records.iter().map(|(record, _)| record));
        fn history_start(job: &str) -> Option<Moment> = exact;
        fn jobs(names: &KeyRange, limit: usize) -> (Now, Vec<JobSummary>) = describe_jobs;
        fn jobs_with_work() -> Vec<String> = |jobs| unordered(jobs);
    }
}

/// No simulated application has a transaction of its own to run them in.
impl Statements for Mirror {}

impl Groups for Mirror {
    fn admit(&self, request: &AdmissionRequest) -> Result<Admission, Error> {
        // The wakes differ in their ids, and PostgreSQL repeats them. So each round takes them all.
        let request =
            AdmissionRequest { first_wake: WakeId::MIN, most: 100_000, ..request.clone() };
        let make = || {
            let wakes = database::wakes();
            self.server.match_wakes(&wakes);
            let admit = || [self.sqlite.admit(&request), self.postgres.admit(&request)];
            let held = if chance(0.2) { ledger().any_held(&request.job) } else { None };
            let mut replies = match held {
                Some(work) => self.while_locked(&work, admit),
                None => admit(),
            };
            // Only PostgreSQL repeats the wake of a waiter that has one, and so names its job again.
            if let [Ok(sqlite), Ok(postgres)] = &mut replies {
                let was_woken = |job: &str| {
                    wakes.iter().any(|it| it.job == job && it.after_job == *request.job)
                };
                postgres
                    .woken_jobs
                    .retain(|job| sqlite.woken_jobs.contains(job) || !was_woken(job));
            }
            replies
        };
        self.compare("admit", make, |it| {
            let progress = (it.is_done, it.now, it.next_at, it.limit, it.groups, it.admitted);
            exact(&(progress, it.first_turn_at, unordered(&it.with_locked_rows), &it.woken_jobs))
        })
    }

    mirror! {
        fn groups(job: &str, filter: &Filter, limit: usize) -> Vec<GroupStatus> = exact;
        fn set_group_paused(job: &str, group: &str, is_paused: bool) -> () = exact;
    }
}

impl Fleet for Mirror {
    mirror! {
        fn register(purpose: Purpose, registration: &Registration<'_>) -> Peers
            = |peers| exact(&(peers.now, &peers.live, peers.has_departed));
        fn unregister(instance: Token, job: &str) -> () = exact;
        fn leave(instance: Token) -> () = exact;
        fn forget_departed() -> bool = exact;
        fn declarations(job: &str) -> (Now, Vec<Declaration>) = exact;
        fn fail_stranded(jobs: &[Arc<str>], instance: Token, lease: Duration) -> Vec<(Arc<str>, u64)>
            = exact;
        fn instances() -> Vec<(Token, Instance)> = exact;
        fn publish_runs(instance: Token, started: &[RunInfo], ended: &[u64]) -> () = exact;
        fn mark_abandoned(work: &WorkId, token: Token) -> () = exact;
        fn checkpoints(first: CheckpointId, most: usize) -> Vec<StoredCheckpoint> = exact;
        fn delete_checkpoints(ids: &[CheckpointId]) -> () = exact;
        fn blocked_jobs() -> Vec<BlockedJob> = |jobs| unordered(jobs);
        fn runs_of_others(instance: Token) -> Vec<ActiveRun> = |runs| unordered(runs);
        // The slow statements also write more rows of counts. `jobs` compares what they add up to.
        fn fold_counts(most: usize) -> usize = |_| String::new();
        fn delete_receipts(instance: Token, before: CallNumber, most: usize) -> usize = |_| String::new();
        fn delete_leftovers(most: usize) -> usize = |_| String::new();
    }
}

fn exact<T: Debug>(reply: &T) -> String {
    format!("{reply:?}")
}

fn unordered(items: impl IntoIterator<Item: Debug>) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| exact(&item)).collect();
    items.sort_unstable();
    items.join("; ")
}

fn describe_leases(leases: &[LeasedWork]) -> String {
    unordered(leases.iter().map(|it| (&it.claim, &it.lease, it.detachment)))
}

fn describe_deleted(deleted: &Deleted) -> String {
    exact(&(deleted.count, unordered(&deleted.detached)))
}

fn describe_enqueued(enqueued: &Enqueued) -> String {
    match enqueued {
        Enqueued::Written(written) => exact(&(written.now, unordered(&written.replaced))),
        Enqueued::Refused(job, error) => format!("{job}: {error}"),
        Enqueued::Locked => "locked".to_owned(),
    }
}

/// A row that has moved is finished after the rest of its batch on PostgreSQL alone, so another
/// run may be the last there, and end a row of failures.
fn describe_jobs((now, jobs): &(Now, Vec<JobSummary>)) -> String {
    let mut jobs = jobs.clone();
    for job in &mut jobs {
        (job.counters.last_duration, job.counters.consecutive_failures) = (None, 0);
    }
    exact(&(now, jobs))
}
