//! Renewing leases, and stopping the runs whose leases are not renewed in time.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::event::{Action, Call, ClaimId, Incident};
use super::state::{Core, Held, Stage};
use crate::error::Error;
use crate::jobs::model::run::Stop;
use crate::jobs::model::time::earlier;
use crate::jobs::model::work::Fenced;
use crate::jobs::store::queue::{HeldLease, LARGEST_BATCH};
use crate::time::Deadline;

/// How soon to renew again when a row was locked.
const RETRY_LOCKED: Duration = Duration::from_millis(100);

impl Core {
    /// When a run is told to stop, if its lease was last asked for at `leased_at`: early enough
    /// for it to notice before another process may take over.
    pub(super) fn lapses_at(&self, leased_at: Deadline) -> Option<Deadline> {
        self.settings.shared.map(|shared| leased_at.after(shared.lease - shared.lease / 6))
    }

    /// Plans the renewal of a lease that was asked for at `sent`, and what happens without one.
    pub(super) fn watch_lease(&mut self, sent: Deadline) {
        let renew_at = self.settings.shared.map(|shared| sent.after(shared.lease / 3));
        self.renewing.next_round = earlier(self.renewing.next_round, renew_at);
        self.renewing.check_at = earlier(self.renewing.check_at, self.lapses_at(sent));
    }

    pub(super) fn forget_lease(&mut self, id: ClaimId) {
        self.set_leased_at(id, None);
    }

    fn set_leased_at(&mut self, id: ClaimId, leased_at: Option<Deadline>) {
        let Some(held) = self.held.get_mut(&id) else { return };
        held.leased_at = leased_at;
        if mem::take(&mut held.has_lapsed) {
            let name = Arc::clone(&held.spec.name);
            self.jobs.get_mut(&name).into_iter().for_each(|job| job.lapsed -= 1);
            self.use_room(&name);
        }
    }

    /// One check serves every lease, and finds the time of the next.
    pub(super) fn check_leases(&mut self) {
        if self.renewing.check_at.is_none_or(|at| at > self.now) {
            return;
        }
        let watched = self.held.iter().filter(|(_, held)| !held.has_lapsed);
        let lapses = watched.filter_map(|(&id, held)| Some((self.lapses_at(held.leased_at?)?, id)));
        let (lapsed, later): (Vec<_>, Vec<_>) = lapses.partition(|&(at, _)| at <= self.now);
        self.renewing.check_at = later.into_iter().map(|(at, _)| at).min();
        for (_, id) in lapsed {
            let Some(held) = self.held.get_mut(&id) else { continue };
            held.has_lapsed = true;
            self.jobs.get_mut(&held.spec.name).into_iter().for_each(|job| job.lapsed += 1);
            if let Stage::Running(_) = held.stage {
                self.actions.push(Action::Log(Incident::LeaseLapsed(held.claim.work.clone())));
                self.actions.push(Action::Stop(id, Stop::Lapsed));
            }
            self.release(id);
        }
    }

    pub(super) fn next_renewal(&self) -> Option<Deadline> {
        let renewing = &self.renewing;
        let due = if renewing.queue.is_empty() { renewing.next_round } else { Some(self.now) };
        let send_at =
            due.filter(|_| renewing.sent.is_none()).map(|at| at.max(renewing.back_off.until));
        earlier(send_at, renewing.check_at).filter(|_| !self.held.is_empty())
    }

    pub(super) fn send_renewals(&mut self) {
        let renewing = &mut self.renewing;
        if renewing.sent.is_some() || renewing.back_off.until > self.now {
            return;
        }
        if renewing.queue.is_empty() && renewing.next_round.take_if(|at| *at <= self.now).is_some()
        {
            renewing.queue.extend(self.held.keys().rev());
        }
        // After shutdown, an outcome that cannot be written must not delay termination for ever.
        let needs_lease = |held: &&Held| {
            held.leased_at.is_some() && !(self.is_closed && held.stage == Stage::Ended)
        };
        let lease_of = |id| {
            let Held { claim, spec, .. } = self.held.get(&id).filter(needs_lease)?;
            let must_be_valid = spec.limits.max_running.is_some();
            Some((id, HeldLease { work: claim.work.clone(), token: claim.token, must_be_valid }))
        };
        let batch =
            std::iter::from_fn(|| renewing.queue.pop()).filter_map(lease_of).take(LARGEST_BATCH);
        let (ids, leases): (Vec<_>, Vec<_>) = batch.unzip();
        if !ids.is_empty() {
            renewing.sent = Some((ids, self.now));
            self.actions.push(Action::Call(Call::Renew(leases)));
        }
    }

    pub(super) fn renewed(&mut self, result: Result<Vec<Fenced>, Error>) {
        let Some((ids, sent)) = self.renewing.sent.take() else { return };
        let (results, error) =
            result.map_or_else(|error| (None, Some(error)), |it| (Some(it), None));
        self.renewing.back_off = self.note_call(self.renewing.back_off, error);
        let Some(results) = results else { return self.renewing.queue.extend(ids) };
        for (id, result) in ids.into_iter().zip(results) {
            let Some(held) = self.held.get(&id).filter(|it| it.leased_at.is_some()) else {
                continue;
            };
            match (result, held.stage) {
                (Fenced::Applied, _) => {
                    self.set_leased_at(id, Some(sent));
                    self.watch_lease(sent);
                }
                (Fenced::Locked, _) => {
                    let soon = Some(self.now.after(RETRY_LOCKED));
                    self.renewing.next_round = earlier(self.renewing.next_round, soon);
                }
                // A lease that was only too late to renew still has its token, so its outcome counts.
                (Fenced::Lost, Stage::Running(_)) if !held.has_lapsed => self.go_on_without(id),
                (Fenced::Lost | Fenced::Gone, stage) => {
                    if let Stage::Running(_) = stage {
                        self.actions.push(Action::Stop(id, Stop::Revoked));
                    }
                    self.forget_lease(id);
                    self.release(id);
                }
            }
        }
    }
}
