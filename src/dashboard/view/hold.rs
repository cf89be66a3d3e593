//! Why work that is due will not run yet.

use super::format::{name, quoted};
use super::status::Badge;
use crate::dashboard::web::visit::Notice;
use crate::jobs::{GroupStatus, Health, JobHealth};

/// A notice travels in a cookie, which has room for only a few long names.
const MOST_INSTANCES_NAMED: usize = 2;

#[derive(Clone)]
pub(crate) struct Hold {
    /// Shown in place of a next run's time.
    pub label: &'static str,
    pub sentence: String,
}

impl Hold {
    /// What holds back the job's one-shots, triggers and scheduled runs.
    pub fn on_work(job: &JobHealth) -> Option<Self> {
        if job.state != Health::Paused {
            return Self::on_requested_run(job);
        }
        let name = quoted(&job.name);
        let mut sentence = if job.has_own_pause() {
            format!("{name} is paused, so nothing runs until it is resumed.")
        } else {
            format!("All jobs are paused, so {name} waits until all are resumed.")
        };
        if let Some(other) = Self::on_requested_run(job) {
            sentence = format!("{sentence} {}", other.sentence);
        }
        Some(Self { label: Badge::of_pause(job).label, sentence })
    }

    /// What holds back a recurring job's "Run now", which a pause does not.
    pub fn on_requested_run(job: &JobHealth) -> Option<Self> {
        let name = quoted(&job.name);
        if job.runners == 0 {
            let sentence =
                format!("No live process has added {name}, so nothing runs until one does.");
            Some(Self { label: "No runner", sentence })
        } else if job.is_blocked() {
            Some(Self { label: "Blocked", sentence: cannot_run(&job.blocked_on, &name) })
        } else {
            None
        }
    }

    /// What holds back the job's `next_run`. A paused job has one only on request.
    pub fn on_next_run(job: &JobHealth) -> Option<Self> {
        job.next_run?;
        if job.unreadable_schedule.is_some() {
            return Some(Self::unreadable());
        }
        Self::on_requested_run(job)
    }

    pub fn on_paused_group(group: &GroupStatus) -> Option<Self> {
        let sentence = "The group is paused, so none of it runs until it is resumed.".to_owned();
        group.paused.then_some(Self { label: "Group paused", sentence })
    }

    /// What holds back the group's one-shot with this key.
    pub fn on_member(group: &GroupStatus, key: &str) -> Option<Self> {
        let holder = group.held_by.as_deref().filter(|holder| *holder != key);
        Self::on_paused_group(group).or_else(|| holder.map(Self::behind))
    }

    /// For a group in order, whose one-shot `holder` is a dead letter or waits for a retry.
    pub fn behind(holder: &str) -> Self {
        let sentence =
            format!("The rest of the group waits for {}, which has failed.", quoted(holder));
        Self { label: "Group held", sentence }
    }

    /// What holds back a one-shot that waits for the end of this group.
    pub fn on_waiter(awaited: &GroupStatus) -> Option<Self> {
        let (group, job) = (quoted(&awaited.name), quoted(&awaited.job));
        let sentence = format!("It waits until the group {group} of {job} has ended.");
        (awaited.waiting + awaited.running > 0).then_some(Self { label: "After a group", sentence })
    }

    pub fn paused_trigger() -> Self {
        let sentence = "The trigger is paused, so nothing runs until it is resumed.".to_owned();
        Self { label: "Paused", sentence }
    }

    /// For a schedule that this process cannot read. Another may have the zone that it lacks.
    pub fn unreadable() -> Self {
        let sentence = "It runs only in a process that can read its schedule.".to_owned();
        Self { label: "Unknown", sentence }
    }
}

/// Says that an action was done, and why nothing will run yet if that is so.
pub(crate) fn done_unless_held(done: String, hold: Option<Hold>) -> Notice {
    match hold {
        Some(hold) => Notice::HeldBack(format!("{done} {}", hold.sentence)),
        None => Notice::Done(done),
    }
}

/// Says that abandoned code keeps these processes from running `work`.
pub(crate) fn cannot_run(instances: &[String], work: &str) -> String {
    let (who, restart) = match instances {
        [only] => (name(only), "it is restarted"),
        _ if instances.len() > MOST_INSTANCES_NAMED => {
            (format!("{} and {} others", name(&instances[0]), instances.len() - 1), "they restart")
        }
        _ => (Vec::from_iter(instances.iter().map(|it| name(it))).join(" and "), "they restart"),
    };
    format!("{who} cannot run {work} until {restart}, or the abandoned code returns.")
}
