//! What one transaction changed, read back from the tables. It is all that the checks see of a store.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Result, Row};

use super::groups::{Group, Role};
use super::tasks::ProcessId;
use super::workload::{Serial, parsed_schedule, serial_of};
use crate::jobs::model::extras::{Extras, Tag};
use crate::jobs::model::history::Outcome;
use crate::jobs::model::work::{Token, WorkId, WorkKind};
use crate::jobs::store::purpose::Purpose;
use crate::schedule::Schedule;
use crate::time::Moment;

const ONE_SHOT: &str = "SELECT lease_token, lease_until, lease_phase, claimed_at,
    substr(payload, 1, 8), due_at, coalesce(group_ready_at, retry_at, due_at), priority, attempts, lost,
    failed_at IS NOT NULL, error IS NOT NULL, coalesce(retry_at, due_at),
    group_name, after_job, after_group
    FROM punctual_one_shots WHERE job = ? AND key = ? AND kept_until IS NULL";
const KEPT: &str = "SELECT kept_until FROM punctual_one_shots WHERE job = ? AND key = ?";
const CHECKPOINT: &str = "SELECT state FROM punctual_checkpoints WHERE id = ?";

macro_rules! select_series {
    ($rest:literal) => {
        concat!(
            "SELECT lease_token, lease_until, lease_phase, claimed_at, schedule, paused, requested,
            last_due_at, next_due_at, next_start_at, current_due_at, current_grid_at,
            current_ready_at, current_attempts, current_lost, claim_at, extras, ",
            $rest
        )
    };
}

const JOB: &str = select_series!("declared FROM punctual_jobs WHERE name = ? AND ? = ''");
const TRIGGER: &str = select_series!("NULL FROM punctual_triggers WHERE job = ? AND key = ?");

const RECORD: &str = "SELECT job, key, is_trigger, due_at, started_at, outcome, instance
    FROM punctual_history WHERE rowid = ?";

/// Who made a transaction, and why.
#[derive(Clone, Copy, Debug)]
pub struct Author {
    pub process: ProcessId,
    pub purpose: Purpose,
}

/// Each row is as the transaction left it, or `None` if it was deleted.
#[derive(Default)]
pub struct Commit {
    pub one_shots: Vec<(WorkId, Option<OneShotRow>)>,
    /// The one-shots that count as deleted because they have succeeded, and until when they are kept.
    pub kept: BTreeMap<WorkId, Moment>,
    pub series: Vec<(WorkId, Option<SeriesRow>)>,
    /// The states of the checkpoints that it saved.
    pub checkpoints: Vec<Serial>,
    /// It is set if the pause of all jobs began or ended.
    pub all_paused: Option<bool>,
    /// The new records of the history, with their row ids.
    pub records: Vec<(i64, RecordRow)>,
    pub deleted_records: Vec<i64>,
    /// The groups that it paused or resumed, and whether each is now paused.
    pub group_pauses: Vec<(Group, bool)>,
    /// The leases that it ended, of work whose rows had been deleted.
    pub ended_detached_leases: Vec<(WorkId, Token)>,
    /// The jobs whose admission locks it wrote, and until when each is now held.
    pub admission_locks: Vec<(Arc<str>, Option<Moment>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeaseRow {
    pub token: Token,
    pub until: Moment,
    pub is_timed_out: bool,
    pub claimed_at: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OneShotRow {
    pub serial: Serial,
    pub due_at: Moment,
    /// When its next attempt is due.
    pub ready_at: Moment,
    /// From when a claim can take it, unless it is held. An admission makes this later than `ready_at`.
    pub queued_at: Moment,
    pub role: Option<Role>,
    /// It has the end of a lease but no token, which hides it from every claim.
    pub is_held: bool,
    /// The lowest number starts first.
    pub priority: i64,
    pub attempts: u32,
    pub lost: u32,
    pub has_failed: bool,
    pub has_error: bool,
    pub lease: Option<LeaseRow>,
}

/// The row of a job or of a trigger.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeriesRow {
    pub declared: Option<String>,
    pub schedule: Option<String>,
    pub paused: bool,
    pub requested: u32,
    pub last_due: Option<Moment>,
    pub next: Option<NextOccurrence>,
    pub current: Option<CurrentOccurrence>,
    pub claim_at: Option<Moment>,
    pub lease: Option<LeaseRow>,
    /// Whether `current` is a backfill's. The regular occurrence that waits is then `set_aside`.
    pub is_backfill: bool,
    pub set_aside: Option<CurrentOccurrence>,
    pub backfill: Option<BackfillRow>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BackfillRow {
    pub schedule: String,
    pub left: i64,
    /// Whether its oldest occurrence is the current one.
    pub is_taken: bool,
    pub due_at: Moment,
    pub ready_at: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NextOccurrence {
    pub due: Moment,
    pub start: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurrentOccurrence {
    pub due_at: Moment,
    pub grid: Option<Moment>,
    pub ready_at: Moment,
    pub attempts: u32,
    pub lost: u32,
}

#[derive(Clone, Debug)]
pub struct RecordRow {
    pub work: WorkId,
    pub due_at: Moment,
    pub started_at: Moment,
    pub outcome: Outcome,
    pub instance: String,
}

impl Author {
    pub fn is_application(self) -> bool {
        matches!(self.purpose, Purpose::Request | Purpose::Bulk)
    }
}

impl OneShotRow {
    pub fn read(connection: &Connection, work: &WorkId) -> Result<Option<Self>> {
        let read = |row: &Row<'_>| {
            let (lease, text) =
                (read_lease(row)?, |column| row.get_ref_unwrap(column).as_str().ok());
            let role = match (text(13), text(14).zip(text(15))) {
                (Some(name), _) => Some(Role::Member(Group::named(&work.job, name))),
                (None, Some((job, name))) => Some(Role::Waiter(Group::named(job, name))),
                (None, None) => None,
            };
            Ok(Self {
                lease,
                role,
                is_held: lease.is_none() && time(row, 1)?.is_some(),
                queued_at: moment(row.get(12)?),
                serial: serial_of(row.get_ref(4)?.as_blob()?),
                due_at: moment(row.get(5)?),
                ready_at: moment(row.get(6)?),
                priority: row.get(7)?,
                attempts: row.get(8)?,
                lost: row.get(9)?,
                has_failed: row.get(10)?,
                has_error: row.get(11)?,
            })
        };
        connection.prepare_cached(ONE_SHOT)?.query_row([&*work.job, &*work.key], read).optional()
    }

    pub fn is_admitted(&self) -> bool {
        self.role.is_some() && !self.is_held && self.lease.is_none()
    }

    pub fn takes_slot(&self) -> bool {
        self.is_admitted() || self.lease.is_some()
    }
}

impl SeriesRow {
    pub fn read(connection: &Connection, work: &WorkId) -> Result<Option<Self>> {
        let read = |row: &Row<'_>| {
            let next = time(row, 8)?.zip(time(row, 9)?);
            let current = match time(row, 10)? {
                None => None,
                Some(due_at) => Some(CurrentOccurrence {
                    due_at,
                    grid: time(row, 11)?,
                    ready_at: moment(row.get(12)?),
                    attempts: row.get(13)?,
                    lost: row.get(14)?,
                }),
            };
            let extras = Extras(row.get::<_, Option<Vec<u8>>>(16)?.map(Arc::from));
            let set_aside = numbers(&extras, 2).map(|it| CurrentOccurrence {
                due_at: moment(it[0]),
                grid: None,
                ready_at: moment(it[1]),
                attempts: it[2] as u32,
                lost: 0,
            });
            Ok(Self {
                is_backfill: numbers(&extras, 1).is_some_and(|it| it[7] != 0),
                set_aside,
                backfill: read_backfill(&extras),
                lease: read_lease(row)?,
                schedule: row.get(4)?,
                paused: row.get(5)?,
                requested: row.get(6)?,
                last_due: time(row, 7)?,
                next: next.map(|(due, start)| NextOccurrence { due, start }),
                current,
                claim_at: time(row, 15)?,
                declared: row.get(17)?,
            })
        };
        let text = if work.kind == WorkKind::Trigger { TRIGGER } else { JOB };
        connection.prepare_cached(text)?.query_row([&*work.job, &*work.key], read).optional()
    }

    /// The row as it would be without any backfill.
    pub fn regular(&self) -> Self {
        let mut row = Self { is_backfill: false, set_aside: None, backfill: None, ..self.clone() };
        if self.is_backfill {
            (row.current, row.lease) = (self.set_aside, None);
        }
        row
    }

    pub fn parsed_schedule(&self) -> Option<Arc<Schedule>> {
        self.schedule.as_deref().map(parsed_schedule)
    }
}

impl RecordRow {
    pub fn read(connection: &Connection, row_id: i64) -> Result<Self> {
        connection.prepare_cached(RECORD)?.query_row([row_id], |row| {
            let (job, key) = (row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?);
            let label = row.get_ref(5)?.as_str()?;
            let outcome = Outcome::ALL.into_iter().find(|outcome| outcome.label() == label);
            Ok(Self {
                work: work_of_record(job, key, row.get(2)?),
                due_at: moment(row.get(3)?),
                started_at: moment(row.get(4)?),
                outcome: outcome.expect("the history has only known outcomes"),
                instance: row.get(6)?,
            })
        })
    }
}

pub fn read_kept_until(connection: &Connection, work: &WorkId) -> Result<Option<Moment>> {
    let mut select = connection.prepare_cached(KEPT)?;
    select.query_row([&*work.job, &*work.key], |row| row.get(0).map(moment)).optional()
}

pub fn read_checkpoint(connection: &Connection, id: i64) -> Result<Serial> {
    let read = |row: &Row<'_>| Ok(serial_of(row.get_ref(0)?.as_blob()?));
    connection.prepare_cached(CHECKPOINT)?.query_row([id], read)
}

fn read_backfill(extras: &Extras) -> Option<BackfillRow> {
    let (progress, occurrence) = (numbers(extras, 3)?, numbers(extras, 4)?);
    Some(BackfillRow {
        schedule: String::from_utf8_lossy(extras.values(5).next()?).into(),
        left: progress[0],
        is_taken: progress[1] != 0,
        due_at: moment(occurrence[0]),
        ready_at: moment(occurrence[1]),
    })
}

/// The tags and positions are those of the stored format, which `recurrence_extras` writes.
fn numbers(extras: &Extras, tag: Tag) -> Option<Vec<i64>> {
    let (numbers, _) = extras.values(tag).next()?.as_chunks();
    Some(numbers.iter().copied().map(i64::from_le_bytes).collect())
}

pub fn work_of_record(job: &str, key: &str, is_trigger: bool) -> WorkId {
    match (is_trigger, key) {
        (true, _) => WorkId::new(WorkKind::Trigger, job, key),
        (false, "") => WorkId::job(job),
        (false, _) => WorkId::new(WorkKind::OneShot, job, key),
    }
}

/// Every query of a row that can be leased begins with the lease's four columns.
fn read_lease(row: &Row<'_>) -> Result<Option<LeaseRow>> {
    let Some(token) = row.get(0)? else { return Ok(None) };
    Ok(Some(LeaseRow {
        token,
        until: moment(row.get(1)?),
        is_timed_out: row.get_ref(2)?.as_str()? == "timed out",
        claimed_at: moment(row.get(3)?),
    }))
}

pub fn time(row: &Row<'_>, column: usize) -> Result<Option<Moment>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(moment))
}

fn moment(micros: i64) -> Moment {
    Moment::from(micros) * 1000
}
