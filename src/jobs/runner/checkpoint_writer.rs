//! Takes checkpoints to the store. Those that arrive during one commit share the next.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::Error;
use crate::jobs::model::checkpoint::Checkpoint;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::limits::needs_database;
use crate::jobs::model::run::{CheckpointSink, UnsavedCheckpoint, not_saved};
use crate::jobs::model::statement::Statement;
use crate::jobs::model::work::Fenced;
use crate::jobs::store::batch_size::{BatchSize, ROW_BYTES};
use crate::jobs::store::client::StoreClient;
use crate::jobs::store::queue::LARGEST_BATCH;
use crate::jobs::system;
use crate::jobs::threads::spawn_named;
use crate::pool::ExecutorService;
use crate::scheduler::SchedulerHandle;

/// The wait after a call that failed, or in which every row was locked.
const RETRY_AFTER: Duration = Duration::from_millis(100);

pub(super) struct CheckpointWriter {
    /// A run may outlive its runner, and must not keep the database open. So this is `None` once
    /// the runner has drained.
    state: Mutex<Option<Writing>>,
    executor: SchedulerHandle,
    is_database: bool,
}

struct Writing {
    client: Arc<StoreClient>,
    /// The way to the thread, from the first checkpoint on. Dropping it ends the thread.
    queue: Option<Sender<UnsavedCheckpoint>>,
}

impl CheckpointWriter {
    pub fn new(client: Arc<StoreClient>, executor: SchedulerHandle, is_database: bool) -> Self {
        Self { state: Mutex::new(Some(Writing { client, queue: None })), executor, is_database }
    }

    pub fn close(&self) {
        let _dropped_after_the_lock = self.state.lock().take();
    }
}

impl CheckpointSink for CheckpointWriter {
    fn save(&self, checkpoint: UnsavedCheckpoint) {
        let mut state = self.state.lock();
        let Some(writing) = &mut *state else {
            drop(state);
            return checkpoint.note_refused();
        };
        if self.is_database {
            match writing.queue() {
                Ok(queue) => _ = queue.send(checkpoint),
                Err(error) => checkpoint.fail(error),
            }
        } else {
            // A manual clock would not wait for another thread, and the memory store never fails.
            let client = Arc::clone(&writing.client);
            drop(state);
            write(&client, vec![checkpoint]);
        }
    }

    fn statement(&self, claim: &Claim, checkpoint: &Checkpoint) -> Result<Statement, Error> {
        let client = self.state.lock().as_ref().map(|writing| Arc::clone(&writing.client));
        let client = client.ok_or_else(|| not_saved("the run has lost its lease"))?;
        let statement = client.store.checkpoint_statement(claim, checkpoint, client.lease);
        statement.ok_or_else(|| needs_database(&claim.work.job))
    }

    fn should_hand_over(&self) -> bool {
        self.is_database && self.executor.is_shutdown()
    }
}

impl Writing {
    fn queue(&mut self) -> Result<&Sender<UnsavedCheckpoint>, Error> {
        let queue = match self.queue.take() {
            Some(queue) => queue,
            None => {
                let ((queue, arrivals), client) = (mpsc::channel(), Arc::clone(&self.client));
                spawn_named("punctual-checkpoint", move || write_until_closed(&client, &arrivals))?;
                queue
            }
        };
        Ok(self.queue.insert(queue))
    }
}

fn write_until_closed(client: &StoreClient, arrivals: &Receiver<UnsavedCheckpoint>) {
    let (mut waiting, mut size) = (VecDeque::new(), BatchSize::for_the_runner());
    loop {
        if waiting.is_empty() {
            let Ok(first) = arrivals.recv() else { return };
            waiting.push_back(first);
        }
        waiting.extend(arrivals.try_iter());
        let (batch, bytes) = take_batch(&mut waiting, size.bytes());
        let (count, began) = (batch.len(), system::instant());
        let Written { unsettled, has_failed } = write(client, batch);
        if has_failed {
            size.note_failure();
            thread::sleep(RETRY_AFTER);
        } else if unsettled.len() == count {
            // A new checkpoint need not wait for the rows that are locked.
            waiting.extend(arrivals.recv_timeout(RETRY_AFTER));
        } else {
            size.note_call(bytes, system::elapsed(began));
        }
        requeue(&mut waiting, unsettled);
    }
}

/// Takes the first, and as many more as fit, but only one of each run. Gives their bytes too.
fn take_batch(
    waiting: &mut VecDeque<UnsavedCheckpoint>,
    most_bytes: usize,
) -> (Vec<UnsavedCheckpoint>, usize) {
    let (mut batch, mut bytes, mut ids) = (Vec::new(), 0, HashSet::new());
    for unsaved in std::mem::take(waiting) {
        let has_room = batch.len() < LARGEST_BATCH && bytes < most_bytes;
        if has_room && ids.insert(unsaved.checkpoint.id) {
            bytes += ROW_BYTES + unsaved.checkpoint.state.len();
            batch.push(unsaved);
        } else {
            waiting.push_back(unsaved);
        }
    }
    (batch, bytes)
}

/// Puts them last, so that one which is locked holds up no other run. Any later checkpoints of the
/// same runs stay behind them.
fn requeue(waiting: &mut VecDeque<UnsavedCheckpoint>, unsettled: Vec<UnsavedCheckpoint>) {
    let ids: HashSet<_> = unsettled.iter().map(|it| it.checkpoint.id).collect();
    let (later, others): (VecDeque<_>, _) =
        std::mem::take(waiting).into_iter().partition(|it| ids.contains(&it.checkpoint.id));
    *waiting = others;
    waiting.extend(unsettled.into_iter().chain(later));
}

struct Written {
    /// Those to try again.
    unsettled: Vec<UnsavedCheckpoint>,
    has_failed: bool,
}

fn write(client: &StoreClient, batch: Vec<UnsavedCheckpoint>) -> Written {
    let results = client.save_checkpoints(&Vec::from_iter(batch.iter().map(|it| &it.checkpoint)));
    let mut unsettled = Vec::new();
    for (index, unsaved) in batch.into_iter().enumerate() {
        match results.as_ref().map(|results| results[index]) {
            Ok(Fenced::Applied) => unsaved.note_saved(),
            Ok(Fenced::Lost) => unsaved.note_refused(),
            Ok(Fenced::Locked | Fenced::Blocked) => {
                unsettled.extend(unsaved.note_failed("another transaction has its row locked"));
            }
            Err(error) => unsettled.extend(unsaved.note_failed(&error.to_string())),
        }
    }
    Written { unsettled, has_failed: results.is_err() }
}
