//! The outcomes and marks that the store has not yet taken.
//!
//! There are two queues, each with one call at a time. Writes without follow-ups pass over locked
//! rows. Those with follow-ups can be large or wait for a lock, so they have their own queue.
//! Whatever ends while a call is under way goes into the next, and so batches grow with the load.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::cooldown::RETRY_LOCKED;
use super::event::{ClaimId, Queue};
use super::follow_up_queue::{FollowUpQueue, take_where};
use crate::jobs::model::claim::Completion;
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::model::work::Fenced;
use crate::jobs::store::batch_size::{BatchSize, ROW_BYTES};
use crate::jobs::store::client::finish::OutcomeBatch;
use crate::jobs::store::queue::{CallNumber, LARGEST_BATCH, Written};
use crate::jobs::trusted_map::TrustedMap;
use crate::time::Deadline;

/// The longest that plain writes wait for more to join them.
const LONGEST_GATHERING: Duration = Duration::from_millis(5);

pub(super) struct OutcomeQueue {
    plain: VecDeque<Completion>,
    /// When a call was first considered for the writes that are now in `plain`.
    gathering_since: Option<Deadline>,
    /// The plain writes whose rows were locked. They are all tried again at `retry_at`.
    locked: VecDeque<Completion>,
    retry_at: Deadline,
    with_follow_ups: FollowUpQueue,
    /// These two are indexed by [`Queue`].
    calls: [Option<CallUnderWay>; 2],
    sizes: [BatchSize; 2],
    last_call: CallNumber,
    /// The claims that have a write here, each with the write that is to follow it.
    writing: TrustedMap<ClaimId, Option<Box<Completion>>>,
    /// The claims whose writes were in a call that failed, each with the first such call.
    in_doubt: BTreeMap<ClaimId, CallNumber>,
}

struct CallUnderWay {
    number: CallNumber,
    sent_at: Deadline,
    bytes: usize,
}

pub(super) fn claim_of(completion: &Completion) -> ClaimId {
    completion.claim_id.expect("a queued write names its claim")
}

fn bytes_of(completion: &Completion) -> usize {
    let row = |follow_up: &NewOneShot| ROW_BYTES + follow_up.size();
    let output =
        completion.keeping.as_ref().and_then(|it| it.output.as_deref()).unwrap_or_default();
    ROW_BYTES + output.len() + completion.follow_ups.iter().map(row).sum::<usize>()
}

/// Takes the first write, and as many more as fit.
pub(super) fn take_batch(
    queue: &mut VecDeque<Completion>,
    most: usize,
    most_bytes: usize,
) -> Vec<Completion> {
    let mut bytes = 0;
    let fits = |completion: &&Completion| {
        bytes += bytes_of(completion);
        bytes <= most_bytes
    };
    let count = queue.iter().take(most).take_while(fits).count().max(1);
    queue.drain(..count.min(queue.len())).collect()
}

impl OutcomeQueue {
    pub fn new() -> Self {
        let (plain, locked, retry_at, with_follow_ups, calls, writing, in_doubt) =
            Default::default();
        let sizes = [(); 2].map(|()| BatchSize::for_the_runner());
        Self {
            plain,
            gathering_since: None,
            locked,
            retry_at,
            with_follow_ups,
            calls,
            sizes,
            last_call: 0,
            writing,
            in_doubt,
        }
    }

    /// A claim's writes go one at a time, so that its outcome never overtakes its mark.
    pub fn push(&mut self, id: ClaimId, completion: Completion) {
        let completion = Completion { claim_id: Some(id), ..completion };
        match self.writing.entry(id) {
            Entry::Occupied(mut next) => *next.get_mut() = Some(Box::new(completion)),
            Entry::Vacant(entry) => {
                entry.insert(None);
                self.enqueue(completion);
            }
        }
    }

    pub fn is_writing(&self, id: ClaimId) -> bool {
        self.writing.contains_key(&id)
    }

    /// The oldest call of outcomes that is under way or in doubt, or else the next call. The
    /// receipts of all earlier calls are no longer needed.
    pub fn oldest_open_call(&self) -> CallNumber {
        let under_way = self.calls.iter().flatten().map(|call| call.number);
        under_way.chain(self.in_doubt.values().copied()).min().unwrap_or(self.last_call + 1)
    }

    /// When the queue's next call is due. `None` while one is under way.
    pub fn next_call(&self, queue: Queue, now: Deadline) -> Option<Deadline> {
        match queue {
            _ if self.calls[queue as usize].is_some() => None,
            Queue::Plain if !self.plain.is_empty() => Some(now),
            Queue::Plain if !self.locked.is_empty() => Some(self.retry_at),
            Queue::Plain => None,
            Queue::WithFollowUps => self.with_follow_ups.next_call(now),
        }
    }

    /// Notes the time, if plain writes have just begun to gather.
    pub fn begin_gathering(&mut self, now: Deadline) {
        if !self.plain.is_empty() {
            self.gathering_since.get_or_insert(now);
        }
    }

    /// Until when the plain writes may wait for more. It is `None` if they fill a batch.
    pub fn may_gather_until(&self) -> Option<Deadline> {
        if self.plain.len() >= LARGEST_BATCH {
            return None;
        }
        self.gathering_since.map(|since| since.after(LONGEST_GATHERING))
    }

    pub fn start_call(&mut self, queue: Queue, now: Deadline) -> OutcomeBatch {
        let most_bytes = self.sizes[queue as usize].bytes();
        let completions = match queue {
            Queue::Plain => {
                if self.retry_at <= now {
                    self.plain.append(&mut self.locked);
                }
                let batch = take_batch(&mut self.plain, LARGEST_BATCH, most_bytes);
                if self.plain.is_empty() {
                    self.gathering_since = None;
                }
                batch
            }
            Queue::WithFollowUps => self.with_follow_ups.start_call(most_bytes, now),
        };
        self.last_call += 1;
        let (number, bytes) = (self.last_call, completions.iter().map(bytes_of).sum());
        self.calls[queue as usize] = Some(CallUnderWay { number, sent_at: now, bytes });
        let failed_calls = completions.iter().filter_map(|it| self.in_doubt.get(&claim_of(it)));
        OutcomeBatch { call: number, first_failed_call: failed_calls.min().copied(), completions }
    }

    /// Ends a call that failed. Its writes go to the back of their queue, so that one which always
    /// fails holds up no other.
    pub fn note_failure(&mut self, queue: Queue, batch: OutcomeBatch) {
        self.calls[queue as usize] = None;
        self.sizes[queue as usize].note_failure();
        if queue == Queue::WithFollowUps {
            self.with_follow_ups.note_not_blocked();
        }
        for completion in batch.completions {
            self.in_doubt.entry(claim_of(&completion)).or_insert(batch.call);
            self.enqueue(completion);
        }
    }

    /// Keeps the writes that met a lock, and gives those that the store has taken or refused.
    pub fn note_reply(
        &mut self,
        queue: Queue,
        batch: OutcomeBatch,
        results: Vec<Written>,
        now: Deadline,
    ) -> Vec<(Completion, Written)> {
        if let Some(call) = self.calls[queue as usize].take() {
            self.sizes[queue as usize].note_call(call.bytes, call.sent_at.until(now));
        }
        let (mut settled, mut blocked) = (Vec::with_capacity(results.len()), Vec::new());
        for (completion, written) in batch.completions.into_iter().zip(results) {
            match (written.result, queue) {
                (Fenced::Applied | Fenced::Lost, _) => {
                    self.end_write(claim_of(&completion));
                    settled.push((completion, written));
                }
                (Fenced::Locked | Fenced::Blocked, Queue::Plain) => {
                    if self.locked.is_empty() {
                        self.retry_at = now.after(RETRY_LOCKED);
                    }
                    self.locked.push_back(completion);
                }
                (Fenced::Locked, Queue::WithFollowUps) => {
                    self.with_follow_ups.note_own_row_locked(completion, now)
                }
                (Fenced::Blocked, Queue::WithFollowUps) => blocked.push(completion),
            }
        }
        if !blocked.is_empty() {
            self.with_follow_ups.note_blocked(blocked, now);
        } else if queue == Queue::WithFollowUps {
            self.with_follow_ups.note_not_blocked();
        }
        settled
    }

    /// Drops the chosen claims' writes that are waiting for a lock. If the queue's last call
    /// `has_failed`, it drops their other queued writes too. Gives the claims whose writes it
    /// dropped.
    pub fn give_up(
        &mut self,
        queue: Queue,
        has_failed: bool,
        is_chosen: impl Fn(ClaimId) -> bool,
    ) -> Vec<ClaimId> {
        let is_chosen = |completion: &Completion| is_chosen(claim_of(completion));
        let mut dropped = Vec::new();
        match queue {
            Queue::Plain => {
                dropped.extend(take_where(&mut self.locked, is_chosen));
                dropped.extend(take_where(&mut self.plain, |it| has_failed && is_chosen(it)));
            }
            Queue::WithFollowUps => {
                dropped.extend(self.with_follow_ups.take_set_aside(is_chosen));
                dropped.extend(self.with_follow_ups.take_queued(|it| has_failed && is_chosen(it)));
            }
        }
        let ids: Vec<_> = dropped.iter().map(claim_of).collect();
        for id in &ids {
            self.in_doubt.remove(id);
            self.writing.remove(id);
        }
        ids
    }

    fn end_write(&mut self, id: ClaimId) {
        self.in_doubt.remove(&id);
        if let Some(next) = self.writing.remove(&id).flatten() {
            self.push(id, *next);
        }
    }

    fn enqueue(&mut self, completion: Completion) {
        if completion.follow_ups.is_empty() {
            self.plain.push_back(completion);
        } else {
            self.with_follow_ups.push(completion);
        }
    }
}
