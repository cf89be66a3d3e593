//! Better messages for text that has been refused already. Nothing here accepts or refuses.

use super::Dialect;
use super::field::Field;
use super::zone::Zone;
use crate::text_cleanup::{Cause, quote, strip_keyword};

pub(super) fn wrong_count(dialect: Option<Dialect>, found: usize) -> Cause {
    let (fewest, wanted) = match dialect {
        None => (
            5,
            "give five (minute, hour, day of month, month, day of week), six with leading \
                     seconds, or seven with a year as well",
        ),
        Some(Dialect::Unix) => (
            5,
            "Unix has five (minute, hour, day of month, month, day of week), \
                     or six with leading seconds; seven fields, with a year, are Quartz",
        ),
        Some(Dialect::Spring) => {
            (6, "Spring has six (second, minute, hour, day of month, month, day of week)")
        }
        Some(Dialect::Quartz) => (
            6,
            "Quartz has six (second, minute, hour, day of month, month, day of week), \
                     or seven with a year",
        ),
    };
    let problem = if found < fewest { "too few" } else { "too many" };
    format!("it has {problem} fields ({found}); {wanted}")
}

/// A mistake in the line as a whole, which a complaint about one field would hide.
pub(super) fn likely_mistake(words: &[&str]) -> Option<Cause> {
    let Some(first) = words.first() else {
        return Some(
            "it is empty; write an expression such as \"30 3 * * *\" or \"@daily\"".into(),
        );
    };
    not_cron(first)
        .or_else(|| misplaced_space(words))
        .or_else(|| trailing_words(words))
        .or_else(|| amazon_form(words))
}

fn not_cron(first: &str) -> Option<Cause> {
    let starts_with = |keyword| strip_keyword(first, keyword).is_some();
    if starts_with("@reboot") {
        Some("@reboot names no time; run the task once when the program starts".into())
    } else if starts_with("@every") || starts_with("every") {
        Some(
            "\"every\" gives a period, which has no zone or dialect; parse it alone, as a Schedule"
                .into(),
        )
    } else {
        let prefix = quote(
            first.split_once(':').filter(|(name, _)| name.starts_with(char::is_alphabetic))?.0,
        );
        Some(format!("{prefix} is an unknown dialect; use \"unix:\", \"spring:\" or \"quartz:\""))
    }
}

fn misplaced_space(words: &[&str]) -> Option<Cause> {
    if words.len() < 5 && words.iter().any(|word| word.contains("**")) {
        return Some("it has too few fields; put spaces between the fields".into());
    }
    // Five words leave no doubt about the field, whose own message says more.
    let breaks = |pair: &&[&str]| {
        pair[0].ends_with(',') || matches!(pair[1], "-" | "/") || pair[1].starts_with([',', '#'])
    };
    let pair = quote(&words.windows(2).find(breaks).filter(|_| words.len() > 5)?.join(" "));
    Some(format!("a space splits one field at {pair}; remove the space, or the stray sign"))
}

/// A command or a zone after the fields.
fn trailing_words(words: &[&str]) -> Option<Cause> {
    let fields = if words[0].starts_with('@') { 1 } else { 5 };
    let start = fields + words.get(fields..)?.iter().position(|word| !could_be_field(word))?;
    let rest = words[start..].join(" ");
    let quoted = quote(&rest);
    let in_weekday_list = |c: char| c.is_alphanumeric() || ",-#".contains(c);
    Some(if let Ok(zone) = Zone::named(&rest) {
        format!("the time zone goes first: begin with \"CRON_TZ={}\"", zone.name())
    } else if start == 5 && words.len() <= 7 && words[5].chars().all(in_weekday_list) {
        format!(
            "{quoted} is an unknown name for the day of week (use SUN to SAT); if it is a command, remove it"
        )
    } else {
        format!("{quoted} looks like a command; remove it and give only the time fields")
    })
}

/// Whether `word` starts as a day of week or a year does.
fn could_be_field(word: &str) -> bool {
    let word = word.to_ascii_uppercase();
    let mut letters = word.split(|c: char| !c.is_ascii_alphabetic());
    match letters.next().unwrap_or_default() {
        "" if word.starts_with(['/', '.']) => letters.all(str::is_empty),
        "" => word.starts_with(|c: char| c.is_ascii_digit() || "*?,-#".contains(c)),
        name => {
            name == "L"
                || Field::day_of_week(Dialect::Unix).value(name.trim_end_matches('L')).is_ok()
        }
    }
}

/// EventBridge has six fields too, but they run from the minute to the year.
fn amazon_form(words: &[&str]) -> Option<Cause> {
    let is_amazon = match *words {
        [first, ..] if strip_keyword(first, "cron(").is_some() => true,
        [_, _, _, "?", _, _] | [_, _, _, _, _, "?"] => false,
        [_, _, "?", _, _, _] | [_, _, _, _, "?", _] => true,
        _ => false,
    };
    is_amazon.then(|| {
        "\"?\" belongs in a day field, and six fields start with the second; if this is from AWS \
         EventBridge, keep only its six fields and put \"0\" before them"
            .into()
    })
}
