//! The state of a job or trigger that no statement reads, which shares the column `extras`.
//!
//! A field is a list of numbers, unless it says otherwise. Release 0.2.0 leaves the column as it
//! is when it saves a row. So what describes the current occurrence carries that occurrence's due
//! time, and is ignored if the row has moved on.

use std::sync::Arc;

use super::value::stored_micros;
use crate::jobs::model::checkpoint::CheckpointId;
use crate::jobs::model::extras::{Extras, Tag};
use crate::jobs::model::recurrence::backfill::Backfill;
use crate::jobs::model::recurrence::state::{Current, Recurrence, StoredSchedule};
use crate::time::Moment;

const CURRENT: Tag = 1;
const SET_ASIDE: Tag = 2;
/// How many occurrences are left, and whether the oldest is current.
const BACKFILL: Tag = 3;
const BACKFILL_OCCURRENCE: Tag = 4;
/// This one is text.
const BACKFILL_SCHEDULE: Tag = 5;
/// The id of a checkpoint, and the due time of its occurrence. See [`attachment`].
const ATTACHMENT: Tag = 6;

/// Stands for a time that is absent.
const NO_TIME: i64 = i64::MIN;

pub(super) fn extras_of(recurrence: &Recurrence) -> Extras {
    let mut fields = Vec::new();
    if let Some(current) = recurrence.current
        && (current.undecoded_since.is_some()
            || current.checkpoint_id.is_some()
            || current.is_backfill)
    {
        fields.push((CURRENT, bytes_of(numbers_of(current))));
    }
    if let Some(waiting) = &recurrence.set_aside {
        fields.push((SET_ASIDE, bytes_of(numbers_of(**waiting))));
    }
    if let Some(backfill) = &recurrence.backfill {
        fields.push((BACKFILL, bytes_of([backfill.left.into(), backfill.is_taken.into()])));
        fields.push((BACKFILL_OCCURRENCE, bytes_of(numbers_of(backfill.occurrence))));
        fields.push((BACKFILL_SCHEDULE, backfill.schedule.text().as_bytes().to_vec()));
    }
    Extras::of(fields.iter().map(|(tag, bytes)| (*tag, &bytes[..])))
}

/// What the application's transaction appends to the extras to give the current occurrence a
/// checkpoint, since SQL cannot edit a field. The next save moves the id into the occurrence's field.
///
/// The trigger that appends it takes bytes 7 to 14 for the id, and looks for those in the extras first.
pub(super) fn attachment(id: CheckpointId, due_at: Moment) -> Extras {
    Extras::of([(ATTACHMENT, &bytes_of([id, stored_micros(due_at)])[..])])
}

/// Adds what `extras` holds to a recurrence that has been read from the other columns.
pub(super) fn read_extras(
    extras: &Extras,
    recurrence: &mut Recurrence,
    parse: impl Fn(Arc<str>) -> StoredSchedule,
) {
    if let (Some(current), Some(stored)) = (recurrence.current, occurrence(extras, CURRENT))
        && stored.due_at == current.due_at
    {
        let Current { grid, ready_at, attempts, lost, .. } = current;
        recurrence.current = Some(Current { grid, ready_at, attempts, lost, ..stored });
    }
    if let (Some(current), Some([id, due_at])) =
        (&mut recurrence.current, numbers(extras, ATTACHMENT))
        && time(due_at) == Some(current.due_at)
    {
        current.checkpoint_id = Some(id);
    }
    let is_backfill_current = recurrence.current.is_some_and(|current| current.is_backfill);
    if is_backfill_current {
        recurrence.set_aside = occurrence(extras, SET_ASIDE).map(Box::new);
    }
    recurrence.backfill = backfill(extras, is_backfill_current, parse).map(Box::new);
}

fn backfill(
    extras: &Extras,
    may_be_taken: bool,
    parse: impl Fn(Arc<str>) -> StoredSchedule,
) -> Option<Backfill> {
    let [left, is_taken] = numbers(extras, BACKFILL)?;
    let text = str::from_utf8(extras.values(BACKFILL_SCHEDULE).next()?).ok()?;
    Some(Backfill {
        schedule: parse(text.into()),
        left: left.try_into().ok()?,
        occurrence: occurrence(extras, BACKFILL_OCCURRENCE)?,
        is_taken: may_be_taken && is_taken != 0,
    })
}

/// It leaves out the place on the schedule, and the lost leases.
fn numbers_of(occurrence: Current) -> [i64; 8] {
    [
        stored_micros(occurrence.due_at),
        stored_micros(occurrence.ready_at),
        occurrence.attempts.into(),
        occurrence.undecoded_since.map_or(NO_TIME, stored_micros),
        occurrence.checkpoint_id.unwrap_or(0),
        occurrence.is_interrupted.into(),
        occurrence.is_requested.into(),
        occurrence.is_backfill.into(),
    ]
}

fn occurrence(extras: &Extras, tag: Tag) -> Option<Current> {
    let [
        due_at,
        ready_at,
        attempts,
        undecoded_since,
        checkpoint_id,
        is_interrupted,
        is_requested,
        is_backfill,
    ] = numbers(extras, tag)?;
    Some(Current {
        attempts: attempts.try_into().ok()?,
        undecoded_since: time(undecoded_since),
        checkpoint_id: (checkpoint_id != 0).then_some(checkpoint_id),
        is_interrupted: is_interrupted != 0,
        is_requested: is_requested != 0,
        is_backfill: is_backfill != 0,
        ..Current::unattempted(time(due_at)?, None, time(ready_at)?)
    })
}

fn bytes_of(numbers: impl IntoIterator<Item = i64>) -> Vec<u8> {
    numbers.into_iter().flat_map(i64::to_le_bytes).collect()
}

/// The first numbers of a field. A later release may have added more.
fn numbers<const N: usize>(extras: &Extras, tag: Tag) -> Option<[i64; N]> {
    let (numbers, _) = extras.values(tag).next()?.as_chunks();
    Some(numbers.first_chunk()?.map(i64::from_le_bytes))
}

fn time(micros: i64) -> Option<Moment> {
    (micros != NO_TIME).then(|| Moment::from(micros) * 1_000)
}
