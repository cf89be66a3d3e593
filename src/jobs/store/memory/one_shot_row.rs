//! A one-shot in memory.

use std::sync::Arc;

use crate::jobs::model::agenda::AgendaKey;
use crate::jobs::model::checkpoint::CheckpointId;
use crate::jobs::model::claim::{Claim, Verdict};
use crate::jobs::model::extras::Extras;
use crate::jobs::model::one_shot::{OneShotState, OneShotStatus, Priority};
use crate::jobs::model::query::Filter;
use crate::jobs::model::time::{ClockKind, Now, between};
use crate::jobs::model::work::{Lease, Token, WorkId};
use crate::time::{Moment, system_time_of};

pub(super) struct OneShotRow {
    pub payload: Arc<[u8]>,
    pub extras: Extras,
    /// A wall time.
    pub due_at: Moment,
    /// When it can next be claimed, when it failed, or until when its success is kept.
    pub ready: AgendaKey,
    pub priority: Priority,
    pub attempts: u32,
    pub error: Option<Arc<str>>,
    pub lease: Option<Box<Lease>>,
    pub is_replaced: bool,
    pub has_failed: bool,
    pub has_succeeded: bool,
    pub checkpoint: Option<Box<NamedCheckpoint>>,
    pub output: Option<Arc<[u8]>>,
    /// The bulk action that last retried it.
    pub retried_by: i64,
}

pub(super) struct NamedCheckpoint {
    id: CheckpointId,
    state: Option<Arc<[u8]>>,
}

impl OneShotRow {
    pub fn state(&self) -> OneShotState {
        if self.has_succeeded {
            return OneShotState::Succeeded;
        }
        OneShotState::of(self.has_failed, self.lease.is_some(), self.attempts)
    }

    pub fn passes(&self, filter: &Filter) -> bool {
        filter.state.is_none_or(|state| state == self.state())
            && !(filter.skips_succeeded && self.has_succeeded)
            && filter.has_time(Some(self.due_at))
            && filter.unchanged_since.is_none_or(|mark| self.ready.serial <= mark.0)
    }

    pub fn ready_at(&self, now: Now) -> Moment {
        now.to_wall(self.ready.clock, self.ready.at)
    }

    /// The wall time at which it can next be claimed, unless it has ended.
    pub fn next_run(&self, now: Now) -> Option<Moment> {
        (!self.state().has_ended()).then(|| self.ready_at(now))
    }

    pub fn claim(&self, work: WorkId, token: Token, now: Now) -> Claim {
        Claim {
            payload: Arc::clone(&self.payload),
            extras: self.extras.clone(),
            attempt: self.attempts.saturating_add(1),
            lateness: between(self.due_at, now.wall),
            checkpoint_id: self.checkpoint.as_ref().map(|it| it.id),
            ..Claim::new(work, token, self.due_at)
        }
    }

    pub fn checkpoint(&self) -> Option<Arc<[u8]>> {
        self.checkpoint.as_ref()?.state.clone()
    }

    /// Does nothing if the row does not name it, as after a replacement.
    pub fn set_checkpoint(&mut self, id: CheckpointId, state: &Arc<[u8]>) {
        if let Some(named) = self.checkpoint.as_mut().filter(|it| it.id == id) {
            named.state = Some(Arc::clone(state));
        }
    }

    pub fn status(&self, work: &WorkId, now: Now) -> OneShotStatus {
        let state = self.state();
        let waits = matches!(state, OneShotState::Waiting | OneShotState::Retrying);
        OneShotStatus {
            job: work.job.to_string(),
            key: work.key.to_string(),
            payload: self.payload.to_vec(),
            state,
            priority: self.priority,
            due_at: system_time_of(self.due_at),
            next_run: (waits || self.is_replaced).then(|| system_time_of(self.ready_at(now))),
            attempts: self.attempts,
            error: self.error.as_deref().map(str::to_owned),
            checkpoint: self.checkpoint().map(|state| state.to_vec()),
            output: self.output.as_deref().map(<[u8]>::to_vec),
        }
    }

    /// Applies a verdict that keeps the lease.
    pub fn mark(&mut self, verdict: &Verdict) {
        match (verdict, &mut self.lease) {
            (&Verdict::Mark(phase), Some(lease)) => lease.phase = phase,
            (&Verdict::Attach { checkpoint: id, .. }, _) if !self.is_replaced => {
                self.checkpoint
                    .get_or_insert_with(|| Box::new(NamedCheckpoint { id, state: None }));
            }
            _ => {}
        }
    }

    /// What it adds to the size of a page.
    pub fn listed_bytes(&self) -> usize {
        let error = self.error.as_ref().map_or(0, |error| error.len());
        let states = [self.checkpoint(), self.output.clone()];
        self.payload.len() + error + states.iter().flatten().map(|it| it.len()).sum::<usize>()
    }

    pub fn wait_until(&mut self, at: Moment) {
        self.ready = AgendaKey { clock: ClockKind::Monotonic, at, ..self.ready };
    }
}
