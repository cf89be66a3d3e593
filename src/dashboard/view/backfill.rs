//! The recurring job or trigger that a backfill is for, and what is left of one.

use super::button::{Button, offer};
use super::format::{counted, quoted};
use super::hold::Hold;
use super::schedule::is_on_demand;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::visit::Visit;
use crate::error::Error;
use crate::jobs::{JobHealth, Jobs, TriggerStatus};
use crate::schedule::Schedule;

pub(crate) struct BackfillTarget {
    pub job: String,
    /// Empty for a recurring job.
    pub key: String,
    /// `None` if there is none, or it cannot be read.
    pub schedule: Option<Schedule>,
    pub left: u64,
    /// What keeps a backfill from running.
    pub hold: Option<Hold>,
}

/// A backfill that is under way.
pub(crate) struct BackfillNote {
    /// "12 runs"
    pub left: String,
    pub outlook: String,
    pub buttons: Vec<Button>,
}

impl BackfillTarget {
    pub fn of_job(jobs: &Jobs, job: &JobHealth) -> Result<Self, Error> {
        // The status counts every one-shot, so it is read only for a job that has none.
        let left = if is_on_demand(job) { 0 } else { jobs.status(&job.name)?.backfill_left };
        Ok(Self {
            job: job.name.clone(),
            key: String::new(),
            schedule: job.schedule.clone(),
            left,
            hold: Hold::on_work(job),
        })
    }

    pub fn of_trigger(trigger: &TriggerStatus, job: Option<&JobHealth>) -> Self {
        Self {
            job: trigger.job.clone(),
            key: trigger.key.clone(),
            schedule: trigger.schedule.clone(),
            left: trigger.backfill_left,
            hold: if trigger.paused {
                Some(Hold::paused_trigger())
            } else {
                job.and_then(Hold::on_work)
            },
        }
    }

    pub fn in_words(&self) -> String {
        match self.key.as_str() {
            "" => quoted(&self.job),
            key => format!("the trigger {} of {}", quoted(key), quoted(&self.job)),
        }
    }

    pub fn link(&self, page: &'static str) -> Link {
        Link::for_key(page, &self.job, &self.key)
    }

    /// The job's or the trigger's own page.
    pub fn page(&self) -> Link {
        self.link(if self.key.is_empty() { "job" } else { "trigger" })
    }

    /// The button that opens the form, unless a backfill is sure to be refused.
    pub fn button(&self) -> Option<Button> {
        let can_start = self.schedule.is_some() && self.left == 0;
        can_start.then(|| Button::open("Backfill", self.link("backfill")))
    }

    pub fn note(&self, visit: &Visit) -> Option<BackfillNote> {
        if self.left == 0 {
            return None;
        }
        let outlook = match &self.hold {
            Some(hold) => &hold.sentence,
            None => "It goes oldest first, whenever no regular run is due.",
        };
        let cancel = Button::open("Cancel backfill", self.link("cancel-backfill")).danger();
        Some(BackfillNote {
            left: counted(self.left, "run"),
            outlook: outlook.to_owned(),
            buttons: offer(visit, [cancel]),
        })
    }
}
