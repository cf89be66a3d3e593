//! One-shots, by job, group, state and key.

use askama::Template;
use http::StatusCode;

use super::filter::{Choice, STATES, Scope, chosen_state, in_state};
use super::history::History;
use super::known_groups::KnownGroups;
use super::lookup::find_job;
use super::paging::{Pager, one_page, page_before};
use super::state_counts::count_states;
use crate::dashboard::view::button::{Button, group_pause_control, offer, offer_in_row};
use crate::dashboard::view::format::{Excerpt, MOST_COUNTED, capped, name};
use crate::dashboard::view::group::GroupView;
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
use crate::jobs::{ActiveRun, GroupStatus, JobHealth, Jobs, OneShotState, OneShotStatus, Priority};

#[derive(Template)]
#[template(path = "one_shots.html", config = "src/dashboard/askama.toml")]
struct ListPage<'a> {
    visit: &'a Visit,
    scope: Scope<'a>,
    state: &'a str,
    chosen: Option<OneShotState>,
    jobs: Vec<Choice>,
    group: Option<ChosenGroup>,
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

struct ChosenGroup {
    name: String,
    /// `None` if it has no one-shots and is not paused.
    view: Option<GroupView>,
    all_groups: Link,
    buttons: Vec<Button>,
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

    /// The field that keeps a group which a text box cannot, since that drops line breaks.
    fn hidden_group(&self) -> Option<String> {
        let group = self.scope.group;
        group.contains(['\r', '\n']).then(|| Link::for_group("", "", group).query.to_string())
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
    group: Option<NameLink>,
    /// The job and the group that it waits for.
    after_group: Option<(NameLink, NameLink)>,
    badge: Badge,
    priority: Option<&'static str>,
    due: When,
    next_run: Option<When>,
    hold: Option<Hold>,
    attempts: u32,
    has_succeeded: bool,
    progress: Option<ProgressBar>,
    payload: Option<Excerpt>,
    headers: Vec<Excerpt>,
    checkpoint: Option<Excerpt>,
    output: Option<Excerpt>,
    error: Option<Excerpt>,
    buttons: Vec<Button>,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let scope = Scope::of(visit);
    if !scope.job.is_empty() && !scope.key.is_empty() {
        return show_key(jobs, visit, Scope { group: "", ..scope });
    }
    // A group belongs to one job, so choosing all jobs leaves it.
    if scope.job.is_empty() && !scope.group.is_empty() {
        return Ok(redirect(visit, &visit.here().without("group")));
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

    let mut groups = KnownGroups::new(jobs);
    let status = if scope.group.is_empty() { None } else { groups.get(scope.job, scope.group)? };
    let counts = count_states(jobs, scope, status)?;
    let group = match health.iter().find(|job| job.name == scope.job) {
        Some(job) => chosen_group(jobs, job, status, visit)?,
        None => None,
    };

    let all = Tab { label: "All", count: None, link: scope.link("one-shots"), state: None };
    let mut tabs = vec![all];
    for (name, state) in STATES {
        // A kept success is in no group.
        if state == OneShotState::Succeeded && group.is_some() {
            continue;
        }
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
        OneShotView::load(one_shot, job, &running, &mut groups, buttons, visit)
    };
    let page = ListPage {
        visit,
        scope,
        state,
        chosen,
        jobs: choices,
        group,
        tabs,
        bulk: offer(visit, bulk),
        rows: list.items.iter().enumerate().map(row).collect::<Result<_, _>>()?,
        pager: Pager::by_cursor(visit.here(), list.next),
    };
    Ok(html(StatusCode::OK, &page))
}

/// The group that the list is narrowed to. It can be paused though it has no one-shots.
fn chosen_group(
    jobs: &Jobs,
    job: &JobHealth,
    status: Option<&GroupStatus>,
    visit: &Visit,
) -> Result<Option<ChosenGroup>, Error> {
    let Some(group) = visit.query.get("group") else { return Ok(None) };
    let is_paused = status.is_some_and(|status| status.paused);
    let pause = is_on_demand(job).then(|| group_pause_control(&job.name, group, is_paused));
    let view = |status| GroupView::load(jobs, job, status, Vec::new(), visit);
    Ok(Some(ChosenGroup {
        name: name(group),
        view: status.map(view).transpose()?,
        all_groups: Link::for_job("groups", &job.name),
        buttons: offer(visit, pause),
    }))
}

fn show_key(jobs: &Jobs, visit: &Visit, scope: Scope<'_>) -> Handled {
    let job = find_job(jobs, scope.job)?;
    let found = jobs.one_shots(&scope.query())?;
    let running = runs_of(jobs, &found.items)?;
    let view = |one_shot| {
        let (groups, buttons) = (&mut KnownGroups::new(jobs), offer(visit, controls(one_shot)));
        OneShotView::load(one_shot, Some(&job), &running, groups, buttons, visit)
    };
    let page = KeyPage {
        visit,
        key: name(scope.key),
        job: NameLink::job(scope.job),
        one_shot: found.items.first().map(view).transpose()?,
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
    fn load(
        one_shot: &OneShotStatus,
        health: Option<&JobHealth>,
        running: &[ActiveRun],
        groups: &mut KnownGroups<'_>,
        buttons: Vec<Button>,
        visit: &Visit,
    ) -> Result<Self, Error> {
        let OneShotStatus { job, key, state, .. } = one_shot;
        let run = match state {
            OneShotState::Running => running.iter().find(|run| run.job == *job && run.key == *key),
            _ => None,
        };
        let hold = match health.and_then(Hold::on_work) {
            _ if one_shot.next_run.is_none() => None,
            None => groups.hold_on(one_shot)?,
            on_job => on_job,
        };
        let awaited =
            |(job, group): &(String, String)| (NameLink::job(job), NameLink::group(job, group));
        Ok(Self {
            job: NameLink::job(job),
            key: NameLink::one_shot(job, key),
            group: one_shot.group.as_deref().map(|group| NameLink::group(job, group)),
            after_group: one_shot.after_group.as_ref().map(awaited),
            badge: Badge::of_one_shot(*state),
            priority: match one_shot.priority {
                Priority::High => Some("High"),
                Priority::Normal => None,
                Priority::Low => Some("Low"),
            },
            due: When::new(one_shot.due_at, visit.now),
            next_run: When::next_run(one_shot.next_run, visit.now),
            hold,
            attempts: one_shot.attempts,
            payload: Excerpt::of_payload(&one_shot.payload),
            headers: one_shot.headers.iter().map(Excerpt::of_header).collect(),
            has_succeeded: *state == OneShotState::Succeeded,
            progress: run.and_then(|run| ProgressBar::of(run, visit.now)),
            checkpoint: one_shot.checkpoint.as_deref().and_then(Excerpt::of_payload),
            output: one_shot.output.as_deref().and_then(Excerpt::of_payload),
            error: one_shot.error.as_deref().map(Excerpt::of),
            buttons,
        })
    }
}
