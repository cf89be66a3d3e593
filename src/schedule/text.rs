//! A schedule as text. Stores keep what `Display` prints, so that format is fixed.

use std::fmt::{self, Write};
use std::str::FromStr;
use std::time::Duration;

use super::duration::{self, CalendarUnits, Printed};
use super::{MissedRuns, Schedule, Timing};
use crate::error::Error;
use crate::text_cleanup::{self, Cause, quote, strip_keyword};

const AFTER_EACH_RUN: &str = "after each run";

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |cause: Cause| text_cleanup::refuse("schedule", text, &cause);
        let unwrapped = text_cleanup::unwrap(text);
        let (timing, modifiers) = unwrapped.split_once(';').unwrap_or((unwrapped, ""));
        let tidy_timing = text_cleanup::tidy(timing);
        if let Some(name) = stray_modifier(&tidy_timing) {
            return Err(refuse(format!("put a \";\" before \"{name}\"")));
        }
        let timing = if is_cron(&tidy_timing) {
            read_cron(timing)?
        } else {
            read_period(timing).map_err(refuse)?
        };
        let schedule = read_modifiers(Schedule::new(timing), modifiers).map_err(refuse)?;
        schedule.validate().map_err(|error| refuse(error.to_string()))?;
        Ok(schedule)
    }
}

fn stray_modifier(timing: &str) -> Option<Modifier> {
    let timing = timing.to_ascii_lowercase();
    let modifiers = [Modifier::Jitter, Modifier::FirstAfter, Modifier::Missed];
    modifiers.into_iter().find(|name| timing.contains(&format!(" {name}")))
}

/// Which kind the author meant, so that a mistake gets that kind's message.
fn is_cron(text: &str) -> bool {
    let has_letter = |word: &str| word.contains(char::is_alphabetic);
    let words: Vec<&str> = text.split(' ').collect();
    match words[..] {
        _ if strip_every(text).is_some() => false,
        _ if text.contains(['*', '?', '@', '=']) => true,
        [first, ..] if has_letter(first) => first.contains(':'),
        [_, second, _, _, _, ..] => !has_letter(second),
        _ => words.len() > 2 && !has_letter(text),
    }
}

fn strip_every(text: &str) -> Option<&str> {
    strip_keyword(text.strip_prefix('@').unwrap_or(text), "every")
}

#[cfg(feature = "cron")]
fn read_cron(text: &str) -> Result<Timing, Error> {
    text.parse().map(Timing::Cron)
}

#[cfg(not(feature = "cron"))]
fn read_cron(text: &str) -> Result<Timing, Error> {
    let cause = "cron expressions need punctual's \"cron\" feature; enable it, or give a period \
                 such as \"every 5m\"";
    Err(text_cleanup::refuse("schedule", text, cause))
}

fn read_period(text: &str) -> Result<Timing, Cause> {
    text_cleanup::check_length(text.len())?;
    let text = text_cleanup::tidy(text);
    if text.is_empty() {
        return Err("it is empty; write a period such as \"every 5m\", or a cron expression".into());
    }
    let text = strip_every(&text).unwrap_or(&text);
    let (period, timing): (_, fn(Duration) -> Timing) =
        match text.to_ascii_lowercase().strip_suffix(AFTER_EACH_RUN) {
            Some(period) => (text[..period.len()].trim_end(), Timing::FixedDelay),
            None => (text, Timing::FixedRate),
        };
    let period = match period.to_ascii_lowercase().as_str() {
        // Singular words only: `every s` and `every minutes` have lost their number.
        "nanosecond" | "microsecond" | "millisecond" | "second" | "minute" | "hour" | "day"
        | "week" | "month" | "year" => {
            format!("1 {period}")
        }
        word @ ("hourly" | "daily" | "weekly" | "monthly" | "yearly") => {
            return Err(format!("write \"@{word}\" for cron, or a period such as \"every 24h\""));
        }
        _ => period.to_owned(),
    };
    duration::parse(&period, CalendarUnits::Refused).map(timing)
}

fn read_modifiers(mut schedule: Schedule, text: &str) -> Result<Schedule, Cause> {
    text_cleanup::check_length(text.len())?;
    let mut given = Vec::new();
    for modifier in text.split(';').map(text_cleanup::tidy).filter(|modifier| !modifier.is_empty())
    {
        let (name, value) = split_modifier(&modifier)?;
        if given.contains(&name) {
            return Err(format!("\"{name}\" is given twice; keep one"));
        }
        given.push(name);
        let duration = || duration::parse(value, CalendarUnits::Averaged);
        let modified = match name {
            Modifier::Jitter => duration().map(|max| schedule.jitter(max)),
            Modifier::FirstAfter => duration().map(|delay| schedule.first_after(delay)),
            Modifier::Missed => read_policy(value).map(|policy| schedule.missed_runs(policy)),
        };
        schedule = modified.map_err(|cause| format!("after \"{name}\", {cause}"))?;
    }
    Ok(schedule)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Modifier {
    Jitter,
    FirstAfter,
    Missed,
}

impl fmt::Display for Modifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Jitter => "jitter",
            Self::FirstAfter => "first after",
            Self::Missed => "missed",
        })
    }
}

/// Takes the names of the builder's methods too, and a `:` or `=` before the value.
fn split_modifier(text: &str) -> Result<(Modifier, &str), Cause> {
    let spaced = text.replace(['-', '_'], " ");
    let names = [
        ("jitter", Modifier::Jitter),
        ("first after", Modifier::FirstAfter),
        ("missed runs", Modifier::Missed),
        ("missed", Modifier::Missed),
    ];
    let Some((name, modifier)) =
        names.into_iter().find(|(name, _)| strip_keyword(&spaced, name).is_some())
    else {
        return Err(format!(
            "{} is an unknown modifier; use \"jitter 30s\", \"first after 10s\" or \"missed skip\"",
            quote(text)
        ));
    };
    let value = text[name.len()..].trim_start();
    Ok((modifier, value.strip_prefix([':', '=']).unwrap_or(value).trim_start()))
}

fn read_policy(text: &str) -> Result<MissedRuns, Cause> {
    let letters = |text: &str| text.replace([' ', '-', '_'], "").to_ascii_lowercase();
    let policies = [MissedRuns::CatchUp, MissedRuns::RunOnce, MissedRuns::Skip];
    let found = policies.into_iter().find(|&policy| letters(policy_name(policy)) == letters(text));
    found.ok_or_else(|| {
        format!("{} is an unknown policy; use catch-up, run-once or skip", quote(text))
    })
}

fn policy_name(policy: MissedRuns) -> &'static str {
    match policy {
        MissedRuns::CatchUp => "catch-up",
        MissedRuns::RunOnce => "run-once",
        MissedRuns::Skip => "skip",
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = match &self.timing {
            Timing::FixedRate(period) => format!("every {}", Printed(*period)),
            Timing::FixedDelay(delay) => format!("{} {AFTER_EACH_RUN}", Printed(*delay)),
            #[cfg(feature = "cron")]
            Timing::Cron(cron) => cron.to_string(),
        };
        if !self.jitter.is_zero() {
            write!(text, "; {} {}", Modifier::Jitter, Printed(self.jitter))?;
        }
        if let Some(delay) = self.first_after {
            write!(text, "; {} {}", Modifier::FirstAfter, Printed(delay))?;
        }
        if self.missed_runs != MissedRuns::default() {
            write!(text, "; {} {}", Modifier::Missed, policy_name(self.missed_runs))?;
        }
        f.pad(&text)
    }
}
