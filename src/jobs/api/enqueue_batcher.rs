//! Combines concurrent enqueues into one commit. Each caller still gets its own result.
//!
//! One batch is written at a time, and whatever arrives meanwhile goes into the next. A blocking
//! caller that finds nothing under way writes its own one-shot, so it waits for no other thread.
//!
//! A batch that meets a locked row is split, and its one-shots go to a second queue. There each row is
//! tried alone, in turn, so the one that is locked holds up no other for long.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::blocking_pool::on_demand_pool;
use super::route::Route;
use crate::error::{Error, ErrorKind};
use crate::jobs::model::one_shot::NewOneShot;
use crate::jobs::reply::{PendingReply, Responder, reply_channel};
use crate::jobs::store::admin::{Enqueued, OnLock};
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::jobs::system;
use crate::pool::{ExecutorService, Hold, PoolHandle, ThreadPoolExecutor};

/// A batch ends once it has this many bytes.
const BATCH_BYTES: usize = 1 << 20;
/// A fraction of the time that a commit takes.
const LINGER: Duration = Duration::from_micros(250);

/// Dropping it waits for the one-shots that were accepted.
pub(super) struct EnqueueBatcher {
    writer: Arc<Writer>,
    _threads: ThreadPoolExecutor,
}

struct Writer {
    route: Route,
    threads: PoolHandle,
    /// Indexed by [`Line`].
    lines: [Mutex<Waiting>; 2],
}

#[derive(Clone, Copy)]
enum Line {
    Batched,
    Alone,
}

#[derive(Default)]
struct Waiting {
    requests: VecDeque<Request>,
    is_being_written: bool,
}

struct Request {
    one_shot: NewOneShot,
    responder: Responder<String>,
    made_at: Instant,
    /// Delays the executor's termination until the one-shot is written.
    _hold: Option<Hold>,
}

impl EnqueueBatcher {
    pub fn new(route: Route) -> Self {
        let threads = on_demand_pool("punctual-enqueue", 2);
        let writer = Writer { route, threads: threads.handle(), lines: Default::default() };
        Self { writer: Arc::new(writer), _threads: threads }
    }

    /// Makes each caller do the writing that would have gone to the batcher's threads.
    #[cfg(test)]
    pub fn stop_threads(&self) {
        self._threads.shutdown();
    }

    pub fn enqueue(&self, one_shot: NewOneShot) -> Result<String, Error> {
        let (request, reply) = Request::new(one_shot, None);
        let writer = &self.writer;
        if writer.push(Line::Batched, request) {
            writer.write_next(Line::Batched);
            if writer.has_more(Line::Batched) {
                writer.write_on_a_thread(Line::Batched);
            }
        }
        reply.wait()
    }

    pub fn enqueue_async(&self, one_shot: NewOneShot, hold: Option<Hold>) -> PendingReply<String> {
        let (request, reply) = Request::new(one_shot, hold);
        if self.writer.push(Line::Batched, request) {
            self.writer.write_on_a_thread(Line::Batched);
        }
        reply
    }
}

impl Request {
    fn new(one_shot: NewOneShot, hold: Option<Hold>) -> (Self, PendingReply<String>) {
        let (responder, reply) = reply_channel();
        (Self { one_shot, responder, made_at: system::instant(), _hold: hold }, reply)
    }

    fn has_row_of(&self, other: &NewOneShot) -> bool {
        self.one_shot.job == other.job && self.one_shot.key == other.key
    }
}

impl Writer {
    /// True if the caller must now see to the writing.
    fn push(&self, line: Line, request: Request) -> bool {
        let mut waiting = self.lines[line as usize].lock();
        waiting.requests.push_back(request);
        !std::mem::replace(&mut waiting.is_being_written, true)
    }

    /// If not, the caller is done with the writing.
    fn has_more(&self, line: Line) -> bool {
        let mut waiting = self.lines[line as usize].lock();
        waiting.is_being_written = !waiting.requests.is_empty();
        waiting.is_being_written
    }

    fn write_on_a_thread(self: &Arc<Self>, line: Line) {
        let write_all = |writer: Arc<Self>| {
            move || {
                while writer.has_more(line) {
                    let expected = writer.write_next(line);
                    writer.linger(line, expected);
                }
            }
        };
        if self.threads.execute(write_all(Arc::clone(self))).is_err() {
            write_all(Arc::clone(self))();
        }
    }

    /// Callers that have just been answered often enqueue again at once. Waiting a moment for them
    /// makes one batch of what would be two that take turns.
    fn linger(&self, line: Line, expected: usize) {
        let began = system::instant();
        let waiting = || self.lines[line as usize].lock().requests.len();
        while (1..LARGEST_BATCH).contains(&expected)
            && waiting() < expected
            && system::elapsed(began) < LINGER
        {
            std::thread::yield_now();
        }
    }

    /// Gives how many callers there are, if it has answered several.
    fn write_next(self: &Arc<Self>, line: Line) -> usize {
        let mut batch = self.take_batch(line);
        let one_shots: Vec<_> = batch.iter().map(|request| request.one_shot.clone()).collect();
        let began = system::instant();
        match self.route.store().enqueue(&one_shots, OnLock::GiveUp) {
            Ok(Enqueued::Written(written)) => {
                self.route.note_enqueued(&one_shots, &written);
                let callers = batch.len() + self.lines[line as usize].lock().requests.len();
                batch.into_iter().for_each(|it| it.responder.send(Ok(it.one_shot.key.to_string())));
                return if callers > 1 { callers } else { 0 };
            }
            Ok(Enqueued::Refused(job, error)) => {
                let (refused, rest): (Vec<_>, Vec<_>) =
                    batch.into_iter().partition(|it| it.one_shot.job == job);
                let mut waiting = self.lines[line as usize].lock();
                rest.into_iter().rev().for_each(|request| waiting.requests.push_front(request));
                drop(waiting);
                fail(refused, &error);
            }
            Ok(Enqueued::Locked) => self.try_alone(batch),
            Err(error) => {
                // In an outage, those behind must not wait out one deadline after another.
                if system::elapsed(began) >= CALL_DEADLINE / 5 {
                    batch.extend(self.lines[line as usize].lock().requests.drain(..));
                }
                fail(batch, &error);
            }
        }
        0
    }

    fn take_batch(&self, line: Line) -> Vec<Request> {
        let (mut waiting, mut bytes) = (self.lines[line as usize].lock(), 0);
        let mut candidates = std::mem::take(&mut waiting.requests);
        if let (Line::Alone, Some(first)) = (line, candidates.front().map(|it| it.one_shot.clone()))
        {
            (candidates, waiting.requests) =
                candidates.into_iter().partition(|it| it.has_row_of(&first));
        }
        let next = || {
            let request = (bytes < BATCH_BYTES).then(|| candidates.pop_front())??;
            bytes += request.one_shot.size();
            Some(request)
        };
        let batch = std::iter::from_fn(next).take(LARGEST_BATCH).collect();
        candidates.append(&mut waiting.requests);
        waiting.requests = candidates;
        batch
    }

    fn try_alone(self: &Arc<Self>, batch: Vec<Request>) {
        let is_one_row = batch.iter().all(|request| request.has_row_of(&batch[0].one_shot));
        let mut must_write = false;
        for request in batch {
            if is_one_row && system::elapsed(request.made_at) >= CALL_DEADLINE {
                let message = format!(
                    "another transaction has had the one-shot's row locked for {CALL_DEADLINE:?}"
                );
                request.responder.send(Err(Error::new(ErrorKind::Store, message)));
            } else {
                must_write |= self.push(Line::Alone, request);
            }
        }
        if must_write {
            self.write_on_a_thread(Line::Alone);
        }
    }
}

fn fail(requests: Vec<Request>, error: &Error) {
    for request in requests {
        request.responder.send(Err(Error::new(error.kind(), error.to_string())));
    }
}
