//! Running a group of tasks and waiting for them.
//!
//! A worker that only waited here could be waiting for itself, so it runs the group's unstarted
//! tasks.

use std::sync::Arc;
use std::time::Duration;

use super::Pool;
use super::queue::WorkQueue;
use super::rejected::Rejected;
use crate::sync::Mutex;
use crate::task::{CancelHandle, JoinError, Once, TaskHandle, TaskSet};

/// How often a worker in `invoke_any` checks whether the free workers have taken its tasks.
const FREE_WORKER_CHECK: Duration = Duration::from_millis(1);

/// Cancels the tasks that are left in it when it is dropped.
struct CancelOnDrop<T>(Vec<TaskHandle<T>>);

/// Which task of an `invoke_any` was the first to succeed.
#[derive(Default)]
struct FirstSuccess {
    is_decided: bool,
    /// The task that the caller is running itself, and its place in the group. The winner cancels
    /// it, since the caller cannot.
    run_by_caller: Option<(usize, CancelHandle)>,
}

impl<Q: WorkQueue> Pool<Q> {
    #[inline]
    pub(super) fn submit<T: Send + 'static>(
        self: &Arc<Self>,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskHandle<T>, Rejected> {
        TaskHandle::create(Once(task), self, |task| Q::submit(self, task))
    }

    pub(super) fn invoke_all<T: Send + 'static>(
        self: &Arc<Self>,
        tasks: impl IntoIterator<Item = impl FnOnce() -> T + Send + 'static>,
    ) -> Result<Vec<Result<T, JoinError>>, Rejected> {
        let mut group = CancelOnDrop(Vec::new());
        for task in tasks {
            group.0.push(self.submit(task)?);
        }
        if self.is_in_worker_loop() {
            group.0.iter().for_each(|task| self.run_nested(self.lock(), &task.cancel_handle()));
        }
        Ok(group.0.drain(..).map(TaskHandle::join).collect())
    }

    pub(super) fn invoke_any<T: Send + 'static, E>(
        self: &Arc<Self>,
        tasks: impl IntoIterator<Item = impl FnOnce() -> Result<T, E> + Send + 'static>,
    ) -> Result<Option<T>, Rejected> {
        let first = Arc::new(Mutex::new(FirstSuccess::default()));
        let (mut group, mut handles) = (TaskSet::new(), Vec::new());
        for (place, task) in tasks.into_iter().enumerate() {
            let first = Arc::clone(&first);
            let task = self.submit(move || task().ok().filter(|_| wins(&first, place)))?;
            handles.extend(self.is_in_worker_loop().then(|| task.cancel_handle()));
            group.insert(task);
        }
        for (place, task) in handles.into_iter().enumerate() {
            let mut state = self.lock();
            // Running a task keeps us from returning, so leave it to a free worker if there is one.
            while !task.task().is_claimed() && state.has_free_worker() {
                drop(state);
                if group.wait_timeout(FREE_WORKER_CHECK)
                    && let Some(Ok(Some(value))) = group.join_next()
                {
                    return Ok(Some(value));
                }
                state = self.lock();
            }
            let mut first = first.lock();
            if first.is_decided {
                break;
            }
            // Dropped after the locks, since it may be the last reference to its task.
            let previous = first.run_by_caller.replace((place, task.clone()));
            drop(first);
            self.run_nested(state, &task);
            drop(previous);
        }
        Ok(std::iter::from_fn(|| group.join_next()).find_map(|result| result.ok().flatten()))
    }
}

/// Call when the task at `place` has succeeded. True if it is the first.
fn wins(first: &Mutex<FirstSuccess>, place: usize) -> bool {
    let mut first = first.lock();
    let is_first = !std::mem::replace(&mut first.is_decided, true);
    let run_by_caller = first.run_by_caller.take();
    drop(first);
    if let Some((_, loser)) = run_by_caller.filter(|&(own, _)| own != place) {
        loser.cancel();
    }
    is_first
}

impl<T> Drop for CancelOnDrop<T> {
    fn drop(&mut self) {
        // Last first, so that a worker set free by one cancellation does not start the next task.
        for handle in self.0.iter().rev() {
            handle.cancel();
        }
    }
}
