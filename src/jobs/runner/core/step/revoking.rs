//! Claims whose work has changed, been deleted or been abandoned since they were made.

use std::collections::HashMap;
use std::sync::Arc;

use crate::jobs::model::run::Stop;
use crate::jobs::model::work::{Detachment, Token, WorkId};
use crate::jobs::runner::core::added_jobs::JobId;
use crate::jobs::runner::core::claims::{Body, Held, Stage};
use crate::jobs::runner::core::event::{Action, ClaimId, WorkSelection};
use crate::jobs::runner::core::state::Core;
use crate::jobs::store::queue::DetachedLease;

impl Core {
    /// Gives back the selected claims that have not started. If a call to claim is under way, any
    /// selected work in its reply is given back too.
    pub(super) fn release_outdated(
        &mut self,
        job: JobId,
        name: &Arc<str>,
        selection: &WorkSelection,
    ) {
        let is_selected = |&id: &ClaimId| {
            self.claims.get(id).is_some_and(|it| it.job == job && selection.covers(&it.claim.work))
        };
        let unstarted = self.starts.claims_of(job).chain(self.suspect.holder());
        for id in Vec::from_iter(unstarted.filter(is_selected)) {
            self.release(id);
        }
        for call in &mut self.claim_calls {
            call.note_outdated(name, selection);
        }
    }

    /// Acts on the detached leases that this process holds, or that a claim under way may bring.
    pub(super) fn note_detached(&mut self, leases: &[DetachedLease]) {
        if leases.is_empty() {
            return;
        }
        let by_lease: HashMap<_, _> =
            leases.iter().map(|it| ((&it.work, it.token), it.detachment)).collect();
        let mut held = Vec::new();
        for (id, Held { claim, .. }) in self.claims.iter() {
            held.extend(
                by_lease.get(&(&claim.work, claim.token)).map(|&detachment| (id, detachment)),
            );
        }
        held.sort_unstable_by_key(|&(id, _)| id);
        for (id, detachment) in held {
            self.detach(id, detachment);
        }
        for call in &mut self.claim_calls {
            call.note_detached(leases);
        }
    }

    /// Gives back a claim whose work has been deleted. If its run has already started, it is
    /// stopped only when the deletion was a `cancel`.
    pub(super) fn detach(&mut self, id: ClaimId, detachment: Detachment) {
        self.release(id);
        if let Some(Stage::Running(body)) = self.claims.stage(id)
            && detachment.is_cancelled
            && !body.is_cancelled
        {
            self.claims.set_stage(id, Stage::Running(Body { is_cancelled: true, ..body }));
            self.actions.push(Action::Stop(id, Stop::Revoked));
        }
    }

    pub(super) fn note_abandoned(&mut self, work: &WorkId, token: Token) {
        let is_it = |(_, held): &(_, &Held)| held.claim.token == token && held.claim.work == *work;
        let found = self.claims.iter().find(is_it).map(|(id, _)| id);
        if let Some(id) = found {
            self.abandon(id);
        }
    }

    /// The claim's lease has been taken away. Its run is asked to stop, and its outcome is ignored.
    pub(super) fn abandon(&mut self, id: ClaimId) {
        self.leases.remove(id);
        self.ignore_body(id);
        self.note_lapsed(id);
    }

    pub(super) fn ignore_body(&mut self, id: ClaimId) {
        let Some(&Held { stage: Stage::Running(body), job, .. }) = self.claims.get(id) else {
            return;
        };
        self.claims.set_stage(id, Stage::Abandoned(body));
        self.timeouts.remove(id);
        self.suspect.vacate(id);
        self.actions.push(Action::Stop(id, Stop::Revoked));
        self.offer_turns(job);
    }
}
