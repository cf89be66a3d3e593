//! A group, as its row in a list and the page of its one-shots show it.

use super::button::Button;
use super::format::{Excerpt, capped, quoted, sentence};
use super::group_cause::GroupCause;
use super::runs::NameLink;
use super::status::{Badge, Tone};
use super::time::When;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{GroupStatus, Health, JobHealth, Jobs, OneShotState};

pub(crate) struct GroupView {
    pub name: NameLink,
    pub badge: Badge,
    /// A sentence for each thing that it waits for.
    pub causes: String,
    /// The error of the dead letter or retry that holds it.
    pub error: Option<Excerpt>,
    pub waiting: String,
    pub running: String,
    pub failed: String,
    /// `None` if it has no dead letters.
    pub dead_letters: Option<Link>,
    pub buttons: Vec<Button>,
}

impl GroupView {
    pub fn load(
        jobs: &Jobs,
        job: &JobHealth,
        group: &GroupStatus,
        buttons: Vec<Button>,
        visit: &Visit,
    ) -> Result<Self, Error> {
        let causes = GroupCause::all(jobs, job, group, visit.now)?;
        let relative = |time| When::new(time, visit.now).relative;
        let sentences = causes.iter().map(|cause| sentence(&cause.in_words(quoted, relative)));
        let name = NameLink::group(&group.job, &group.name);
        Ok(Self {
            badge: badge_of(job, group, causes.first()),
            causes: Vec::from_iter(sentences).join(" "),
            error: causes.iter().find_map(GroupCause::error).map(Excerpt::of),
            waiting: capped(group.waiting),
            running: capped(group.running),
            failed: capped(group.failed),
            dead_letters: (group.failed > 0).then(|| name.link.clone().with("state", "failed")),
            name,
            buttons,
        })
    }
}

fn badge_of(job: &JobHealth, group: &GroupStatus, first_cause: Option<&GroupCause>) -> Badge {
    match first_cause {
        Some(GroupCause::Paused) => Badge::of_health(Health::Paused),
        Some(GroupCause::JobPaused) => Badge { label: "Job paused", tone: Tone::Quiet },
        Some(GroupCause::AllPaused) => Badge::of_pause(job),
        Some(GroupCause::NoRunner) => Badge::of_health(Health::NoRunner),
        Some(GroupCause::DeadLetter { .. }) => Badge { label: "Held", tone: Tone::Bad },
        Some(GroupCause::Retry { .. }) => Badge::of_one_shot(OneShotState::Retrying),
        Some(GroupCause::Running { .. }) => Badge::of_one_shot(OneShotState::Running),
        None if group.waiting == 0 => Badge::of_one_shot(OneShotState::Failed),
        Some(GroupCause::NotDue { .. } | GroupCause::Turn) | None => {
            Badge::of_one_shot(OneShotState::Waiting)
        }
    }
}
