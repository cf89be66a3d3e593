//! Telling the store that this process is live, and what it is running.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::process::Maintained;
use crate::error::Error;
use crate::jobs::model::claim::ClaimId;
use crate::jobs::model::progress::Progress;
use crate::jobs::model::time::LARGEST_STEP_BACK;
use crate::jobs::model::work::Token;
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::fleet::{Blocks, heartbeat_interval};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::jobs::system;
use crate::time::{Moment, nanos_of};

#[derive(Default)]
pub(crate) struct Heartbeat {
    last_beat: Option<Instant>,
    live: Vec<Token>,
    store_time: Option<Moment>,
    /// Another process may have deleted this one's rows while it seemed dead.
    must_register_again: bool,
    runs_version: u64,
    /// The runs that the store has, each with whether it was then abandoned, what it blocked and
    /// how far it had come.
    published: BTreeMap<ClaimId, (bool, Option<Blocks>, Option<Progress>)>,
    /// Ids that a failed call may have written.
    maybe_published: BTreeSet<ClaimId>,
}

/// What a heartbeat found.
#[derive(Clone, Copy, Default)]
pub(super) struct FleetNews {
    /// A process has come or gone.
    pub peers_changed: bool,
    pub clock_was_corrected: bool,
    pub has_departed: bool,
}

impl Heartbeat {
    pub(super) fn beat_if_due(
        &mut self,
        client: &StoreClient,
        process: &dyn Maintained,
    ) -> Result<FleetNews, Error> {
        let is_due =
            self.last_beat.is_none_or(|at| system::elapsed(at) >= heartbeat_interval(client.lease));
        if !is_due || (self.last_beat.is_none() && process.jobs_after("", 1).is_empty()) {
            return Ok(FleetNews::default());
        }
        let began = system::instant();
        let peers =
            client.store.register(Purpose::Maintain, &client.registration(process.age(), &[]))?;
        // Another process may have deleted this one's rows while it seemed dead. It is then missing
        // from `peers.live`, unless an `add` or a heartbeat whose reply was lost has since
        // recreated its own row. So it also registers again when the store's clock has moved by a
        // lease, in either direction, since the last heartbeat.
        let has_seemed_dead =
            self.store_time.is_some_and(|at| (peers.now.wall - at).abs() >= nanos_of(client.lease));
        self.must_register_again |= has_seemed_dead || !peers.live.contains(&client.instance);
        if self.must_register_again {
            self.register_again(client, process)?;
        }
        self.last_beat = Some(began);
        let before = self.store_time.replace(peers.now.wall);
        Ok(FleetNews {
            peers_changed: std::mem::replace(&mut self.live, peers.live) != self.live,
            clock_was_corrected: before.is_some_and(|it| it - peers.now.wall > LARGEST_STEP_BACK),
            has_departed: peers.has_departed,
        })
    }

    fn register_again(
        &mut self,
        client: &StoreClient,
        process: &dyn Maintained,
    ) -> Result<(), Error> {
        let mut jobs = process.jobs_after("", LARGEST_BATCH);
        while let Some(last) = jobs.last() {
            client.store.register(Purpose::Maintain, &client.registration(process.age(), &jobs))?;
            jobs = process.jobs_after(&last.name, LARGEST_BATCH);
        }
        self.maybe_published.extend(std::mem::take(&mut self.published).into_keys());
        (self.runs_version, self.must_register_again) = (0, false);
        Ok(())
    }

    /// Writes the difference since last time, so a run that starts and ends in between costs nothing.
    pub fn publish_runs(
        &mut self,
        client: &StoreClient,
        process: &dyn Maintained,
    ) -> Result<(), Error> {
        let mut version = self.runs_version;
        let Some(mut runs) = process.runs_since(&mut version) else { return Ok(()) };
        let running: BTreeMap<_, _> =
            runs.iter().map(|run| (run.id, (run.is_abandoned, run.blocks, run.progress))).collect();
        let stored = self.published.keys().chain(&self.maybe_published);
        let ended: Vec<_> = stored.filter(|id| !running.contains_key(id)).copied().collect();
        runs.retain(|run| self.published.get(&run.id) != running.get(&run.id));
        self.maybe_published.extend(runs.iter().map(|run| run.id));
        for started in runs.chunks(LARGEST_BATCH) {
            client.store.publish_runs(client.instance, started, &[])?;
        }
        for ended in ended.chunks(LARGEST_BATCH) {
            client.store.publish_runs(client.instance, &[], ended)?;
        }
        (self.published, self.maybe_published, self.runs_version) =
            (running, BTreeSet::new(), version);
        Ok(())
    }
}
