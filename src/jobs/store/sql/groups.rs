//! Listing and pausing groups in a database.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::columns::with_key_range;
use super::database::Database;
use super::rows::Row;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::group::GroupStatus;
use crate::jobs::model::health::MOST_COUNTED;
use crate::jobs::model::query::{Filter, KeyRange};
use crate::jobs::store::groups::{Admission, AdmissionRequest, Groups};
use crate::jobs::store::purpose::Purpose;
use crate::time::Moment;

const GROUP_NAMES: &str = include_str!("statements/group_names.sql");
const FAILED_GROUP_NAMES: &str = include_str!("statements/failed_group_names.sql");
const PAUSED_GROUP_NAMES: &str = include_str!("statements/paused_group_names.sql");
const DESCRIBE_GROUPS: &str = include_str!("statements/describe_groups.sql");
const WAKE_GROUP: &str = include_str!("statements/wake_group.sql");
const PAUSE_GROUP: &[&str] = &[
    include_str!("statements/take_admission_lock_away.sql"),
    include_str!("statements/pause_group.sql"),
    include_str!("statements/hold_group.sql"),
    WAKE_GROUP,
];
const RESUME_GROUP: &[&str] = &[include_str!("statements/resume_group.sql"), WAKE_GROUP];

/// The `lease_until` of a one-shot that is held, and so its `claim_at`. It is the start of the last
/// day of 9999, as in the triggers of the migration that adds groups.
pub(super) const HELD_AT: Moment = 253_402_214_400_000_000_000;

/// Gives the `name` of the first groups in the range that have one-shots.
pub(super) fn group_names(job: &str, names: &KeyRange, most: usize) -> Statement {
    names_in(GROUP_NAMES, job, names, most)
}

fn names_in(text: &'static str, job: &str, names: &KeyRange, most: usize) -> Statement {
    with_key_range(Statement::new(text), names).bind("job", job).bind("most", most)
}

impl<D: Database> Groups for SqlStore<D> {
    fn admit(&self, request: &AdmissionRequest) -> Result<Admission, Error> {
        self.make_admission_round(request)
    }

    fn groups(&self, job: &str, filter: &Filter, limit: usize) -> Result<Vec<GroupStatus>, Error> {
        let texts: &[_] =
            if filter.failed { &[FAILED_GROUP_NAMES] } else { &[GROUP_NAMES, PAUSED_GROUP_NAMES] };
        let statements = texts.iter().map(|text| names_in(text, job, &filter.keys, limit));
        let answer = self.database.run(Purpose::Report, statements.collect())?;
        let rows = answer.results.iter().flat_map(|rows| rows.iter());
        let names = BTreeSet::from_iter(rows.filter_map(|row| row.text("name")));
        let names = Vec::from_iter(names.into_iter().take(limit));

        let input = Input::of(&names).column("job", |_| job).column("name", Arc::clone);
        let describe = Statement::new(DESCRIBE_GROUPS).bind("most", MOST_COUNTED).input(input);
        let read = |row: Row<'_>| GroupStatus {
            job: job.to_owned(),
            name: names[row.index()].to_string(),
            paused: row.flag("is_paused"),
            waiting: row.count("waiting").min(MOST_COUNTED),
            running: row.count("running").min(MOST_COUNTED),
            failed: row.count("failed"),
            held_by: row.text("held_by").as_deref().map(str::to_owned),
        };
        let mut groups = Vec::from_iter(self.query(Purpose::Report, describe)?.1.iter().map(read));
        groups.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Ok(groups)
    }

    fn set_group_paused(&self, job: &str, group: &str, is_paused: bool) -> Result<(), Error> {
        let statement = |&text: &&'static str| {
            Statement::new(text).bind("job", job).bind("name", group).bind("held_at", HELD_AT)
        };
        let statements = if is_paused { PAUSE_GROUP } else { RESUME_GROUP }.iter().map(statement);
        // As a `Request` it would wait for every row that an application's transaction has locked.
        self.database.run(Purpose::Maintain, statements.collect()).map(drop)
    }
}
