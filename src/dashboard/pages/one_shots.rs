//! One-shots, by job, state and key.

use askama::Template;
use http::StatusCode;

use super::filter::{Choice, STATES, Scope, chosen_state, in_state};
use super::history::History;
use super::lookup::find_job;
use super::paging::{Pager, one_page, page_before};
use crate::dashboard::view::button::{Button, offer, offer_in_row};
use crate::dashboard::view::format::{Excerpt, MOST_COUNTED, capped, name};
use crate::dashboard::view::hold::Hold;
use crate::dashboard::view::progress::ProgressBar;
use crate::dashboard::view::runs::NameLink;
use crate::dashboard::view::schedule::is_on_demand;
use crate::dashboard::view::status::Badge;
use crate::dashboard::view::time::When;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::response::{html, redirect};
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{ActiveRun, JobHealth, Jobs, OneShotState, OneShotStatus, Priority};

/// Counting one state under a prefix reads every key with that prefix, so it stops at this many.
const MOST_KEYS_READ: u64 = 5000;

#[derive(Template)]
#[template(path = "one_shots.html", config = "src/dashboard/askama.toml")]
struct ListPage<'a> {
    visit: &'a Visit,
    scope: Scope<'a>,
    state: &'a str,
    chosen: Option<OneShotState>,
    jobs: Vec<Choice>,
    tabs: Vec<Tab>,
    bulk: Vec<Button>,
    rows: Vec<OneShotView>,
    pager: Pager,
}

/// The one-shot with one key, and its attempts.
#[derive(Template)]
#[template(path = "one_shot.html", config = "src/dashboard/askama.toml")]
struct KeyPage<'a> {
    visit: &'a Visit,
    key: String,
    job: NameLink,
    /// `None` once it has been cancelled, or has succeeded and is not kept.
    one_shot: Option<OneShotView>,
    history: History<'a>,
}

struct Tab {
    label: &'static str,
    count: Option<u64>,
    link: Link,
    state: Option<OneShotState>,
}

impl ListPage<'_> {
    /// Whether an empty list of all states leaves out kept successes.
    fn has_only_successes(&self) -> bool {
        let has_successes =
            |tab: &Tab| tab.state == Some(OneShotState::Succeeded) && tab.count > Some(0);
        self.chosen.is_none() && self.tabs.iter().any(has_successes)
    }

    fn has_uncounted_tabs(&self) -> bool {
        self.tabs.iter().any(|tab| tab.count.is_none())
    }
}

impl Tab {
    fn count_in_words(&self) -> String {
        self.count.map(capped).unwrap_or_default()
    }
}

struct OneShotView {
    job: NameLink,
    key: NameLink,
    badge: Badge,
    priority: Option<&'static str>,
    due: When,
    next_run: Option<When>,
    hold: Option<Hold>,
    attempts: u32,
    has_succeeded: bool,
    progress: Option<ProgressBar>,
    payload: Option<Excerpt>,
    checkpoint: Option<Excerpt>,
    output: Option<Excerpt>,
    error: Option<Excerpt>,
    buttons: Vec<Button>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let scope = Scope::of(visit);
    if !scope.job.is_empty() && !scope.key.is_empty() {
        return show_key(jobs, visit, scope);
    }
    let health = jobs.health()?;
    let choices = scope.job_choices(&health, is_on_demand)?;
    let state = chosen_state(visit)?;
    let list = jobs.one_shots(&one_page(in_state(scope.query(), state), visit)?)?;
    if list.items.is_empty()
        && let Some(earlier) = page_before(visit)
    {
        return Ok(redirect(visit, &earlier));
    }

    let all = Tab { label: "All", count: None, link: scope.link("one-shots"), state: None };
    let mut tabs = vec![all];
    let counts = count_states(jobs, scope)?;
    for (name, state) in STATES {
        tabs.push(Tab {
            label: Badge::of_one_shot(state).label,
            count: counts.iter().find(|(counted, _)| *counted == state).map(|&(_, count)| count),
            link: scope.link("one-shots").with("state", name),
            state: Some(state),
        });
    }
    // A state is left uncounted only where there are more one-shots than any count shows.
    // A list with no state has kept successes only under an exact key.
    let is_in_all =
        |tab: &&Tab| tab.state != Some(OneShotState::Succeeded) || !scope.key.is_empty();
    let total: Option<u64> = tabs[1..].iter().filter(is_in_all).map(|tab| tab.count).sum();
    tabs[0].count = Some(total.unwrap_or(MOST_COUNTED));
    let mut listed = tabs.iter().filter(|tab| state.is_none() || tab.state == state);
    let may_retry = listed.any(|tab| tab.state.is_some_and(can_retry) && tab.count > Some(0))
        || list.items.iter().any(|one_shot| can_retry(one_shot.state));

    let chosen = state;
    let state = visit.query.get("state").unwrap_or_default();
    let mut bulk = Vec::new();
    if !scope.job.is_empty() && !list.items.is_empty() {
        let open = |label, page| Button::open(label, scope.link(page).with("state", state));
        bulk.extend(may_retry.then(|| open("Retry all", "retry-all")));
        bulk.push(open("Cancel all", "cancel-all").danger());
    }
    let running = runs_of(jobs, &list.items)?;
    let row = |(index, one_shot): (usize, &OneShotStatus)| {
        let job = health.iter().find(|job| job.name == one_shot.job);
        let buttons = offer_in_row(visit, index, controls(one_shot));
        OneShotView::new(one_shot, job, &running, buttons, visit)
    };
    let page = ListPage {
        visit,
        scope,
        state,
        chosen,
        jobs: choices,
        tabs,
        bulk: offer(visit, bulk),
        rows: list.items.iter().enumerate().map(row).collect(),
        pager: Pager::by_cursor(visit.here(), list.next),
    };
    Ok(html(StatusCode::OK, &page))
}

/// Counts the one-shots in each state, and leaves out the states that would be slow to count.
fn count_states(jobs: &Jobs, scope: Scope<'_>) -> Result<Vec<(OneShotState, u64)>, Error> {
    let has_prefix = !scope.prefix.is_empty();
    if has_prefix && jobs.count_one_shots(&scope.query(), MOST_KEYS_READ)? == MOST_KEYS_READ {
        return Ok(Vec::new());
    }
    let count = |state| jobs.count_one_shots(&scope.query().state(state), MOST_COUNTED);
    let retrying = count(OneShotState::Retrying)?;
    let mut counts = vec![
        (OneShotState::Failed, count(OneShotState::Failed)?),
        (OneShotState::Retrying, retrying),
        (OneShotState::Running, count(OneShotState::Running)?),
        (OneShotState::Succeeded, count(OneShotState::Succeeded)?),
    ];
    // The waiting share an index with the retrying, so counting them may read all the retrying.
    if has_prefix || retrying < MOST_COUNTED {
        counts.push((OneShotState::Waiting, count(OneShotState::Waiting)?));
    }
    Ok(counts)
}

fn show_key(jobs: &Jobs, visit: &Visit, scope: Scope<'_>) -> Handled {
    let job = find_job(jobs, scope.job)?;
    let found = jobs.one_shots(&scope.query())?;
    let running = runs_of(jobs, &found.items)?;
    let view = |it| OneShotView::new(it, Some(&job), &running, offer(visit, controls(it)), visit);
    let page = KeyPage {
        visit,
        key: name(scope.key),
        job: NameLink::job(scope.job),
        one_shot: found.items.first().map(view),
        history: History::load(jobs, visit, scope.query().of_triggers(false))?,
    };
    Ok(html(StatusCode::OK, &page))
}

/// The runs in progress that may be those of these one-shots.
fn runs_of(jobs: &Jobs, one_shots: &[OneShotStatus]) -> Result<Vec<ActiveRun>, Error> {
    if !one_shots.iter().any(|one_shot| one_shot.state == OneShotState::Running) {
        return Ok(Vec::new());
    }
    let mut runs = jobs.running()?;
    runs.retain(|run| !run.is_trigger && !run.abandoned && !run.cancelled);
    Ok(runs)
}

pub(crate) fn can_retry(state: OneShotState) -> bool {
    matches!(state, OneShotState::Failed | OneShotState::Retrying)
}

fn controls(OneShotStatus { job, key, state, .. }: &OneShotStatus) -> Vec<Button> {
    let mut buttons = Vec::new();
    if can_retry(*state) {
        buttons.push(Button::post("Retry", Link::for_key("retry", job, key)));
    }
    buttons.push(Button::open("Cancel", Link::for_key("cancel", job, key)).danger());
    buttons
}

impl OneShotView {
    fn new(
        one_shot: &OneShotStatus,
        health: Option<&JobHealth>,
        running: &[ActiveRun],
        buttons: Vec<Button>,
        visit: &Visit,
    ) -> Self {
        let OneShotStatus { job, key, state, .. } = one_shot;
        let run = match state {
            OneShotState::Running => running.iter().find(|run| run.job == *job && run.key == *key),
            _ => None,
        };
        Self {
            job: NameLink::job(job),
            key: NameLink::one_shot(job, key),
            badge: Badge::of_one_shot(*state),
            priority: match one_shot.priority {
                Priority::High => Some("High"),
                Priority::Normal => None,
                Priority::Low => Some("Low"),
            },
            due: When::new(one_shot.due_at, visit.now),
            next_run: When::next_run(one_shot.next_run, visit.now),
            hold: if one_shot.next_run.is_some() { health.and_then(Hold::on_work) } else { None },
            attempts: one_shot.attempts,
            payload: Excerpt::of_payload(&one_shot.payload),
            has_succeeded: *state == OneShotState::Succeeded,
            progress: run.and_then(|run| ProgressBar::of(run, visit.now)),
            checkpoint: one_shot.checkpoint.as_deref().and_then(Excerpt::of_payload),
            output: one_shot.output.as_deref().and_then(Excerpt::of_payload),
            error: one_shot.error.as_deref().map(Excerpt::of),
            buttons,
        }
    }
}
