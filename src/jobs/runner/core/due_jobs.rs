//! When each job has work, and whose turn it is to be claimed.
//!
//! A source waits on the agenda until its time comes. Then it is *due*, and stays so until a claim
//! asks for it. After the claim, its next time comes from the reply, the run's outcome or a peek.
//! News can only make that time earlier. So a reply that is out of date costs an empty claim at
//! worst, and never hides work.
//!
//! Jobs take turns in the order in which they were offered one. Within a job, the source that has
//! gone longest without giving any work is first.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use super::added_jobs::JobId;
use super::claim_call::Claimant;
use super::cooldown::Cooldown;
use crate::jobs::model::agenda::{Agenda, AgendaKey};
use crate::jobs::model::time::{ClockKind, Now, ReadyAt};
use crate::jobs::model::work::Source;
use crate::jobs::trusted_map::TrustedMap;
use crate::time::{Deadline, later};

/// The first wait after a claim that found nothing, as when another process has the rows locked.
const FIRST_WAIT: Duration = Duration::from_millis(2);

/// One moment, on our own clock and on the store's.
#[derive(Clone, Copy)]
pub(super) struct Clocks {
    pub own: Deadline,
    pub store: Now,
}

#[derive(Default)]
pub(super) struct DueJobs {
    agenda: Agenda<(JobId, Source)>,
    jobs: TrustedMap<JobId, JobSources>,
    /// The jobs that wait for a claim, each with a serial. It is indexed by [`Claimant`].
    turns: [VecDeque<(i64, JobId)>; 2],
    last_serial: i64,
}

#[derive(Default)]
struct JobSources {
    /// A source is added when it first has work, so most jobs have just one.
    sources: Vec<SourceState>,
    has_turn: bool,
    /// When the job's rate limit has room again.
    limited_until: Deadline,
}

struct SourceState {
    source: Source,
    /// Where it is on the agenda, indexed by clock.
    keys: [Option<AgendaKey>; 2],
    is_due: bool,
    is_being_claimed: bool,
    /// The serial of the last claim that brought anything.
    last_claim: i64,
    /// It grows while claims come back empty though the source seems due.
    back_off: Cooldown,
}

impl SourceState {
    fn new(source: Source) -> Self {
        Self {
            source,
            keys: [None; 2],
            is_due: false,
            is_being_claimed: false,
            last_claim: 0,
            back_off: Cooldown::default(),
        }
    }

    fn is_claimable(&self, with_suspects: bool) -> bool {
        self.is_due && !self.is_being_claimed && (with_suspects || !self.source.holds_suspects)
    }

    fn leave_agenda(&mut self, agenda: &mut Agenda<(JobId, Source)>) {
        for key in mem::take(&mut self.keys).into_iter().flatten() {
            agenda.remove(key);
        }
    }
}

impl DueJobs {
    pub fn add(&mut self, job: JobId) {
        self.jobs.insert(job, JobSources::default());
    }

    pub fn remove(&mut self, job: JobId) {
        let Some(removed) = self.jobs.remove(&job) else { return };
        for mut state in removed.sources {
            state.leave_agenda(&mut self.agenda);
        }
        if removed.has_turn {
            for turns in &mut self.turns {
                turns.retain(|&(_, other)| other != job);
            }
        }
    }

    /// Notes that the source has work at that time. True if this makes it due.
    pub fn note_ready(&mut self, job: JobId, source: Source, mut at: ReadyAt, now: Clocks) -> bool {
        let Some(JobSources { sources, limited_until, .. }) = self.jobs.get_mut(&job) else {
            return false;
        };
        let index = sources.iter().position(|it| it.source == source).unwrap_or_else(|| {
            sources.reserve_exact(1);
            sources.push(SourceState::new(source));
            sources.len() - 1
        });
        let state = &mut sources[index];
        if state.is_due {
            return false;
        }
        if at.has_come(now.store) {
            let wait = now.own.until(state.back_off.until.max(*limited_until));
            if wait.is_zero() {
                state.leave_agenda(&mut self.agenda);
                state.is_due = true;
                return true;
            }
            at = ReadyAt::monotonic(Some(later(now.store.monotonic, wait)));
        }
        self.last_serial += 1;
        for clock in ClockKind::BOTH {
            let slot = &mut state.keys[clock as usize];
            if let Some(at) = at.on(clock)
                && slot.is_none_or(|known| at < known.at)
            {
                let key = AgendaKey { clock, at, serial: self.last_serial };
                if let Some(known) = slot.replace(key) {
                    self.agenda.remove(known);
                }
                self.agenda.insert(key, (job, source));
            }
        }
        false
    }

    /// When the first source on the agenda has work.
    pub fn next_ready_at(&self) -> ReadyAt {
        self.agenda.ready_at()
    }

    /// Finds the next source whose time has come, removes it from the agenda and makes it due.
    /// Returns its job.
    pub fn pop_agenda(&mut self, now: Clocks) -> Option<JobId> {
        loop {
            let (job, source) = self.agenda.pop_due(now.store)?;
            let state =
                self.jobs.get_mut(&job)?.sources.iter_mut().find(|it| it.source == source)?;
            state.leave_agenda(&mut self.agenda);
            // This ends the back-off's wait. Either that has run out, or the source has new work
            // that no claim has tried.
            state.back_off.until = now.own;
            if self.note_ready(job, source, ReadyAt::monotonic(Some(now.store.monotonic)), now) {
                return Some(job);
            }
        }
    }

    /// Whether the job has a source to claim, and no turn in which to claim it.
    pub fn needs_turn(&self, job: JobId, with_suspects: bool) -> bool {
        self.jobs.get(&job).is_some_and(|JobSources { sources, has_turn, .. }| {
            !has_turn && sources.iter().any(|it| it.is_claimable(with_suspects))
        })
    }

    /// Puts a job that needs a turn behind the others that wait for the same claimant.
    pub fn give_turn(&mut self, job: JobId, claimant: Claimant) {
        if let Some(sources) = self.jobs.get_mut(&job) {
            sources.has_turn = true;
            self.last_serial += 1;
            self.turns[claimant as usize].push_back((self.last_serial, job));
        }
    }

    /// Puts a job that could not use its turn back in front.
    pub fn return_turn(&mut self, job: JobId, claimant: Claimant) {
        if let Some(sources) = self.jobs.get_mut(&job) {
            sources.has_turn = true;
            self.turns[claimant as usize].push_front((0, job));
        }
    }

    pub fn has_turns(&self, claimants: &[Claimant]) -> bool {
        claimants.iter().any(|&claimant| !self.turns[claimant as usize].is_empty())
    }

    /// Ends the turn that has waited longest for any of these claimants, and gives its job.
    pub fn pop_turn(&mut self, claimants: &[Claimant]) -> Option<JobId> {
        let first_of = |&it: &Claimant| Some((self.turns[it as usize].front()?.0, it as usize));
        let (_, index) = claimants.iter().filter_map(first_of).min()?;
        let (_, job) = self.turns[index].pop_front()?;
        self.jobs.get_mut(&job)?.has_turn = false;
        Some(job)
    }

    /// Chooses which of the job's sources a claim is to ask for.
    pub fn begin_claim(&mut self, job: JobId, with_suspects: bool) -> Option<Source> {
        let sources = self.jobs.get_mut(&job)?.sources.iter_mut();
        let state =
            sources.filter(|it| it.is_claimable(with_suspects)).min_by_key(|it| it.last_claim)?;
        (state.is_due, state.is_being_claimed) = (false, true);
        Some(state.source)
    }

    /// A source that gave a claim goes behind the job's others.
    pub fn end_claim(&mut self, job: JobId, source: Source, has_given_any: bool) {
        self.last_serial += 1;
        let serial = self.last_serial;
        let Some(state) = self.state(job, source) else { return };
        state.is_being_claimed = false;
        if has_given_any {
            state.last_claim = serial;
            state.back_off.reset();
        }
    }

    /// Makes a source that gave nothing wait before it is due again, longer each time.
    pub fn back_off(&mut self, job: JobId, source: Source, longest: Duration, now: Deadline) {
        if let Some(state) = self.state(job, source) {
            state.back_off.fail(now, FIRST_WAIT, longest);
        }
    }

    /// True if the source was backing off.
    pub fn end_back_off(&mut self, job: JobId, source: Source) -> bool {
        self.state(job, source).is_some_and(|state| state.back_off.reset())
    }

    /// Keeps all the job's sources from being due for that long. They keep their order.
    pub fn limit_for(&mut self, job: JobId, wait: Duration, now: Clocks) {
        let Some(JobSources { sources, limited_until, .. }) = self.jobs.get_mut(&job) else {
            return;
        };
        *limited_until = now.own.after(wait);
        let mut were_due = Vec::new();
        for state in sources {
            if mem::take(&mut state.is_due) {
                were_due.push(state.source);
            }
        }
        for source in were_due {
            self.note_ready(job, source, ReadyAt::monotonic(Some(now.store.monotonic)), now);
        }
    }

    fn state(&mut self, job: JobId, source: Source) -> Option<&mut SourceState> {
        self.jobs.get_mut(&job)?.sources.iter_mut().find(|it| it.source == source)
    }
}
