//! The indexes of those of a job's one-shots that have a grouping. They mirror a database's, so a
//! group costs nothing beyond its one-shots.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use super::one_shot_row::OneShotRow;
use crate::jobs::model::admission::MemberClass;
use crate::jobs::model::agenda::Agenda;
use crate::jobs::model::group::Grouping;
use crate::jobs::model::time::ClockKind;
use crate::time::Moment;

/// The number of the class, the grouping, the clock, the ready time and the place.
type ClassKey = (i64, Grouping, u8, Moment, i64);

#[derive(Default)]
pub(super) struct GroupIndexes {
    /// The members, by group and place.
    by_place: BTreeMap<(Arc<str>, i64), Arc<str>>,
    by_class: BTreeMap<ClassKey, Arc<str>>,
    /// The held ones whose groups are to be looked at when they fall due.
    pub timers: Agenda<Arc<str>>,
}

fn class_key(row: &OneShotRow) -> Option<ClassKey> {
    let grouped = row.grouped.as_ref()?;
    let class = if row.has_failed {
        MemberClass::Failed
    } else if row.lease.is_some() || grouped.turn.is_some() || grouped.is_head {
        MemberClass::InSlot
    } else {
        MemberClass::Held(row.priority)
    };
    Some((
        class.number(),
        grouped.grouping.clone(),
        row.ready.clock as u8,
        row.ready.at,
        grouped.place,
    ))
}

impl GroupIndexes {
    pub fn insert(&mut self, key: &Arc<str>, row: &OneShotRow) {
        let (Some(grouped), Some(class_key)) = (&row.grouped, class_key(row)) else { return };
        self.by_class.insert(class_key, Arc::clone(key));
        if let Some(name) = row.group() {
            self.by_place.insert((Arc::clone(name), grouped.place), Arc::clone(key));
        }
        if grouped.has_timer {
            self.timers.insert(row.ready, Arc::clone(key));
        }
    }

    pub fn remove(&mut self, row: &OneShotRow) {
        let (Some(grouped), Some(class_key)) = (&row.grouped, class_key(row)) else { return };
        self.by_class.remove(&class_key);
        if let Some(name) = row.group() {
            self.by_place.remove(&(Arc::clone(name), grouped.place));
        }
        if grouped.has_timer {
            self.timers.remove(row.ready);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_class.is_empty()
    }

    /// The keys of one class of a grouping, each clock's in order of time.
    pub fn of_class<'a>(
        &'a self,
        grouping: &'a Grouping,
        class: MemberClass,
    ) -> impl Iterator<Item = &'a Arc<str>> {
        self.class_from(grouping, class, 0).map(|(_, key)| key)
    }

    /// The key of the earliest on each clock.
    pub fn firsts_of_class<'a>(
        &'a self,
        grouping: &'a Grouping,
        class: MemberClass,
    ) -> impl Iterator<Item = &'a Arc<str>> {
        let first = self.class_from(grouping, class, 0).next();
        let on_other_clock = match first {
            Some((clock, _)) if usize::from(clock) + 1 < ClockKind::BOTH.len() => {
                self.class_from(grouping, class, clock + 1).next()
            }
            _ => None,
        };
        first.into_iter().chain(on_other_clock).map(|(_, key)| key)
    }

    fn class_from<'a>(
        &'a self,
        grouping: &'a Grouping,
        class: MemberClass,
        clock: u8,
    ) -> impl Iterator<Item = (u8, &'a Arc<str>)> {
        let start = (class.number(), grouping.clone(), clock, Moment::MIN, i64::MIN);
        let entries = self.by_class.range(start..);
        let same = entries.take_while(move |(it, _)| it.0 == class.number() && it.1 == *grouping);
        same.map(|(it, key)| (it.2, key))
    }

    /// The keys of a group's members in order of enqueueing, from this place on.
    pub fn members_from<'a>(
        &'a self,
        group: &'a str,
        place: i64,
    ) -> impl Iterator<Item = &'a Arc<str>> {
        let entries = self.by_place.range((group.into(), place)..);
        entries.take_while(move |((name, _), _)| **name == *group).map(|(_, key)| key)
    }

    /// The names of the groups that have one-shots, from `first` on.
    pub fn names_from(&self, first: &str) -> impl Iterator<Item = &Arc<str>> + use<'_> {
        let name_from =
            |start| self.by_place.range((start, Bound::Unbounded)).next().map(|(it, _)| &it.0);
        let first = name_from(Bound::Included((first.into(), i64::MIN)));
        std::iter::successors(first, move |&name| {
            name_from(Bound::Excluded((Arc::clone(name), i64::MAX)))
        })
    }

    /// The groupings that have a one-shot of this class, from `first` on. Members come before waiters.
    pub fn groupings_from(
        &self,
        class: MemberClass,
        first: Grouping,
    ) -> impl Iterator<Item = &Grouping> + use<'_> {
        let number = class.number();
        let grouping_from = move |grouping: Grouping, clock| {
            let (key, _) =
                self.by_class.range((number, grouping, clock, Moment::MIN, i64::MIN)..).next()?;
            (key.0 == number).then_some(&key.1)
        };
        std::iter::successors(grouping_from(first, 0), move |&last| {
            grouping_from(last.clone(), u8::MAX)
        })
    }
}
