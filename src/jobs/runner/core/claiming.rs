//! What to claim, and what to keep of what comes back.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::batch_size::{HORIZON, LEAST_COST, RunTime};
use super::event::{Action, Call, Incident, WorkSelection};
use super::state::{Core, JobState, SourceId};
use super::step::LONGEST_BACK_OFF;
use crate::jobs::model::history::{Outcome, Record};
use crate::jobs::model::job::Spec;
use crate::jobs::model::time::{ReadyAt, between, earlier};
use crate::jobs::model::work::{WorkId, WorkKind};
use crate::jobs::store::client::claim::{ClaimBatch, ClaimRequest, Found, Wanted};
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::time::{Deadline, later};

/// A claim of a job with limits starts at once, so it looks only this far ahead.
const LIMITED_HORIZON: Duration = Duration::from_millis(5);
/// Claiming waits while a job has this many outcomes that the store has not taken.
const MOST_UNWRITTEN: usize = 4 * LARGEST_BATCH;
/// The first wait after a claim that found nothing, as when another process has the rows locked.
const LEAST_HOLD_OFF: Duration = Duration::from_millis(2);
/// How long other suspects wait for the one that is held, before claims go on without them.
const SUSPECT_PATIENCE: Duration = Duration::from_millis(250);
/// So that a few triggers which are locked, or which another process takes, hold up no others.
const LEAST_SPARE: usize = 8;
const SKIPS_LOGGED_EVERY: Duration = Duration::from_secs(10);

impl Core {
    pub(super) fn send_peek_or_claim(&mut self) {
        if self.is_closed || self.claiming.sent.is_some() || self.claiming.back_off.until > self.now
        {
            return;
        }
        // They take turns, so that neither a backlog nor a stream of changes starves the other.
        let claims_first = self.claiming.peeked_last && self.settings.shared.is_some();
        if claims_first && self.send_claim() {
            self.claiming.peeked_last = false;
        } else if self.send_peek() {
            self.claiming.peeked_last = true;
        } else if claims_first || !self.send_claim() {
            // Whatever comes next is claimed before it is peeked at.
            self.claiming.peeked_last = true;
            return;
        }
        self.claiming.sent = Some(self.now);
    }

    pub(super) fn next_claim(&self) -> Option<Deadline> {
        if self.settings.shared.is_none() || self.is_closed || self.claiming.sent.is_some() {
            return None;
        }
        let due = self.agenda.ready_at().earliest().filter(|_| self.may_claim());
        let claim_at = due.map(|due| self.now.after(between(self.store_now().monotonic, due)));
        let peek_at = earlier(self.next_poll(), self.dirty.first().map(|_| self.now));
        earlier(claim_at, peek_at).map(|at| at.max(self.claiming.back_off.until))
    }

    /// Not while the workers have enough, or are so busy that the runner cannot get one.
    fn may_claim(&self) -> bool {
        let waited = self.starting.worker_requested_at.map(|at| at.until(self.now));
        let budget = self.budget();
        // While there is something to start, waiting for more room makes for larger batches.
        let enough = if self.starting.line.is_empty() { budget } else { budget / 2 + LEAST_COST };
        self.starting.load < enough
            && waited.is_none_or(|waited| waited < self.patience())
            && self.quiet_until().is_none()
    }

    fn budget(&self) -> Duration {
        HORIZON.saturating_mul(u32::try_from(self.workers.threads).unwrap_or(u32::MAX))
    }

    pub(super) fn run_time(&self, job: &JobState, spec: &Spec) -> RunTime {
        let like_others = self.claiming.first_run_time.filter(|_| spec.recurs());
        job.run_time.or(like_others).unwrap_or(RunTime::SLOW)
    }

    /// What one more claim adds to the load. An async run leaves its worker at once.
    pub(super) fn cost(&self, job: &JobState, spec: &Spec) -> Duration {
        if spec.is_async { LEAST_COST } else { self.run_time(job, spec).cost() }
    }

    /// How many more claims the job may have.
    pub(super) fn room(&self, name: &str) -> usize {
        let Some(job) = self.jobs.get(name) else { return 0 };
        let Some(spec) = job.spec.as_ref().filter(|_| job.lapsed + job.releasing == 0) else {
            return 0;
        };
        if spec.recurs() {
            return usize::from(job.held + job.requested == 0);
        }
        let mut most = spec.runs_at_once(self.workers);
        if self.settings.shared.is_some() {
            let horizon = if spec.limits.is_set() { LIMITED_HORIZON } else { HORIZON };
            let ahead = self.run_time(job, spec).claims_for(most, horizon);
            // A claim that goes back unstarted still counts against a rate, so few are made ahead.
            let share =
                |(runs, per): (u32, Duration)| runs as u128 * horizon.as_nanos() / per.as_nanos();
            let by_rate = spec.limits.rate.map_or(usize::MAX, |rate| share(rate) as usize);
            most = ahead.min(by_rate).max(most);
        }
        let room = most.saturating_sub(job.held - job.unwritten - job.abandoned + job.requested);
        let is_too_soon = !job.ready.is_empty() && room < (most / 2).min(LARGEST_BATCH);
        if is_too_soon || job.unwritten >= MOST_UNWRITTEN { 0 } else { room }
    }

    /// False if there is nothing to claim.
    fn send_claim(&mut self) -> bool {
        let wanted = match self.settings.shared {
            Some(_) if self.may_claim() => self.plan(self.claiming.rows.get()),
            None if self.starting.waiting_worker.is_some() => self.plan(1),
            _ => return false,
        };
        if wanted.is_empty() {
            self.starting.waiting_worker = None;
            return false;
        }
        self.claiming.outdated = Some(Vec::new());
        let request = ClaimRequest { wanted, most_bytes: self.claiming.bytes.get() };
        self.actions.push(Action::Call(Call::Claim(request)));
        true
    }

    /// Takes due sources off the agenda, in turn, each with the number of runs to claim.
    fn plan(&mut self, mut rows: usize) -> Vec<Wanted> {
        let now = self.store_now();
        let is_shared = self.settings.shared.is_some();
        let mut time =
            if is_shared { self.budget().saturating_sub(self.starting.load) } else { HORIZON };
        let (mut bytes, mut spare) = (self.claiming.bytes.get().max(1), self.claiming.spare);
        let mut wanted = Vec::new();
        while rows > 0 && bytes > 0 && (!time.is_zero() || spare > 0) {
            let Some((name, kind)) = self.agenda.pop_due(now) else { break };
            let room = self.room(&name);
            let Some(job) = self.jobs.get(&name) else { continue };
            let Some(spec) = job.spec.clone() else { continue };
            let cost = self.cost(job, &spec);
            let affordable = time.as_nanos().div_ceil(cost.as_nanos()).min(rows as u128) as usize;
            if affordable == 0 {
                // Looking at more recurring jobs finds those with occurrences to skip.
                spare = if kind == WorkKind::Occurrence { spare - 1 } else { 0 };
            }
            let Some(one) = self.want(&(name, kind), spec, room.min(affordable), room) else {
                continue;
            };
            time = time.saturating_sub(cost * one.most as u32);
            rows -= one.most.max(1);
            if kind != WorkKind::Occurrence {
                let largest = self.jobs.get(&one.spec.name).map_or(0, |job| job.largest_payload);
                bytes = bytes.saturating_sub(largest.max(self.claiming.bytes.is_minimal().into()));
            }
            wanted.push(one);
        }
        wanted
    }

    /// What to ask of a source that has left the agenda. With `None`, it has been put back.
    fn want(&mut self, id: &SourceId, spec: Arc<Spec>, most: usize, room: usize) -> Option<Wanted> {
        let (name, kind) = (&id.0, id.1);
        let suspect_since =
            self.starting.suspect.and_then(|id| self.held.get(&id)).map(|it| it.claimed_at);
        let suspect_wait = suspect_since.map(|since| self.now.until(since.after(SUSPECT_PATIENCE)));
        let job = self.jobs.get_mut(name)?;
        let is_limited = job.limited_until > self.now;
        let source = job.source(kind)?;
        source.leave(&mut self.agenda);
        let wait = suspect_wait.filter(|wait| source.has_suspects && !wait.is_zero());
        if wait.is_some() || room == 0 || is_limited || (most == 0 && kind != WorkKind::Occurrence)
        {
            let at = later(self.store_now().monotonic, wait.unwrap_or_default());
            self.place(name, kind, ReadyAt::monotonic(Some(at)));
            return None;
        }
        let takes_suspects = suspect_since.is_none();
        let most = if source.has_suspects && takes_suspects { most.min(1) } else { most };
        source.is_being_claimed = true;
        let wanted = Wanted {
            spec,
            kind,
            most,
            spare: if self.settings.shared.is_some() {
                source.spare.min(self.claiming.rows.get()).max(LEAST_SPARE)
            } else {
                0
            },
            takes_suspects,
            has_expired: mem::take(&mut source.has_expired),
            from: source.from.take().map(|from| *from),
        };
        job.requested += most;
        Some(wanted)
    }

    pub(super) fn claimed(&mut self, request: ClaimRequest, batch: ClaimBatch) {
        let ClaimBatch { found, records, defects, now, error } = batch;
        let sent = self.claiming.sent.take().unwrap_or(self.now);
        let outdated = self.claiming.outdated.take().unwrap_or_default();
        now.into_iter().for_each(|now| self.note_reading(now));
        let has_failed = error.is_some();
        self.claiming.back_off = self.note_call(self.claiming.back_off, error);

        let claims = || found.iter().flat_map(|found| &found.claims);
        let (took, is_late) = (sent.until(self.now), self.lapses_at(sent) <= Some(self.now));
        let rows = request.wanted.iter().map(|wanted| wanted.most.max(1)).sum();
        self.claiming.rows.note_call(rows, Some(took).filter(|_| !has_failed));
        if has_failed {
            self.claiming.bytes.note_failure();
        } else {
            self.claiming.bytes.note_claim(claims().map(|claim| claim.payload.len()).sum(), took);
        }
        let is_late = is_late && self.settings.shared.is_some();
        if is_late && claims().next().is_some() {
            self.log(Incident::SlowClaim(took));
        }
        let skips =
            request.wanted.iter().zip(&found).filter(|(it, _)| it.kind == WorkKind::Occurrence);
        self.claiming.spare = spare_after(skips.map(|(_, found)| found.passed).sum());

        for (wanted, mut found) in request.wanted.iter().zip(found) {
            let claims = mem::take(&mut found.claims);
            let has_suspects = claims.iter().any(|claim| claim.is_suspect());
            let (name, count) = (&wanted.spec.name, claims.len());
            if let Some(job) = self.jobs.get_mut(name) {
                job.requested = job.requested.saturating_sub(wanted.most);
                let largest = claims.iter().map(|claim| claim.payload.len()).max().unwrap_or(0);
                job.largest_payload = largest.max(job.largest_payload / 2);
            }
            for claim in claims {
                let covers = |(job, selection): &(Arc<str>, WorkSelection)| {
                    job == name && selection.covers(&claim.work)
                };
                let is_outdated = is_late || outdated.iter().any(covers);
                self.admit(claim, &wanted.spec, sent, is_outdated);
            }
            self.plan_next_claim(wanted, found, count, has_suspects, has_failed);
        }
        self.note_records(records, defects);
        if let Some(wall) = self.starting.waiting_worker.take() {
            self.start_next(wall);
        }
    }

    /// Puts a source back on the agenda, or has a peek find its next time.
    fn plan_next_claim(
        &mut self,
        wanted: &Wanted,
        found: Found,
        count: usize,
        has_suspects: bool,
        has_failed: bool,
    ) {
        let (name, kind, now) = (&wanted.spec.name, wanted.kind, self.store_now());
        let Some(job) = self.jobs.get_mut(name) else { return };
        if let (Some(until), Some((_, per))) = (found.limited_until, wanted.spec.limits.rate) {
            job.limited_until = self.now.after(between(now.monotonic, until).min(per));
        }
        let Some(source) = job.source(kind) else { return };
        source.is_being_claimed = false;
        source.spare = spare_after(found.passed);
        source.has_suspects = has_suspects || (source.has_suspects && !wanted.takes_suspects);
        if has_suspects || (!wanted.takes_suspects && count == 0) {
            self.starting.sources_with_suspects.insert((Arc::clone(name), kind));
        }
        let is_early = found.ready_at.is_some_and(|ready_at| !ready_at.has_come(now));
        if count + found.passed > 0 || is_early {
            source.hold_off.reset();
        } else if wanted.most > 0 {
            let poll_interval = self.settings.shared.map_or(Duration::MAX, |it| it.poll_interval);
            source.hold_off.fail(self.now, LEAST_HOLD_OFF, poll_interval.min(LONGEST_BACK_OFF));
        }
        let is_full = count == wanted.most && self.settings.shared.is_some();
        match (kind, found.ready_at) {
            // Its outcome says when it is next ready.
            (WorkKind::Occurrence, _) if count > 0 => {}
            (_, Some(ready_at)) => self.place(name, kind, ready_at),
            (WorkKind::OneShot | WorkKind::Trigger, _) if is_full && !has_failed => {
                source.from = found.last.filter(|_| !has_suspects).map(Box::new);
                self.place_now(name, kind);
            }
            _ => self.mark_dirty(name),
        }
        self.use_room(name);
    }

    fn note_records(&mut self, records: Vec<Record>, defects: Vec<(WorkId, Arc<str>)>) {
        for (work, defect) in defects {
            let job = self.jobs.get_mut(&work.job).filter(|_| work.kind == WorkKind::Occurrence);
            if !job.is_some_and(|job| mem::replace(&mut job.has_logged_defect, true)) {
                self.log(Incident::Unreadable(work, defect));
            }
        }
        let skipped = || records.iter().filter(|record| record.outcome == Outcome::Skipped);
        let (unlogged, log_at) = &mut self.claiming.skipped;
        *unlogged += skipped().count();
        if let Some(latest) = skipped().next_back().filter(|_| *log_at <= self.now) {
            *log_at = self.now.after(SKIPS_LOGGED_EVERY);
            let incident = Incident::Skipped(mem::take(unlogged), Arc::clone(&latest.work.job));
            self.log(incident);
        }
        if !records.is_empty() {
            self.actions.push(Action::Recorded(records));
        }
    }
}

/// In an overload most of what is due is only skipped. Doubling gets through it to what can run.
fn spare_after(passed: usize) -> usize {
    (2 * passed).min(LARGEST_BATCH)
}
