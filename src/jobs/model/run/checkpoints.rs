//! A body's calls that save how far it has come.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Run, RunState, Stop};
use crate::error::{Error, ErrorKind};
use crate::jobs::model::checkpoint::{Checkpoint, CheckpointSeries};
use crate::jobs::model::claim::Claim;
use crate::jobs::model::limits::check_state;
use crate::jobs::model::statement::Statement;
use crate::jobs::reply::{PendingReply, Responder, reply_channel};

/// Takes the checkpoints of a runner's runs to its store.
pub(crate) trait CheckpointSink: Send + Sync {
    /// It never waits for a database.
    fn save(&self, checkpoint: UnsavedCheckpoint);

    /// SQL that saves it in a transaction of the application's.
    fn statement(&self, claim: &Claim, checkpoint: &Checkpoint) -> Result<Statement, Error>;

    /// Whether this process is shutting down, and another could resume its runs.
    fn should_hand_over(&self) -> bool;
}

/// A checkpoint whose body waits to hear what came of it.
pub(crate) struct UnsavedCheckpoint {
    pub checkpoint: Checkpoint,
    run: Run,
    responder: Responder<()>,
}

impl Run {
    /// Saves how far the run has come, in up to 64 KiB, for the next attempt to read with
    /// [`last_checkpoint`](Self::last_checkpoint). It is on disk when this returns, and only the
    /// holder of the lease can save. It waits through an outage for as long as the lease holds.
    ///
    /// In a deploy, a loop that calls `run.checkpoint(..)?` moves to another replica and uses no
    /// attempt.
    ///
    /// ```
    /// use punctual::{Job, Jobs, ManualClock, OneShot, Retry, ScheduledThreadPoolExecutor};
    /// use std::time::{Duration, UNIX_EPOCH};
    ///
    /// let clock = ManualClock::starting_at(UNIX_EPOCH);
    /// let executor = ScheduledThreadPoolExecutor::builder().clock(clock.clone()).build()?;
    /// let jobs = Jobs::new(&executor);
    /// let (done, steps) = std::sync::mpsc::channel();
    /// let purge = Job::on_demand("purge", move |run| {
    ///     let first = run.last_checkpoint().map_or(0, |state| state[0]);
    ///     for step in first..4 {
    ///         if step == 2 && run.attempt() == 1 {
    ///             return Err("the disk is busy".into());
    ///         }
    ///         done.send(step)?;
    ///         run.checkpoint([step + 1])?;
    ///     }
    ///     Ok(())
    /// });
    /// jobs.add(purge.retry(Retry::fixed(2, Duration::from_secs(1))))?;
    /// jobs.enqueue(OneShot::new("purge"))?;
    ///
    /// clock.advance(Duration::from_secs(1));
    /// assert_eq!(Vec::from_iter(steps.try_iter()), [0, 1, 2, 3]);
    /// # Ok::<(), punctual::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Stopped` after saving, if the run has been asked to stop or, with a database, if shutdown
    /// has begun. In a shutdown, a body that then returns any error is
    /// [`Interrupted`](crate::Outcome::Interrupted). Also `Stopped`, with nothing saved, if the run
    /// has ended, been cancelled or lost its lease. `InvalidInput` past 64 KiB.
    pub fn checkpoint(&self, state: impl Into<Vec<u8>>) -> Result<(), Error> {
        self.begin_checkpoint(state.into())?.wait()?;
        self.check_not_stopped()
    }

    /// [`checkpoint`](Self::checkpoint) without blocking, for any runtime. The checkpoints that
    /// runs save at the same time share a commit.
    ///
    /// # Errors
    ///
    /// Those of `checkpoint`.
    pub fn checkpoint_async(
        &self,
        state: Vec<u8>,
    ) -> impl Future<Output = Result<(), Error>> + Send + 'static + use<> {
        let (saved, run) = (self.begin_checkpoint(state), self.clone());
        async move {
            saved?.await?;
            run.check_not_stopped()
        }
    }

    /// [`checkpoint`](Self::checkpoint) as SQL, to commit with the body's own writes to the same
    /// database. Each step then has its effect exactly once, since the statement fails unless this
    /// run still holds its lease. This call does not use the database, so it never blocks. Ask
    /// [`should_stop`](Self::should_stop) after each commit.
    ///
    /// On PostgreSQL the lease is renewed while the transaction is open, and a takeover waits for
    /// it. The server ends the transaction if it is idle for one lease after the statement. On SQLite
    /// the transaction holds the whole file, so keep it short, and pause before the next.
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")] {
    /// use punctual::{Job, Run};
    ///
    /// let count = Job::on_demand("count", |run: &Run| {
    ///     let mut connection = rusqlite::Connection::open("app.db")?;
    ///     for step in run.last_checkpoint().map_or(0, |state| state[0])..100 {
    ///         let checkpoint = run.checkpoint_statement([step + 1])?;
    ///         let transaction = connection.transaction()?;
    ///         transaction.execute("UPDATE totals SET steps = steps + 1", [])?;
    ///         transaction.execute(checkpoint.sql(), [checkpoint.argument()])?;
    ///         transaction.commit()?;
    ///         if run.should_stop() {
    ///             return Err("asked to stop".into());
    ///         }
    ///         punctual::current::sleep(std::time::Duration::from_millis(5))?;
    ///     }
    ///     Ok(())
    /// });
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidInput` past 64 KiB, with the memory store, and for a `per_process` job. `Stopped` if
    /// the run has ended.
    pub fn checkpoint_statement(&self, state: impl Into<Vec<u8>>) -> Result<Statement, Error> {
        let checkpoint = self.next_checkpoint(state.into())?;
        self.0.context.checkpoints.statement(&self.0.claim, &checkpoint)
    }

    /// Whether [`checkpoint`](Self::checkpoint) would now return `Stopped`, for a body that saves by
    /// statement. Once it has returned true, an error from the body counts as it does after `Stopped`.
    pub fn should_stop(&self) -> bool {
        self.0.in_progress.lock().is_none() || self.check_not_stopped().is_err()
    }

    /// The last checkpoint of this one-shot or occurrence, as it was when this attempt was claimed.
    ///
    /// A checkpoint survives a retry, a snooze, a crash, a dead letter and
    /// [`Jobs::retry`](crate::Jobs::retry). It ends with a success, a replacement, a `cancel`, or
    /// the dropping of its occurrence.
    pub fn last_checkpoint(&self) -> Option<&[u8]> {
        self.0.claim.checkpoint.as_deref()
    }

    fn next_checkpoint(&self, state: Vec<u8>) -> Result<Checkpoint, Error> {
        check_state("the checkpoint", &state)?;
        let (claim, state) = (&self.0.claim, Arc::from(state));
        let mut in_progress = self.0.in_progress.lock();
        let in_progress = in_progress.as_mut().ok_or_else(|| not_saved("the run has ended"))?;
        Ok(in_progress
            .checkpoints
            .get_or_insert_with(|| CheckpointSeries::of(claim))
            .next(claim, state))
    }

    fn begin_checkpoint(&self, state: Vec<u8>) -> Result<PendingReply<()>, Error> {
        let checkpoint = self.next_checkpoint(state)?;
        let (responder, reply) = reply_channel();
        let unsaved = UnsavedCheckpoint { checkpoint, run: self.clone(), responder };
        self.0.context.checkpoints.save(unsaved);
        Ok(reply)
    }

    fn check_not_stopped(&self) -> Result<(), Error> {
        let reason = match self.stopped() {
            Some(Stop::Timeout) => "it is past its timeout",
            Some(Stop::Revoked) => "it has been cancelled or abandoned",
            Some(Stop::Lapsed) => "its lease could not be renewed",
            None if !self.0.context.checkpoints.should_hand_over() => return Ok(()),
            Some(Stop::Shutdown) | None => {
                if let Some(in_progress) = &mut *self.0.in_progress.lock() {
                    in_progress.results.has_met_shutdown = true;
                }
                "the process is shutting down"
            }
        };
        Err(Error::new(ErrorKind::Stopped, format!("the run stopped at a checkpoint: {reason}")))
    }
}

impl UnsavedCheckpoint {
    pub fn note_saved(self) {
        let mut in_progress = self.run.0.in_progress.lock();
        if let Some(series) = in_progress.as_mut().and_then(|it| it.checkpoints.as_mut()) {
            series.note_saved(&self.checkpoint);
        }
        drop(in_progress);
        self.responder.send(Ok(()));
    }

    /// The runner may not know yet, so this also keeps the body's error from counting as a failure.
    pub fn note_refused(self) {
        self.run.0.stopped.get_or_init(|| Stop::Revoked);
        self.responder.send(Err(not_saved("the run has been cancelled or has lost its lease")));
    }

    /// Gives it back if it is worth another try.
    pub fn note_failed(self, cause: &str) -> Option<Self> {
        let RunState { may_have_lost_lease, in_progress, .. } = &*self.run.0;
        if !may_have_lost_lease.load(Ordering::Relaxed) && in_progress.lock().is_some() {
            return Some(self);
        }
        self.responder.send(Err(not_saved(&format!("the run's lease has ended, and {cause}"))));
        None
    }

    pub fn fail(self, error: Error) {
        self.responder.send(Err(error));
    }
}

pub(crate) fn not_saved(cause: &str) -> Error {
    Error::new(ErrorKind::Stopped, format!("the checkpoint was not saved: {cause}"))
}
