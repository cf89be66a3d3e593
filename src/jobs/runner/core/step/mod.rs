//! The step function, which alone connects the core's parts. Each file here handles some events.

mod claiming;
mod expiring;
mod news;
mod overruns;
mod planning;
mod renewing;
mod revoking;
mod running;
mod writing;

use std::time::Duration;

use super::claim_call::{ClaimCall, Claimant};
use super::due_jobs::Clocks;
use super::event::{Action, ClaimId, Event, Incident, Lane, Reply, StepContext, Wakeups};
use super::state::Core;
use crate::error::Error;
use crate::jobs::model::time::{Now, ReadyAt};
use crate::time::Deadline;

const FIRST_BACK_OFF: Duration = Duration::from_millis(25);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(2);

impl Core {
    /// Takes in one event, and adds what is then to be done to `actions`.
    pub fn step(&mut self, context: StepContext, event: Event, actions: &mut Vec<Action>) {
        std::mem::swap(&mut self.actions, actions);
        self.now = context.now;
        if let Some(reading) = context.store_now {
            self.clock.set(reading, self.now);
        }
        if self.capacity.set_workers(context.workers) {
            self.claims.note_workers_changed();
            for job in self.peeks.on_demand() {
                self.offer_turns(job);
            }
        }
        // After a stall this must come first, so that nothing starts on a lease that has ended.
        self.stop_lapsed_runs();
        self.note_due_jobs();

        match event {
            Event::Added(spec, ready_at) => self.add(spec, ready_at),
            Event::Removed(job) => self.remove(&job),
            Event::Changed(job, change) => self.apply_change(&job, change),
            Event::ChangesMissed => self.look_at_everything(),
            Event::Recorded(records) => self.note_recorded(records),
            Event::Tick => {}
            Event::WorkerFree(wall) => self.use_worker(wall),
            Event::ClaimedOnWorker(request, batch, wall) => {
                self.claimed_on_worker(request, batch, wall)
            }
            Event::RunEnded(id, completion, took) => self.end_run(id, *completion, took),
            Event::Replied(reply) => self.take_reply(reply),
            Event::Close => {
                self.is_closed = true;
                self.release_unstarted_before(ClaimId::MAX);
            }
        }

        self.watch_runs();
        self.send_renewals();
        self.send_writes();
        self.note_due_jobs();
        self.send_peek_or_claim();
        if self.starts.has_turns()
            || self.has_claim_for_worker(self.starts.are_workers_slow(self.now))
        {
            // The request stays until a worker answers it, which shows how busy the workers are.
            self.starts.request_worker(self.now);
        }
        std::mem::swap(&mut self.actions, actions);
    }

    pub fn wakeups(&self) -> Wakeups {
        let worker = if self.is_closed {
            ReadyAt::default()
        } else if self.starts.is_worker_requested() {
            ReadyAt::monotonic(Some(0))
        } else if self.settings.claims_ahead {
            ReadyAt::default()
        } else {
            // Only workers claim here, so wake a worker directly when the next work is due.
            self.due.next_ready_at()
        };
        let ticks =
            [self.next_run_check(), self.next_renewal(), self.next_write(), self.next_claim()];
        Wakeups { worker, tick: ticks.into_iter().flatten().min() }
    }

    fn take_reply(&mut self, reply: Reply) {
        match reply {
            Reply::Peeked(peek, result) => self.peeked(&peek, result),
            Reply::Claimed(request, batch) => self.claimed_ahead(request, batch),
            Reply::Expired(request, result) => self.expired(&request, result),
            Reply::Renewed(result) => self.renewed(result),
            Reply::Finished(queue, batch, result) => self.written(queue, batch, result),
        }
    }

    fn store_now(&self) -> Now {
        self.clock.at(self.now)
    }

    fn clocks(&self) -> Clocks {
        Clocks { own: self.now, store: self.store_now() }
    }

    fn call_of(&mut self, claimant: Claimant) -> &mut ClaimCall {
        &mut self.claim_calls[claimant as usize]
    }

    /// When a call that is due `at` may be made, given the failures in its lane.
    fn after_back_off(&self, lane: Lane, at: Deadline) -> Deadline {
        at.max(self.back_offs[lane as usize].until)
    }

    fn is_backing_off(&self, lane: Lane) -> bool {
        self.after_back_off(lane, self.now) > self.now
    }

    /// Gives what a call brought. If it failed, that is logged and its lane backs off.
    fn note_reply<T>(&mut self, lane: Lane, reply: Result<T, Error>) -> Option<T> {
        let longest = self.longest_back_off();
        let back_off = &mut self.back_offs[lane as usize];
        match reply {
            Ok(value) => {
                if back_off.reset() {
                    self.log(Incident::StoreRecovered);
                }
                Some(value)
            }
            Err(error) => {
                let wait = back_off.fail(self.now, FIRST_BACK_OFF, longest);
                self.log(Incident::StoreFailed(error, wait));
                None
            }
        }
    }

    /// It is short enough for several more tries before a lease ends.
    fn longest_back_off(&self) -> Duration {
        LONGEST_BACK_OFF.min(self.settings.lease.unwrap_or(Duration::MAX) / 6)
    }

    fn log(&mut self, incident: Incident) {
        self.actions.push(Action::Log(incident));
    }
}
