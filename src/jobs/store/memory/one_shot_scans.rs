//! Walking the indexes of one job's one-shots in memory.

use std::ops::Bound;
use std::sync::Arc;

use super::one_shots::OneShots;
use crate::jobs::model::agenda::{Agenda, AgendaKey};
use crate::jobs::model::cursor::Position;
use crate::jobs::model::time::{ClockKind, Now};
use crate::jobs::store::admin::{Listed, Scan, ScanIndex};
use crate::time::Moment;

impl OneShots {
    pub fn scan(&self, scan: &Scan<'_>, now: Now) -> Vec<Listed> {
        let Scan { job, index, filter, from, skip, limit } = scan;
        let list = |key: &Arc<str>| {
            let row = self.get(key).filter(|row| row.passes(filter))?;
            let mut position =
                Position { key: key.to_string(), job: (*job).to_owned(), ..Position::default() };
            if *index == ScanIndex::Group {
                position.serial = row.grouped.as_ref()?.place;
            } else if *index != ScanIndex::OneShotsByKey {
                let AgendaKey { clock, at, serial } = row.position();
                (position.is_failed, position.at, position.serial) =
                    (row.has_failed, now.to_wall(clock, at), serial);
            }
            Some(Listed { position, bytes: row.listed_bytes() })
        };
        let order = |it: &Position| (it.at, it.serial, it.key.clone());
        let is_reached =
            |it: &Listed| from.as_ref().is_none_or(|from| order(&it.position) >= order(from));
        let most = usize::try_from(*skip).unwrap_or(usize::MAX).saturating_add(*limit);
        let along = |agenda: &Agenda<Arc<str>>| -> Vec<_> {
            let on = |clock| {
                let start = |from: &Position| (now.to_clock(clock, from.at), from.serial);
                let keys = agenda.starting_at(clock, from.as_ref().map_or((Moment::MIN, 0), start));
                keys.filter_map(list).filter(is_reached).take(most)
            };
            ClockKind::BOTH.into_iter().flat_map(on).collect()
        };
        let mut found = match index {
            ScanIndex::Waiting(priority) => [&self.indexes.waiting, &self.indexes.held]
                .map(|it| along(&it[*priority as usize]))
                .concat(),
            ScanIndex::Group => {
                let group = filter.group.as_deref().unwrap_or_default();
                let keys = self
                    .indexes
                    .groups
                    .members_from(group, from.as_ref().map_or(i64::MIN, |it| it.serial));
                keys.filter_map(list).filter(is_reached).take(most).collect()
            }
            ScanIndex::Retrying => along(&self.indexes.retrying),
            ScanIndex::FailedOldestFirst => along(&self.indexes.failed),
            ScanIndex::Succeeded => along(&self.indexes.succeeded),
            ScanIndex::Leased => self.leased().iter().filter_map(list).filter(is_reached).collect(),
            ScanIndex::FailedNewestFirst => {
                let end = |from: &Position| (from.at - now.skew, from.serial);
                let end = from.as_ref().map_or((Moment::MAX, 0), end);
                let keys = self.indexes.failed.back_from(ClockKind::Monotonic, end);
                keys.filter_map(list)
                    .filter(|it| from.is_none() || !is_reached(it))
                    .take(most)
                    .collect()
            }
            ScanIndex::OneShotsByKey | ScanIndex::TriggersByKey => {
                let range = (Bound::Included(scan.first_key()), Bound::Unbounded);
                let keys = self.rows.range::<str, _>(range).map(|(key, _)| key);
                keys.take_while(|key| filter.keys.contains(key))
                    .filter_map(list)
                    .take(most)
                    .collect()
            }
        };
        found.sort_by(|one, other| one.position.cmp(&other.position));
        if *index == ScanIndex::FailedNewestFirst {
            found.reverse();
        }
        found.into_iter().take(most).skip(most - limit).collect()
    }
}
