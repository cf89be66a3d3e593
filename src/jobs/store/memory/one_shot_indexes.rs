//! The indexes of one job's one-shots in memory.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::one_shot_row::OneShotRow;
use crate::jobs::model::agenda::Agenda;
use crate::jobs::model::one_shot::OneShotState;

/// The keys of the rows, by what each is doing.
#[derive(Default)]
pub(super) struct Indexes {
    /// Indexed by priority.
    pub waiting: [Agenda<Arc<str>>; 3],
    /// Those of `waiting` that have used up an attempt.
    pub retrying: Agenda<Arc<str>>,
    pub leased: BTreeSet<Arc<str>>,
    pub failed: Agenda<Arc<str>>,
    pub succeeded: Agenda<Arc<str>>,
}

impl Indexes {
    pub fn insert(&mut self, key: &Arc<str>, row: &OneShotRow) {
        match &row.lease {
            Some(_) => _ = self.leased.insert(Arc::clone(key)),
            None => self.agendas(row).for_each(|it| it.insert(row.ready, Arc::clone(key))),
        }
    }

    pub fn remove(&mut self, key: &Arc<str>, row: &OneShotRow) {
        match &row.lease {
            Some(_) => _ = self.leased.remove(key),
            None => self.agendas(row).for_each(|agenda| agenda.remove(row.ready)),
        }
    }

    fn agendas(&mut self, row: &OneShotRow) -> impl Iterator<Item = &mut Agenda<Arc<str>>> {
        let (main, retrying) = match row.state() {
            OneShotState::Failed => (&mut self.failed, None),
            OneShotState::Succeeded => (&mut self.succeeded, None),
            state => {
                let is_retrying = state == OneShotState::Retrying;
                (
                    &mut self.waiting[row.priority as usize],
                    is_retrying.then_some(&mut self.retrying),
                )
            }
        };
        [main].into_iter().chain(retrying)
    }
}
