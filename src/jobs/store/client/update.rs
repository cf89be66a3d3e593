//! Changing recurrences by compare-and-swap.

use std::collections::{HashMap, HashSet};

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::recurrence::state::Recurrence;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::{Fenced, WorkId};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{Save, SaveBatch, Writer};

impl StoreClient {
    /// Loads, edits and saves each recurrence, and starts again with those that another process
    /// saved meanwhile. `edit` gets the index of the id, and returns `None` to leave its row alone.
    /// `on_done` gets each save that was applied or met a lock, with the time of its load.
    pub fn update(
        &self,
        writer: &Writer<'_>,
        ids: &[WorkId],
        mut edit: impl FnMut(usize, Option<Recurrence>, Now) -> Option<Save>,
        mut on_done: impl FnMut(usize, Fenced, Save, Now),
    ) -> Result<(), Error> {
        let mut pending: Vec<usize> = (0..ids.len()).collect();
        let mut refused: HashMap<usize, Save> = HashMap::new();
        while !pending.is_empty() {
            // A row can be saved only once in a batch.
            let mut seen = HashSet::new();
            let (round, repeats): (Vec<_>, _) =
                pending.iter().partition(|&&index| ids.len() == 1 || seen.insert(&ids[index]));
            pending = repeats;
            let wanted: Vec<_> = round.iter().map(|&index| ids[index].clone()).collect();
            let (now, stored) = self.store.load(writer.purpose, &wanted)?;
            let (mut indexes, mut saves) =
                (Vec::with_capacity(round.len()), Vec::with_capacity(round.len()));
            for (index, stored) in round.into_iter().zip(stored) {
                let revision = stored.as_ref().map(|stored| stored.revision);
                // Nobody has saved it since the refusal, so the cause was a lock and not a conflict.
                if let Some(save) = refused.remove(&index)
                    && save.expected == revision
                    && revision.is_some()
                {
                    on_done(index, Fenced::Locked, save, now);
                } else if let Some(mut save) = edit(index, stored, now) {
                    save.record_gaps(&self.instance_name, now);
                    indexes.push(index);
                    saves.push(save);
                }
            }
            if saves.is_empty() {
                continue;
            }
            let results = self.store.save(writer, &self.batch_of(&saves))?.results;
            for ((index, save), result) in indexes.into_iter().zip(saves).zip(results) {
                if result == Fenced::Lost {
                    refused.insert(index, save);
                    pending.push(index);
                } else {
                    on_done(index, result, save, now);
                }
            }
        }
        Ok(())
    }

    /// Changes one recurrence for the application. Gives the save, if `edit` made one.
    pub fn update_one(
        &self,
        id: &WorkId,
        mut edit: impl FnMut(Option<Recurrence>, Now) -> Result<Option<Save>, Error>,
    ) -> Result<Option<Save>, Error> {
        let (mut refusal, mut saved) = (None, None);
        self.update(
            &self.writer(Purpose::Request),
            std::slice::from_ref(id),
            |_, stored, now| edit(stored, now).map_err(|error| refusal = Some(error)).ok()?,
            |_, _, save, _| saved = Some(save),
        )?;
        refusal.map_or(Ok(saved), Err)
    }

    pub(super) fn batch_of<'a>(&self, saves: &'a [Save]) -> SaveBatch<'a> {
        SaveBatch { saves, revision: self.store.fresh_token(), grant: None, registration: None }
    }
}
