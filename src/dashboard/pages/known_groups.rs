//! The groups that the one-shots on a page are in or wait for. Each is read once.

use std::collections::BTreeMap;

use crate::dashboard::view::group_cause::find_group;
use crate::dashboard::view::hold::Hold;
use crate::error::Error;
use crate::jobs::{GroupStatus, Jobs, OneShotStatus};

pub(super) struct KnownGroups<'a> {
    jobs: &'a Jobs,
    /// The keys are a job's name and a group's.
    statuses: BTreeMap<(String, String), Option<GroupStatus>>,
}

impl<'a> KnownGroups<'a> {
    pub fn new(jobs: &'a Jobs) -> Self {
        Self { jobs, statuses: BTreeMap::new() }
    }

    /// `None` if the group has no one-shots and is not paused.
    pub fn get(&mut self, job: &str, name: &str) -> Result<Option<&GroupStatus>, Error> {
        let id = (job.to_owned(), name.to_owned());
        if !self.statuses.contains_key(&id) {
            self.statuses.insert(id.clone(), find_group(self.jobs, job, name)?);
        }
        Ok(self.statuses[&id].as_ref())
    }

    /// How its own group, or the one that it waits for, holds a one-shot back.
    pub fn hold_on(&mut self, one_shot: &OneShotStatus) -> Result<Option<Hold>, Error> {
        if let Some(name) = &one_shot.group {
            let group = self.get(&one_shot.job, name)?;
            return Ok(group.and_then(|group| Hold::on_member(group, &one_shot.key)));
        }
        match &one_shot.after_group {
            Some((job, name)) => Ok(self.get(job, name)?.and_then(Hold::on_waiter)),
            None => Ok(None),
        }
    }
}
