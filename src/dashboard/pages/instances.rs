//! The live processes, with their jobs and their runs.

use askama::Template;
use http::StatusCode;

use super::paging::Pager;
use crate::dashboard::view::format::{counted, name, quoted};
use crate::dashboard::view::hold::cannot_run;
use crate::dashboard::view::runs::{ActiveRows, NameLink};
use crate::dashboard::view::time::When;
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;
use crate::jobs::{Instance, JobHealth, Jobs};

const MOST_JOBS_NAMED: usize = 30;

#[derive(Template)]
#[template(path = "instances.html", config = "src/dashboard/askama.toml")]
struct InstancesPage<'a> {
    visit: &'a Visit,
    summary: String,
    cards: Vec<InstanceCard>,
    /// Runs whose process sends no heartbeat.
    orphans: ActiveRows,
    pager: Pager,
}

struct InstanceCard {
    name: String,
    started: When,
    last_seen: When,
    jobs: Vec<NameLink>,
    more_jobs: usize,
    /// Says which jobs abandoned code keeps it from running.
    blocked: Option<String>,
    running: ActiveRows,
}

pub(crate) fn show(jobs: &Jobs, visit: &Visit) -> Handled {
    let (mut instances, running) = (jobs.instances()?, jobs.running()?);
    let health = jobs.health()?;
    let stuck = running.iter().filter(|run| run.timed_out || run.abandoned);
    let stuck: Vec<_> = stuck.map(|run| &run.instance).collect();
    instances.sort_by_cached_key(|it| (!stuck.contains(&&it.name), it.name.clone()));
    let (pager, shown) = Pager::by_number(visit, &instances);

    let card = |instance: &Instance| InstanceCard {
        name: name(&instance.name),
        started: When::new(instance.started_at, visit.now),
        last_seen: When::new(instance.last_seen, visit.now),
        jobs: instance.jobs.iter().take(MOST_JOBS_NAMED).map(|job| NameLink::job(job)).collect(),
        more_jobs: instance.jobs.len().saturating_sub(MOST_JOBS_NAMED),
        blocked: blocked_jobs(instance, &health),
        running: ActiveRows::new(running.iter().filter(|run| run.instance == instance.name), visit),
    };
    let orphans = running.iter().filter(|run| instances.iter().all(|it| it.name != run.instance));
    let page = InstancesPage {
        visit,
        summary: format!(
            "{}, with {} in progress",
            counted(instances.len() as u64, "live instance"),
            counted(running.len() as u64, "run"),
        ),
        cards: shown.iter().map(card).collect(),
        orphans: ActiveRows::new(orphans, visit),
        pager,
    };
    Ok(html(StatusCode::OK, &page))
}

fn blocked_jobs(instance: &Instance, health: &[JobHealth]) -> Option<String> {
    let blocked = health.iter().filter(|job| job.blocked_on.contains(&instance.name));
    let names: Vec<_> = blocked.map(|job| quoted(&job.name)).collect();
    let work = match names.len() {
        0 => return None,
        1..=MOST_JOBS_NAMED => names.join(" or "),
        count => counted(count as u64, "job"),
    };
    Some(cannot_run(std::slice::from_ref(&instance.name), &work))
}
