//! What goes wrong: with processes, with the store's clock and with each call.

use std::time::Duration;

use super::checks::commit::ReplicaId;
use super::connection::Delivery;
use super::replica::LATENCY;
use super::workload::{LEASE, ON_DEMAND, RECURRING, RELEASES, chance, pick, up_to};
use super::world::{Fault, PendingWork, World, WorldEvent};
use crate::jobs::runner::core::event::Event;
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::time::{Moment, SECOND, nanos_of};

/// A paused call waits on the stack, so it cannot go on before those that paused after it.
const MOST_PAUSED_CALLS: usize = 3;

impl World {
    pub fn inject_fault(&mut self) {
        if self.is_calm {
            return;
        }
        self.after(up_to(2 * LEASE), WorldEvent::Fault);
        let (Some(id), Some(&fault)) = (self.any_live(), fastrand::choice(&self.mix.faults)) else {
            return;
        };
        let length = up_to(2 * LEASE);
        self.ledger.trace(format_args!("r{id} fault: {fault:?} {length:?}"));
        let close = |id| WorldEvent::In(id, PendingWork::Handle(Event::Close));
        match fault {
            Fault::Crash => {
                // A call that it had sent may still commit.
                self.ledger.disturb(id, Duration::MAX - self.now);
                self.exit(id);
            }
            Fault::Stall => {
                let until = &mut self.replicas[id].stalled_until;
                *until = (self.now + length).max(*until);
                self.ledger.note_stall(id, length + LATENCY);
            }
            Fault::Outage => {
                let is_total = chance(0.3);
                for id in self.live().filter(|&it| it == id || is_total).collect::<Vec<_>>() {
                    self.replicas[id].cut_off_until = self.now + length;
                }
            }
            Fault::ClockStep => self.step_clock(nanos_of(length) * pick(&[-1, 1])),
            Fault::WrongDate if !self.ledger.has_had_wrong_date => {
                let error = pick(&[-3650, -3, 3, 3650]) * 86_400 * SECOND;
                self.ledger.has_had_wrong_date = true;
                self.step_clock(error);
                self.after(length, WorldEvent::CorrectClock(-error));
            }
            Fault::WrongDate => {}
            // A replica that restarts in between may have either release.
            Fault::Deploy => {
                self.release = fastrand::usize(..RELEASES);
                for id in self.live().filter(|_| chance(0.7)).collect::<Vec<_>>() {
                    self.after(up_to(2 * LEASE), close(id));
                }
            }
            Fault::Restart => self.after(Duration::ZERO, close(id)),
            Fault::RuntimeLoss => {
                let job = pick(&[RECURRING, ON_DEMAND].concat());
                if self.replicas[id].spec(job).is_some()
                    && self.replicas[id].stalled_until < self.now
                {
                    self.replicas[id].jobs.retain(|spec| &*spec.name != job);
                    self.handle(id, Event::Retired(job.into()));
                    self.after(length / 10, WorldEvent::In(id, PendingWork::Add(job)));
                }
            }
        }
    }

    pub fn step_clock(&mut self, step: Moment) {
        self.clock_error += step;
        self.advance_to(self.now);
        self.ledger.note_clock_step(step);
    }

    /// How long a call takes to reach the store, if the world is to go on meanwhile.
    pub fn pause_of_call(&self) -> Option<Duration> {
        match self.is_calm || self.ledger.paused_calls.len() == MOST_PAUSED_CALLS {
            true => None,
            false if chance(self.mix.slow_calls) => Some(slow_call()),
            false => chance(0.3).then(|| up_to(LATENCY)),
        }
    }

    pub fn delivery_of_call(&mut self, id: ReplicaId, may_be_locked: bool) -> Delivery {
        let delivery = if self.replicas[id].cut_off_until > self.now {
            Delivery::RequestLost
        } else if !self.is_calm && chance(self.mix.failed_calls) {
            let faults = [Delivery::RequestLost, Delivery::ReplyLost, Delivery::Locked];
            pick(&faults[..2 + usize::from(may_be_locked)])
        } else {
            return Delivery::Answered;
        };
        self.ledger.trace(format_args!("r{id} call: {delivery:?}"));
        self.ledger.disturb(id, Duration::ZERO);
        delivery
    }

    pub fn delay_of_reply(&mut self, id: ReplicaId) -> Duration {
        if self.is_calm || !chance(self.mix.slow_calls) {
            return up_to(LATENCY);
        }
        let delay = slow_call();
        self.ledger.trace(format_args!("r{id} reply takes {delay:?}"));
        self.ledger.disturb(id, delay);
        delay
    }
}

fn slow_call() -> Duration {
    up_to(pick(&[CALL_DEADLINE / 20, CALL_DEADLINE]))
}
