//! Runs that pass their timeouts.

use std::sync::Arc;
use std::time::Duration;

use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::run::Stop;
use crate::jobs::model::time::earlier;
use crate::jobs::model::verdict::{Started, timed_out};
use crate::jobs::runner::core::claims::{Body, Held, Stage};
use crate::jobs::runner::core::event::{Action, ClaimId, Incident};
use crate::jobs::runner::core::state::Core;

/// How long to wait for a timed-out async body to be dropped before marking its run as timed out.
/// If it is dropped by then, its outcome records the failure and no mark is written.
const TIME_TO_DROP: Duration = Duration::from_millis(100);

impl Core {
    /// A run that overruns is asked to stop, then counted as failed, and then perhaps abandoned.
    pub(super) fn pass_deadline(&mut self, id: ClaimId) {
        let Some(Held { stage: Stage::Running(body), claim, spec, .. }) = self.claims.get(id)
        else {
            return;
        };
        let (body, claim, spec) = (*body, Arc::clone(claim), Arc::clone(spec));
        let timeout = spec.timeout.unwrap_or_default();
        let abandon_at = spec.abandon_after.map(|grace| body.since.after(timeout).after(grace));
        if !body.has_timed_out {
            self.claims.set_stage(id, Stage::Running(Body { has_timed_out: true, ..body }));
            self.log(Incident::Overran(id, claim.work.clone(), timeout));
            self.actions.push(Action::Stop(id, Stop::Timeout));
        } else if abandon_at.is_some_and(|at| at <= self.now) {
            let (at, duration) = (body.started_at, body.since.until(self.now));
            let started =
                Started { claim: &claim, at, duration, instance: &self.settings.instance };
            let completion = started.abandoned(&spec.retry);
            self.log_given_up(id, &completion);
            self.outcomes.push(id, completion);
            return self.ignore_body(id);
        }
        let dropped_by =
            (spec.is_async && !body.has_timed_out).then(|| self.now.after(TIME_TO_DROP));
        if let Some(next) = earlier(abandon_at, dropped_by) {
            self.timeouts.bring_forward(id, next);
        }
        if dropped_by.is_none() {
            self.outcomes.push(id, timed_out(&claim, timeout));
        }
    }

    pub(super) fn log_given_up(
        &mut self,
        id: ClaimId,
        Completion { work, verdict, report, .. }: &Completion,
    ) {
        let reason = report.as_ref().and_then(|report| report.error.clone()).unwrap_or_default();
        self.log(Incident::GaveUp(
            id,
            work.clone(),
            reason,
            matches!(verdict, Verdict::Retry { .. }),
        ));
    }
}
