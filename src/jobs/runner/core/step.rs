//! The step function, and what the core says of itself between steps.

use std::time::Duration;

use super::cooldown::Cooldown;
use super::event::{Action, Event, Incident, Reply, StepContext, Wakeups, WorkSelection};
use super::state::{Core, Stage};
use crate::error::Error;
use crate::jobs::model::time::ReadyAt;
use crate::jobs::store::fleet::RunInfo;

const FIRST_BACK_OFF: Duration = Duration::from_millis(25);
pub(super) const LONGEST_BACK_OFF: Duration = Duration::from_secs(2);

impl Core {
    /// Takes in one event, and adds what is then to be done to `actions`.
    pub fn step(&mut self, context: StepContext, event: Event, actions: &mut Vec<Action>) {
        std::mem::swap(&mut self.actions, actions);
        self.now = context.now;
        if let Some(now) = context.store_now {
            self.reading = (now, context.now);
        }
        if std::mem::replace(&mut self.workers, context.workers) != context.workers {
            self.on_demand.clone().iter().for_each(|job| self.use_room(job));
        }
        // After a stall this must come first, so that nothing starts on a lease that has ended.
        self.check_leases();

        match event {
            Event::Added(spec, ready_at) => self.add(spec, ready_at),
            Event::Removed(job) => self.remove(&job, true),
            Event::Retired(job) => self.remove(&job, false),
            Event::Changed(job, change) => self.apply_change(&job, change),
            Event::ChangesMissed => self.look_at_everything(),
            Event::Tick => {}
            Event::WorkerFree(wall) => self.use_worker(wall),
            Event::RunEnded(id, completion, took) => self.end_run(id, *completion, took),
            Event::Replied(Reply::Peeked(jobs, result)) => self.peeked(&jobs, result),
            Event::Replied(Reply::Claimed(request, batch)) => self.claimed(request, batch),
            Event::Replied(Reply::Renewed(result)) => self.renewed(result),
            Event::Replied(Reply::Finished(completions, result)) => {
                self.written(completions, result)
            }
            Event::Close => {
                self.is_closed = true;
                self.release_unstarted(None, &WorkSelection::All);
            }
        }

        self.watch_runs();
        self.send_renewals();
        self.send_writes();
        self.send_peek_or_claim();
        std::mem::swap(&mut self.actions, actions);
    }

    pub fn wakeups(&self) -> Wakeups {
        let worker = match self.settings.shared {
            _ if self.is_closed => ReadyAt::default(),
            // The request stays until a worker answers it, which shows how busy the workers are.
            Some(_) => ReadyAt::monotonic(self.starting.worker_requested_at.map(|_| 0)),
            None if self.starting.line.is_empty() => self.agenda.ready_at(),
            None => ReadyAt::monotonic(Some(0)),
        };
        let ticks =
            [self.next_run_check(), self.next_renewal(), self.next_write(), self.next_claim()];
        Wakeups { worker, tick: ticks.into_iter().flatten().min() }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// It is closed, and has nothing left to run, write or wait for.
    pub fn is_drained(&self) -> bool {
        self.is_closed && self.held.is_empty() && self.claiming.sent.is_none()
    }

    /// It changes whenever [`Core::runs`] gains or loses a run.
    pub fn runs_version(&self) -> u64 {
        self.starting.version
    }

    /// The runs in progress, in order of id, apart from those that were abandoned.
    pub fn runs(&self) -> Vec<RunInfo> {
        let describe = |&id| {
            let held = self.held.get(&id)?;
            let Stage::Running(progress) = held.stage else { return None };
            (!progress.is_abandoned).then(|| RunInfo {
                id,
                work: held.claim.work.clone(),
                token: held.claim.token,
                attempt: held.claim.attempt,
                started_at: progress.started_at,
                timed_out: progress.timed_out,
            })
        };
        self.starting.running.iter().filter_map(describe).collect()
    }

    /// Logs how a call went, and gives the back-off of its kind as it then stands.
    pub(super) fn note_call(&mut self, mut back_off: Cooldown, error: Option<Error>) -> Cooldown {
        if let Some(error) = error {
            // Short enough for several more tries before a lease ends.
            let lease = self.settings.shared.map_or(Duration::MAX, |shared| shared.lease);
            let wait = back_off.fail(self.now, FIRST_BACK_OFF, LONGEST_BACK_OFF.min(lease / 6));
            self.log(Incident::StoreFailed(error, wait));
        } else if back_off.reset() {
            self.log(Incident::StoreRecovered);
        }
        back_off
    }

    pub(super) fn log(&mut self, incident: Incident) {
        self.actions.push(Action::Log(incident));
    }
}
