//! A one-shot in memory.

use std::sync::Arc;

use crate::jobs::model::agenda::AgendaKey;
use crate::jobs::model::checkpoint::CheckpointId;
use crate::jobs::model::claim::{Claim, Verdict};
use crate::jobs::model::extras::Extras;
use crate::jobs::model::group::{GroupId, Grouping};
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
    /// When its key was first enqueued without having started since, on the monotonic clock.
    pub waiting_since: Option<Moment>,
    pub grouped: Option<Box<Grouped>>,
}

/// The state of a one-shot that has a [`Grouping`].
pub(super) struct Grouped {
    pub grouping: Grouping,
    /// Its order of enqueueing in its group.
    pub place: i64,
    pub is_head: bool,
    /// Its place in the job's queue, while it is admitted.
    pub turn: Option<AgendaKey>,
    /// Whether its group is to be looked at when it falls due.
    pub has_timer: bool,
    /// It is a dead letter that the rest of its group wait for, so it is never dropped.
    pub holds_group: bool,
}

impl Grouped {
    pub fn new(grouping: Grouping, place: i64) -> Box<Self> {
        Box::new(Self {
            grouping,
            place,
            is_head: false,
            turn: None,
            has_timer: false,
            holds_group: false,
        })
    }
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

    pub fn grouping(&self) -> Option<&Grouping> {
        Some(&self.grouped.as_ref()?.grouping)
    }

    pub fn group(&self) -> Option<&Arc<str>> {
        self.grouping()?.own_group()
    }

    /// Whether it has a grouping, and has not been admitted since it was last written.
    pub fn is_held(&self) -> bool {
        self.grouped.as_ref().is_some_and(|it| it.turn.is_none())
    }

    /// Where it is in its agendas.
    pub fn position(&self) -> AgendaKey {
        self.grouped.as_ref().and_then(|it| it.turn).unwrap_or(self.ready)
    }

    pub fn passes(&self, filter: &Filter) -> bool {
        filter.group.as_deref().is_none_or(|name| self.group().is_some_and(|own| **own == *name))
            && filter.state.is_none_or(|state| state == self.state())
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
            group: self.group().cloned(),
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
            headers: self.extras.owned_headers(),
            state,
            priority: self.priority,
            due_at: system_time_of(self.due_at),
            next_run: (waits || self.is_replaced).then(|| system_time_of(self.ready_at(now))),
            attempts: self.attempts,
            error: self.error.as_deref().map(str::to_owned),
            checkpoint: self.checkpoint().map(|state| state.to_vec()),
            output: self.output.as_deref().map(<[u8]>::to_vec),
            group: self.group().map(|name| name.to_string()),
            after_group: self.grouping().and_then(Grouping::awaited_group).map(GroupId::to_public),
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
        self.payload.len()
            + self.extras.size()
            + error
            + states.iter().flatten().map(|it| it.len()).sum::<usize>()
    }

    pub fn wait_until(&mut self, at: Moment) {
        self.ready = AgendaKey { clock: ClockKind::Monotonic, at, ..self.ready };
    }
}
