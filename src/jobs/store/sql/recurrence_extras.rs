//! The state of a job or trigger that no statement reads, which shares the column `extras`.
//!
//! Release 0.2.0 leaves the column as it is when it saves a row. So what describes the current
//! occurrence carries that occurrence's due time, and is ignored if the row has moved on.

use super::value::stored_micros;
use crate::jobs::model::extras::{Extras, Tag};
use crate::jobs::model::recurrence::state::{Current, Recurrence};
use crate::time::Moment;

const CURRENT: Tag = 1;

/// Stands for a time that is absent.
const NO_TIME: i64 = i64::MIN;

pub(super) fn extras_of(recurrence: &Recurrence) -> Extras {
    let current = recurrence.current.filter(|it| it.undecoded_since.is_some()).map(write_current);
    Extras::of(current.iter().map(|bytes| (CURRENT, &bytes[..])))
}

/// Adds what `extras` holds to a recurrence that has been read from the other columns.
pub(super) fn read_extras(extras: &Extras, recurrence: &mut Recurrence) {
    if let (Some(current), Some([due_at, undecoded_since])) =
        (&mut recurrence.current, numbers(extras, CURRENT))
        && due_at == stored_micros(current.due_at)
    {
        current.undecoded_since = time(undecoded_since);
    }
}

fn write_current(current: Current) -> Vec<u8> {
    let undecoded_since = current.undecoded_since.map_or(NO_TIME, stored_micros);
    [stored_micros(current.due_at), undecoded_since]
        .into_iter()
        .flat_map(i64::to_le_bytes)
        .collect()
}

/// The first numbers of a field. A later release may have added more.
fn numbers<const N: usize>(extras: &Extras, tag: Tag) -> Option<[i64; N]> {
    let (numbers, _) = extras.values(tag).next()?.as_chunks();
    Some(numbers.first_chunk()?.map(i64::from_le_bytes))
}

fn time(micros: i64) -> Option<Moment> {
    (micros != NO_TIME).then(|| Moment::from(micros) * 1_000)
}
