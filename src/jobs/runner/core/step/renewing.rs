//! Renewing leases, and stopping the runs whose leases are not renewed in time.

use crate::error::Error;
use crate::jobs::model::run::Stop;
use crate::jobs::model::time::earlier;
use crate::jobs::runner::core::claims::{Held, Stage};
use crate::jobs::runner::core::event::{Action, Call, ClaimId, Incident, Lane};
use crate::jobs::runner::core::state::Core;
use crate::jobs::store::client::renew::Renewal;
use crate::jobs::store::queue::HeldLease;
use crate::time::Deadline;

impl Core {
    pub(super) fn stop_lapsed_runs(&mut self) {
        for id in self.leases.take_lapsed(self.now) {
            self.note_lapsed(id);
        }
    }

    pub(super) fn note_lapsed(&mut self, id: ClaimId) {
        let Some(held @ &Held { job, stage, .. }) = self.claims.get(id) else { return };
        match stage {
            Stage::Unstarted => self.release(id),
            Stage::Running(_) => {
                self.log(Incident::LeaseLapsed(id, held.claim.work.clone()));
                self.actions.push(Action::Stop(id, Stop::Lapsed));
            }
            Stage::Unwritten => {
                self.claims.set_stage(id, Stage::Lapsed);
                self.offer_claim_turn(job);
            }
            Stage::Abandoned(_) | Stage::Releasing | Stage::Lapsed => {}
        }
    }

    pub(super) fn next_renewal(&self) -> Option<Deadline> {
        let call = self.leases.next_call(self.now);
        earlier(call.map(|at| self.after_back_off(Lane::Renewals, at)), self.leases.next_lapse())
    }

    pub(super) fn send_renewals(&mut self) {
        if self.is_backing_off(Lane::Renewals) {
            return;
        }
        // After a shutdown, the leases of unwritten outcomes are not renewed. Otherwise an outcome
        // that can never be written would keep the executor from terminating.
        let is_wanted =
            |id| !self.is_closed || !self.claims.stage(id).is_some_and(Stage::has_ended);
        let ids = self.leases.start_call(self.now, is_wanted);
        if ids.is_empty() {
            return;
        }
        let lease_of = |id| {
            let Held { claim, spec, .. } = self.claims.get(id).expect("a lease is a claim's");
            let must_be_valid = spec.limits.max_running.is_some();
            HeldLease {
                work: claim.work.clone(),
                token: claim.token,
                is_detached: false,
                must_be_valid,
            }
        };
        self.actions.push(Action::Call(Call::Renew(ids.into_iter().map(lease_of).collect())));
    }

    pub(super) fn renewed(&mut self, reply: Result<Vec<Renewal>, Error>) {
        let (ids, sent_at) = self.leases.end_call();
        let Some(results) = self.note_reply(Lane::Renewals, reply) else {
            return self.leases.retry(ids);
        };
        for (id, result) in ids.into_iter().zip(results) {
            if !self.leases.contains(id) {
                continue;
            }
            match result {
                Renewal::Renewed => self.leases.keep(id, sent_at),
                Renewal::Detached(detachment) => {
                    self.leases.keep(id, sent_at);
                    self.detach(id, detachment);
                }
                Renewal::Locked => self.leases.note_locked(id, self.now),
                Renewal::TooLate => {
                    let was_known = self.leases.has_lapsed(id);
                    self.leases.remove(id);
                    if !was_known {
                        self.note_lapsed(id);
                    }
                }
                Renewal::Lost => self.abandon(id),
            }
        }
    }
}
