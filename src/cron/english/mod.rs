//! Times in English, such as "every Monday at 9am", turned into cron fields.
//!
//! `words` gives each word a meaning, and `clauses` sorts the `items` by topic. `times` and this file then
//! write the fields, and refuse whatever has two readings or none.

mod clauses;
mod items;
mod times;
mod words;

use super::bits::Bits;
use super::field::WEEKDAYS;
use super::zone::Zone;
use crate::text_cleanup::Cause;
use clauses::Clauses;
use items::DayInMonth;
use words::{Unit, Word};

pub(super) use words::ONE_TIME;

pub(super) const PERIOD_ALONE: &str =
    "\"every\" gives a period, which has no zone or dialect; parse it alone, as a Schedule";

/// Whether `words` are meant as English. Cron starts with a number, a sign or Jenkins's `H`.
pub(super) fn is_english(words: &[&str]) -> bool {
    let starts_with_letter = |word: &str| word.starts_with(char::is_alphabetic);
    match words {
        _ if words.iter().any(|word| word.contains(['*', '?', '=']) || word.contains("..")) => {
            false
        }
        [first, ..] if first.starts_with('@') => false,
        [first, ..]
            if first.contains(':') || first.chars().filter(|c| c.is_alphabetic()).count() > 1 =>
        {
            true
        }
        [_, second, ..] => second.len() > 1 && starts_with_letter(second),
        _ => false,
    }
}

/// Whether text that is no period has a word that belongs to a calendar or a clock.
pub(crate) fn names_a_calendar_time(text: &str) -> bool {
    let belongs = |text: &String| {
        let mut words = Vec::new();
        let is_known = words::read(text, &mut words).is_ok();
        let is_duration = |word: &Word| {
            matches!(
                word,
                Word::Every
                    | Word::And
                    | Word::Comma
                    | Word::To
                    | Word::Number(_)
                    | Word::Time(_)
                    | Word::Unit(_)
                    | Word::Ordinal(2)
            )
        };
        is_known && (text.ends_with("ly") || text == "quarter" || !words.iter().all(is_duration))
            || words::explain(text).is_some()
    };
    let words = words::split(text);
    let has_time = words.len() > 2 && words.iter().any(|word| word.contains(':'));
    let has_zone = !matches!(Zone::take_trailing(&Vec::from_iter(text.split(' '))), Ok((_, None)));
    has_time || has_zone || words.iter().any(belongs)
}

/// The cron text for tidy English: a macro, or five or six fields that every dialect reads alike.
pub(super) fn translate(text: &str) -> Result<String, Cause> {
    let is_numeric_date = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b'/', b'0'..=b'9']);
    if text.as_bytes().windows(3).any(is_numeric_date) {
        return Err(
            "numbers around a \"/\" are ambiguous: day and month, month and day, or a list; \
                    name the month, like \"25 December\", or join them with \"and\""
                .into(),
        );
    }
    let texts = words::split(text);
    if let [word] = &texts[..]
        && ["hourly", "daily", "weekly", "monthly", "yearly", "annually"].contains(&word.as_str())
    {
        return Ok(format!("@{word}"));
    }
    let mut words = Vec::new();
    for word in &texts {
        words::read(word, &mut words)?;
    }
    let clauses = Clauses::read(&words)?;
    let (interval, cycle) = frequencies(&clauses)?;

    let has_days = clauses.names_days();
    let has_time = !(clauses.times.is_empty() && clauses.minutes.is_empty());
    let is_bare = !has_days && !has_time && clauses.months.is_empty();
    let [second, minute, hour] = times::fields(&clauses, interval)?;
    match cycle {
        _ if !is_bare => {}
        Some(Unit::Quarter) => return Ok("0 0 1 1,4,7,10 *".into()),
        Some(Unit::Day) => {
            return Err("it does not say at what time; add one, like \"every day at 09:00\"".into());
        }
        None if interval.is_some() => return Err(PERIOD_ALONE.into()),
        None => return Err("it names no time; write one like \"every Monday at 09:30\"".into()),
        Some(_) => {}
    }
    let says_every_day =
        interval.is_some() || clauses.units.iter().any(|&(_, unit)| unit == Unit::Day);
    let needs_days = cycle > Some(Unit::Day) || !clauses.months.is_empty();
    if !has_days && needs_days && !says_every_day {
        return Err(
            "it does not say on which day; add one, like \"on Monday\" or \"on the 1st\"".into()
        );
    }
    let [day, weekday] = day_fields(&clauses, cycle)?;
    let month = month_field(&clauses, cycle)?;
    let second = if second == "0" { String::new() } else { second + " " };
    Ok(format!("{second}{minute} {hour} {day} {month} {weekday}"))
}

/// The interval within a day, if any, and the longest unit of the calendar that is mentioned.
type Frequencies = (Option<(u32, Unit)>, Option<Unit>);

fn frequencies(clauses: &Clauses) -> Result<Frequencies, Cause> {
    let (short, long): (Vec<_>, Vec<_>) =
        clauses.units.iter().copied().partition(|&(_, unit)| unit < Unit::Day);
    if short.len() > 1 {
        return Err("it gives two intervals; keep one, like \"every 30 minutes\"".into());
    }
    if let Some(&(count, unit)) = long.iter().find(|(count, _)| *count != 1) {
        return Err(match unit {
            _ if count == 0 => "the count is zero; use a number from one".into(),
            Unit::Day => needs_a_start(count.into()),
            Unit::Week => needs_a_start(7 * u64::from(count)),
            _ => "it does not say which months; name them, like \"January and July on the 1st at \
                  9am\", or use cron"
                .into(),
        });
    }
    let cycle = long.iter().map(|&(_, unit)| unit).max();
    let mentions_month = cycle > Some(Unit::Week) || !clauses.months.is_empty();
    if let Some(nth) = clauses.every_nth.filter(|&nth| nth > 1 && !mentions_month) {
        let days = u64::from(nth) * if clauses.weekdays.is_empty() { 1 } else { 7 };
        return Err(format!(
            "it is ambiguous: that day of each month, or one in every {nth}; add \"of the month\", \
             or write \"every {days}d; from 2027-03-01T09:00Z\""
        ));
    }
    Ok((short.first().copied(), cycle))
}

fn needs_a_start(days: u64) -> Cause {
    format!(
        "it is ambiguous without a start, which says which days or weeks are meant; write \
         \"every {days}d; from 2027-03-01T09:00Z\" with the time of the first run"
    )
}

/// The day of month and the day of week.
fn day_fields(clauses: &Clauses, cycle: Option<Unit>) -> Result<[String; 2], Cause> {
    let mut dates: Vec<String> = Vec::new();
    let mut numbered = Bits::default();
    for place in &clauses.dates {
        match *place {
            DayInMonth::Nth(day @ 1..=31) => numbered = numbered.with(day),
            DayInMonth::Nth(day) => {
                return Err(format!("day {day} of the month is out of range; use 1-31"));
            }
            DayInMonth::Last => dates.push("L".into()),
        }
    }
    if !numbered.is_empty() {
        dates.insert(0, numbered.notation(|day| day.to_string()));
    }
    for place in &clauses.workdays {
        dates.push(match place {
            DayInMonth::Nth(1) => "1W".into(),
            DayInMonth::Last => "LW".into(),
            DayInMonth::Nth(_) => {
                return Err("only the first and the last weekday of a month can be named".into());
            }
        });
    }

    let name = |day: u32| WEEKDAYS[day as usize][..3].to_owned();
    let (mut weekdays, mut plain) = (Vec::new(), Bits::default());
    for &(place, day) in &clauses.weekdays {
        match place {
            None => plain = plain.with(day),
            Some(DayInMonth::Last) => weekdays.push(name(day) + "L"),
            Some(DayInMonth::Nth(nth @ 1..=5)) => weekdays.push(format!("{}#{nth}", name(day))),
            Some(DayInMonth::Nth(_)) => {
                return Err("a month has at most five of each day of the week".into());
            }
        }
    }
    let counts_in_month = !(dates.is_empty() && weekdays.is_empty());
    let excepts = !clauses.except_weekdays.is_empty();
    if !dates.is_empty() && !clauses.weekdays.is_empty() {
        return Err(
            "a date with a day of the week is ambiguous: days that are either, or both; use \
                    cron, like \"0 9 13 * FRI\" or \"spring: 0 0 9 13 * FRI\""
                .into(),
        );
    } else if counts_in_month && (excepts || cycle == Some(Unit::Week)) {
        return Err("it mixes days of the month with days of the week; name only one kind".into());
    } else if !counts_in_month
        && !plain.is_empty()
        && cycle > Some(Unit::Week)
        && clauses.months.is_empty()
    {
        return Err(
            "it is ambiguous: each such day, or one in the month; write \"every Monday\" or \
                    \"the first Monday of the month\""
                .into(),
        );
    }
    if excepts {
        plain =
            if plain.is_empty() { Bits::below(7) } else { plain }.without(clauses.except_weekdays);
        if plain.is_empty() {
            return Err("it never fires: \"except\" leaves it no day".into());
        }
    }
    if !plain.is_empty() {
        weekdays.insert(0, plain.notation(name));
    }
    Ok([dates, weekdays].map(|mut items| {
        let mut seen = std::collections::BTreeSet::new();
        items.retain(|item| seen.insert(item.clone()));
        if items.is_empty() { "*".into() } else { items.join(",") }
    }))
}

fn month_field(clauses: &Clauses, cycle: Option<Unit>) -> Result<String, Cause> {
    if !clauses.months.is_empty() {
        return Ok(clauses
            .months
            .iter()
            .copied()
            .collect::<Bits>()
            .notation(|month| month.to_string()));
    }
    let (first, last) = match cycle {
        Some(Unit::Quarter) => ("1,4,7,10", "3,6,9,12"),
        Some(Unit::Year) => ("1", "12"),
        _ => return Ok("*".into()),
    };
    let numbered = clauses.dates.iter().chain(&clauses.workdays).map(|&place| Some(place));
    let places: Vec<_> = numbered.chain(clauses.weekdays.iter().map(|&(place, _)| place)).collect();
    match places[..] {
        [] => Ok("*".into()),
        [Some(DayInMonth::Nth(1))] => Ok(first.into()),
        [Some(DayInMonth::Last)] => Ok(last.into()),
        _ => {
            Err("it does not say in which months; name them, like \"January and July on the 15th\""
                .into())
        }
    }
}
