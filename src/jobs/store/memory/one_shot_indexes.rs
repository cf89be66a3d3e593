//! The indexes of one job's one-shots in memory.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::group_indexes::GroupIndexes;
use super::one_shot_row::OneShotRow;
use crate::jobs::model::agenda::Agenda;
use crate::jobs::model::one_shot::OneShotState;

/// The keys of the rows, by what each is doing.
#[derive(Default)]
pub(super) struct Indexes {
    /// Those that a claim can take when they are due. It is indexed by priority, as `held` is.
    pub waiting: [Agenda<Arc<str>>; 3],
    pub held: [Agenda<Arc<str>>; 3],
    /// Those of `waiting` and `held` that have used up an attempt.
    pub retrying: Agenda<Arc<str>>,
    pub leased: BTreeSet<Arc<str>>,
    pub failed: Agenda<Arc<str>>,
    /// Those of `failed` that may be dropped to make room.
    pub droppable: Agenda<Arc<str>>,
    pub succeeded: Agenda<Arc<str>>,
    pub groups: GroupIndexes,
}

impl Indexes {
    pub fn insert(&mut self, key: &Arc<str>, row: &OneShotRow) {
        match &row.lease {
            Some(_) => _ = self.leased.insert(Arc::clone(key)),
            None => self.agendas(row).for_each(|it| it.insert(row.position(), Arc::clone(key))),
        }
        self.groups.insert(key, row);
    }

    pub fn remove(&mut self, key: &Arc<str>, row: &OneShotRow) {
        match &row.lease {
            Some(_) => _ = self.leased.remove(key),
            None => self.agendas(row).for_each(|agenda| agenda.remove(row.position())),
        }
        self.groups.remove(row);
    }

    fn agendas(&mut self, row: &OneShotRow) -> impl Iterator<Item = &mut Agenda<Arc<str>>> {
        let (main, other) = match row.state() {
            OneShotState::Failed => {
                let holds_group = row.grouped.as_ref().is_some_and(|it| it.holds_group);
                (&mut self.failed, (!holds_group).then_some(&mut self.droppable))
            }
            OneShotState::Succeeded => (&mut self.succeeded, None),
            state => {
                let by_priority = if row.is_held() { &mut self.held } else { &mut self.waiting };
                let is_retrying = state == OneShotState::Retrying;
                (&mut by_priority[row.priority as usize], is_retrying.then_some(&mut self.retrying))
            }
        };
        [main].into_iter().chain(other)
    }
}
