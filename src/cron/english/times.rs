//! The second, minute and hour fields of an English schedule.

use std::collections::BTreeSet;

use super::clauses::Clauses;
use super::items::SaidTime;
use super::words::{Half, Unit};
use crate::cron::bits::Bits;
use crate::text_cleanup::Cause;

/// Hour, minute and second on the 24-hour clock.
type TimeOfDay = (u32, u32, u32);

/// `interval` is "every 15 minutes" or the like. With no time at all, the time is midnight.
pub(super) fn fields(
    clauses: &Clauses,
    interval: Option<(u32, Unit)>,
) -> Result<[String; 3], Cause> {
    if interval.is_some()
        && !matches!((clauses.times.len(), clauses.is_time_range), (0, _) | (2, true))
    {
        return Err(
            "it gives both an interval and a time of day; write \"every hour at minute 30\" or \
                    \"every hour from 9am to 5pm\""
                .into(),
        );
    }
    let times = clauses.times.iter().map(|&time| resolve(time, clauses));
    let times = times.collect::<Result<Vec<_>, _>>()?;
    if clauses.minutes.iter().any(|&minute| minute > 59) {
        return Err("the minute is out of range; use 0-59".into());
    }
    match interval {
        Some(interval) => repeating(clauses, interval, &times),
        None if clauses.is_time_range || !clauses.minutes.is_empty() => {
            Err("it does not say how often; begin with \"every hour\" or the like".into())
        }
        None if times.is_empty() && clauses.part_of_day.is_some() => {
            Err("it does not say at what time; add one, like \"at 02:00\"".into())
        }
        None if times.is_empty() => listed(&[(0, 0, 0)]),
        None => listed(&times),
    }
}

fn resolve((time, own_half): SaidTime, clauses: &Clauses) -> Result<TimeOfDay, Cause> {
    let (hour, minute) = (time.hour, time.minute.unwrap_or(0));
    if hour > 23 {
        return Err(format!("the hour {hour} is out of range; use 0-23, as in 17:30, or 5:30pm"));
    } else if minute > 59 || time.second > 59 {
        return Err("the minute or the second is out of range; use 0-59".into());
    }
    let fits_both_halves = (1..=12).contains(&hour) && !time.is_padded;
    // Beside a time with am or pm, or before a lower hour, 5:00 may not be on the 24-hour clock.
    let is_twelve_hour_text = clauses.times.iter().any(|(_, half)| half.is_some())
        || clauses.is_time_range && clauses.times[0].0.hour > hour
        || clauses.part_of_day.is_some();
    // Twelve in the morning or the evening may be noon or midnight.
    let settles_it = |&half: &Half| fits_both_halves && (hour != 12 || half == Half::Night);
    let hour = match own_half.or(clauses.part_of_day.filter(settles_it)) {
        Some(_) if !(1..=12).contains(&hour) => {
            return Err(format!(
                "the hour {hour} does not go with am or pm; use 1-12, or leave that out"
            ));
        }
        Some(Half::Am) => hour % 12,
        Some(Half::Night) if hour % 12 < 6 => hour % 12,
        Some(Half::Pm | Half::Night) => hour % 12 + 12,
        None if fits_both_halves && (time.minute.is_none() || is_twelve_hour_text) => {
            let time = time.minute.map_or(hour.to_string(), |minute| format!("{hour}:{minute:02}"));
            return Err(format!(
                "\"{time}\" is ambiguous: {time}am or {time}pm; write one of those"
            ));
        }
        None => hour,
    };
    match clauses.part_of_day {
        Some(Half::Night) if hour < 12 && clauses.names_days() => Err(
            "a night after midnight is ambiguous: early on that day, or on the next; leave out \
                 \"night\" and name the day of the run"
                .into(),
        ),
        Some(half @ (Half::Am | Half::Pm)) if (half == Half::Am) != (hour < 12) => {
            Err("the time and the part of the day disagree; keep only the time, with am or pm"
                .into())
        }
        _ => Ok((hour, minute, time.second)),
    }
}

/// Cron fires at every pairing of its hours and minutes, so the times must be all of those.
fn listed(times: &[TimeOfDay]) -> Result<[String; 3], Cause> {
    let set = |part: fn(&TimeOfDay) -> u32| times.iter().map(part).collect::<Bits>();
    let sets = [set(|time| time.2), set(|time| time.1), set(|time| time.0)];
    if sets.iter().map(|set| set.len()).product::<usize>() != BTreeSet::from_iter(times).len() {
        return Err(
            "one schedule cannot have different minutes in different hours; make a schedule \
                    for each time"
                .into(),
        );
    }
    Ok(sets.map(|set| set.notation(|value| value.to_string())))
}

fn repeating(
    clauses: &Clauses,
    (count, unit): (u32, Unit),
    times: &[TimeOfDay],
) -> Result<[String; 3], Cause> {
    let (count, unit) = match unit {
        Unit::Minute if count > 0 && count % 60 == 0 => (count / 60, Unit::Hour),
        _ => (count, unit),
    };
    let (field_length, within) = match unit {
        Unit::Second => (60, "a minute"),
        Unit::Minute => (60, "an hour"),
        _ => (24, "a day"),
    };
    let step = if count == 1 { String::new() } else { format!("/{count}") };
    let hours = match *times {
        _ if clauses.part_of_day.is_some() => {
            return Err(
                "a part of the day has no exact hours; give them, like \"from 6am to 11am\"".into(),
            );
        }
        [first, last] if last < first && clauses.names_days() => {
            return Err(
                "hours past midnight are ambiguous with named days: early on those days, or on \
                        the next; make a schedule for each side of midnight"
                    .into(),
            );
        }
        [first, last] if first == last => {
            return Err(
                "the hours start and end together, which is ambiguous: one run, or all day; \
                        give one time, or leave the hours out"
                    .into(),
            );
        }
        [first, last] => Some((first, last)),
        _ => None,
    };
    let is_bounded = unit == Unit::Hour && hours.is_some();
    if count == 0 || count > field_length || field_length % count != 0 && !is_bounded {
        return Err(format!(
            "the interval does not divide {within} evenly, so it cannot keep to the clock; give it \
             alone as a period, or use cron"
        ));
    }
    let minutes: Bits = clauses.minutes.iter().copied().collect();
    let minutes = (!minutes.is_empty()).then(|| minutes.notation(|value| value.to_string()));
    match (unit, hours, minutes) {
        (Unit::Second, None, None) => Ok([format!("*{step}"), "*".into(), "*".into()]),
        (Unit::Minute, None, None) => Ok(["0".into(), format!("*{step}"), "*".into()]),
        (Unit::Hour, None, minutes) => {
            Ok(["0".into(), minutes.unwrap_or("0".into()), format!("*{step}")])
        }
        (Unit::Hour, Some(((first, minute, 0), (last, last_minute, 0))), None)
            if minute <= last_minute =>
        {
            Ok(["0".into(), minute.to_string(), format!("{first}-{last}{step}")])
        }
        (Unit::Minute, Some(((first, 0, 0), (last, minute, 0))), None) if minute + count >= 60 => {
            Ok(["0".into(), format!("*{step}"), format!("{first}-{last}")])
        }
        (Unit::Minute, Some(((first, 0, 0), (last, 0, 0))), None) => {
            let before = (last + 23) % 24;
            Err(format!(
                "the end is ambiguous: with a run at {last:02}:00, which needs a second schedule, \
                 or without; for the latter write \"from {first:02}:00 to {before:02}:59\""
            ))
        }
        _ => Err(
            "cron cannot keep to these hours and minutes; use whole hours, like \"every hour from \
                  9am to 5pm\" or \"every 15 minutes from 09:00 to 16:59\""
                .into(),
        ),
    }
}
