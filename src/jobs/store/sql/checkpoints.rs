//! The table of checkpoints.

use std::collections::HashSet;
use std::sync::Arc;

use super::columns::{read_kind, with_work};
use super::database::Database;
use super::rows::Row;
use super::statement::{Input, InputBuilder, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::checkpoint::{Checkpoint, CheckpointId};
use crate::jobs::model::claim::Claim;
use crate::jobs::model::work::WorkId;
use crate::jobs::store::fleet::StoredCheckpoint;
use crate::jobs::store::purpose::Purpose;

const WRITE_CHECKPOINTS: &str = include_str!("statements/write_checkpoints.sql");
const READ_CHECKPOINTS: &str = include_str!("statements/read_checkpoints.sql");
const LIST_CHECKPOINTS: &str = include_str!("statements/list_checkpoints.sql");
const DELETE_CHECKPOINTS: &str = include_str!("statements/delete_checkpoints.sql");

pub(super) fn checkpoint_input<'a>(
    checkpoints: &'a [&'a Checkpoint],
) -> InputBuilder<'a, &'a Checkpoint> {
    with_work(Input::of(checkpoints), |it| &it.work)
        .column("id", |it| it.id)
        .column("token", |it| it.token)
        .column("serial", |it| it.serial)
        .column("state", |it| Arc::clone(&it.state))
}

impl<D: Database> SqlStore<D> {
    pub(super) fn write_states(&self, checkpoints: &[&Checkpoint]) -> Result<Vec<bool>, Error> {
        let statement = Statement::frequent(WRITE_CHECKPOINTS).input(checkpoint_input(checkpoints));
        let answer = self.try_run(Purpose::Finish, vec![statement])?;
        let rows = answer.iter().flat_map(|answer| answer.results[0].iter());
        let written: HashSet<_> = rows.filter_map(|row| row.int("id")).collect();
        Ok(checkpoints.iter().map(|it| written.contains(&it.id)).collect())
    }

    pub(super) fn read_states(&self, claims: &[&Claim]) -> Result<Vec<Option<Arc<[u8]>>>, Error> {
        let input = Input::of(claims).column("id", |claim| claim.checkpoint_id);
        let (_, rows) = self.query(Purpose::Poll, Statement::new(READ_CHECKPOINTS).input(input))?;
        let mut states = vec![None; claims.len()];
        for row in rows.iter() {
            states[row.index()] = row.bytes("state");
        }
        Ok(states)
    }

    pub(super) fn list_checkpoints(
        &self,
        first: CheckpointId,
        most: usize,
    ) -> Result<Vec<StoredCheckpoint>, Error> {
        let statement = Statement::new(LIST_CHECKPOINTS).bind("first", first).bind("most", most);
        let read = |row: Row<'_>| {
            Some(StoredCheckpoint {
                id: row.int("id")?,
                work: WorkId::new(read_kind(row)?, row.text("job")?, row.text("key")?),
                is_named_by_one_shot: row.flag("is_named_by_one_shot"),
            })
        };
        Ok(self.query(Purpose::Report, statement)?.1.iter().filter_map(read).collect())
    }

    pub(super) fn delete_states(&self, ids: &[CheckpointId]) -> Result<(), Error> {
        let statement =
            Statement::new(DELETE_CHECKPOINTS).input(Input::of(ids).column("id", |&id| id));
        self.try_run(Purpose::Maintain, vec![statement]).map(drop)
    }
}
