//! The stored schedules that this process cannot read, as when it lacks their time zone.
//!
//! Another process may be able to, so their triggers must stay due. This process's claims and peeks
//! pass over them, or they would come before every other trigger for ever.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::statement::Statement;
use crate::jobs::model::recurrence::state::{Recurrence, StoredSchedule};

/// It is ASCII's unit separator, which no schedule contains.
const SEPARATOR: &str = "\u{1f}";

#[derive(Default)]
pub(super) struct UnreadableSchedules(Mutex<BTreeSet<Arc<str>>>);

impl UnreadableSchedules {
    /// Notes whether the schedule that is stored as `text` could be read. True if it is newly
    /// found to be unreadable.
    pub fn note(&self, text: Option<Arc<str>>, recurrence: &Recurrence) -> bool {
        let Some(text) = text else { return false };
        if let Some(StoredSchedule::Unreadable(_)) = recurrence.schedule {
            return self.0.lock().insert(text);
        }
        // Its zone may have been installed since.
        self.0.lock().remove(&text);
        false
    }

    /// Binds what `:may_be_readable` needs. The texts are joined, since SQLite takes no lists.
    pub fn bind(&self, statement: Statement) -> Statement {
        let joined: String =
            self.0.lock().iter().flat_map(|it| [SEPARATOR, it, SEPARATOR]).collect();
        statement.bind("unreadable", &*joined).bind("separator", SEPARATOR)
    }
}
