//! Starting a backfill: a form for its range, then a question that says what it will do.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use askama::Template;
use http::StatusCode;

use super::question::Question;
use super::report::report_on;
use crate::dashboard::pages::lookup::find_backfill_target;
use crate::dashboard::view::backfill::BackfillTarget;
use crate::dashboard::view::format::{MOST_COUNTED, counted, number};
use crate::dashboard::view::hold::done_unless_held;
use crate::dashboard::view::time::{When, in_utc};
use crate::dashboard::view::typed_time::{parse_end, parse_time_or_age};
use crate::dashboard::web::digest::version_of;
use crate::dashboard::web::problem::{Handled, Problem};
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::{Notice, Visit};
use crate::jobs::Jobs;
use crate::schedule::Schedule;

const EFFECT: &str = "They run oldest first and one at a time, each with all its attempts, whether \
    or not it ran before. Regular runs go first, and the schedule does not move.";

#[derive(Template)]
#[template(path = "backfill.html", config = "src/dashboard/askama.toml")]
struct BackfillPage<'a> {
    visit: &'a Visit,
    target: &'a BackfillTarget,
    since: &'a str,
    until: &'a str,
    refusal: Option<String>,
}

/// The address has what was typed. A question's answer also has the exact times that the question
/// showed, since "3d" and "now" have moved by then.
fn typed_range(visit: &Visit) -> Result<Range<SystemTime>, Problem> {
    let bad = |field, cause| Problem::bad_request(format!("{field}: {cause}"));
    let text = |name| visit.form.typed(name).or(visit.query.typed(name));
    let since = text("since").ok_or_else(|| Problem::bad_request("say when the range starts"))?;
    let start = parse_time_or_age(since).map_err(|cause| bad("Since", cause))?;
    let end = parse_end(text("until").unwrap_or("now")).map_err(|cause| bad("Until", cause))?;
    Ok(start..end.unwrap_or(visit.now))
}

/// The form, or the question once the form has been filled in.
pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let target = find_backfill_target(jobs, visit)?;
    let schedule = schedule_of(&target)?;
    if visit.query.get("review").is_none() {
        return form(visit, &target, None);
    }
    let times = match typed_range(visit) {
        Ok(range) => range,
        Err(problem) => return form(visit, &target, Some(problem)),
    };
    let subject = format!(
        "This runs {} for each time that its schedule ({}) has from {} up to {}. That is {}.",
        target.in_words(),
        schedule.describe(),
        When::new(times.start, visit.now).exact,
        When::new(times.end, visit.now).exact,
        estimate(schedule, &times),
    );
    let exact = |time| in_utc(time).timestamp().to_string();
    let question = Question::harmless("Start the backfill".to_owned(), subject, EFFECT)
        .with_field("since", exact(times.start))
        .with_field("until", exact(times.end))
        .with_field("version", version_of(schedule.to_string()));
    let warning = target.hold.as_ref().map(|hold| hold.sentence.clone());
    Question { warning, ..question }.ask_after(visit.here().without("review"), visit)
}

pub(crate) fn start(jobs: &Jobs, visit: &Visit) -> Handled {
    let target = find_backfill_target(jobs, visit)?;
    try_to_start(jobs, visit, &target).or_else(|problem| match problem.status {
        // The page for an outage warns that the change may have been made.
        status if status.is_server_error() => Err(problem),
        _ => form(visit, &target, Some(problem)),
    })
}

fn try_to_start(jobs: &Jobs, visit: &Visit, target: &BackfillTarget) -> Handled {
    let times = typed_range(visit)?;
    if let Some(shown) = visit.form.get("version")
        && shown != version_of(schedule_of(target)?.to_string())
    {
        let detail = "The schedule has been changed since you were asked, so nothing was started.";
        return Err(Problem::conflict(detail));
    }
    let count = jobs.backfill(&target.job, &target.key, times);
    let notice = |count| match count {
        0 => Notice::Unchanged("The schedule has no run in that range.".to_owned()),
        _ => {
            let done = format!("Backfilling {} of {}.", counted(count, "run"), target.in_words());
            done_unless_held(done, target.hold.clone())
        }
    };
    report_on(&target.page(), visit, count.map(notice))
}

fn form(visit: &Visit, target: &BackfillTarget, refusal: Option<Problem>) -> Handled {
    let status = refusal.as_ref().map_or(StatusCode::OK, |problem| problem.status);
    let typed = |name| visit.query.get(name).unwrap_or_default();
    let (since, until) = (typed("since"), typed("until"));
    let refusal = refusal.map(|problem| problem.detail);
    Ok(html(status, &BackfillPage { visit, target, since, until, refusal }))
}

fn schedule_of(target: &BackfillTarget) -> Result<&Schedule, Problem> {
    target.schedule.as_ref().ok_or_else(|| {
        Problem::bad_request(format!("{} has no schedule that can be read", target.in_words()))
    })
}

/// "about 7 runs". Only the store knows where a period's times fall, so this may be off by one.
fn estimate(schedule: &Schedule, times: &Range<SystemTime>) -> String {
    let just_before = times.start.checked_sub(Duration::from_nanos(1)).unwrap_or(times.start);
    let upcoming = match schedule.zone() {
        Some(_) => schedule.upcoming(just_before),
        None => schedule.clone().first_after(Duration::ZERO).upcoming(times.start),
    };
    match upcoming.take_while(|time| *time < times.end).take(MOST_COUNTED as usize).count() as u64 {
        0 => "no runs".to_owned(),
        MOST_COUNTED => format!("about {} runs or more", number(MOST_COUNTED)),
        count => format!("about {}", counted(count, "run")),
    }
}
