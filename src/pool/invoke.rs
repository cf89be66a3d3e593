//! Running a group of tasks and waiting for them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use super::rejected::Rejected;
use super::service::ExecutorService;
use crate::sync::{Mutex, Signal};
use crate::task::{JoinError, TaskHandle};

/// The handles of a group. Those that are left when it is dropped are cancelled.
pub(super) struct Group<T>(VecDeque<TaskHandle<T>>);

impl<T: Send + 'static> Group<T> {
    pub(super) fn submit<F: FnOnce() -> T + Send + 'static>(
        executor: &(impl ExecutorService + ?Sized),
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<Self, Rejected> {
        let mut group = Self(VecDeque::new());
        for task in tasks {
            group.0.push_back(executor.submit(task)?);
        }
        Ok(group)
    }

    pub(super) fn join_all(mut self) -> Vec<Result<T, JoinError>> {
        self.0.drain(..).map(TaskHandle::join).collect()
    }
}

impl<T, E> Group<Result<T, E>> {
    pub(super) fn first_ok(self) -> Option<T> {
        let news = Arc::new(News {
            tasks: Mutex::new((0..self.0.len()).collect()),
            signal: Signal::yielding_to_clock(),
        });
        let mut has_failed = vec![false; self.0.len()];
        let mut left = self.0.len();
        while left > 0 {
            let next = news.tasks.lock().pop_front();
            let Some(index) = next else {
                news.signal.wait(None);
                continue;
            };
            if has_failed[index] {
                continue;
            }
            let waker = Waker::from(Arc::new(Reporter { index, news: Arc::clone(&news) }));
            match self.0[index].poll_outcome(&waker) {
                Poll::Ready(Ok(Ok(value))) => return Some(value),
                Poll::Ready(_) => (has_failed[index], left) = (true, left - 1),
                Poll::Pending => {}
            }
        }
        None
    }
}

impl<T> Drop for Group<T> {
    fn drop(&mut self) {
        // Last first, so that a worker set free by one cancellation does not start the next task.
        for handle in self.0.iter().rev() {
            handle.cancel();
        }
    }
}

/// The tasks of a group that are worth a look.
struct News {
    tasks: Mutex<VecDeque<usize>>,
    signal: Arc<Signal>,
}

struct Reporter {
    index: usize,
    news: Arc<News>,
}

impl Wake for Reporter {
    fn wake(self: Arc<Self>) {
        self.news.tasks.lock().push_back(self.index);
        self.news.signal.raise();
    }
}
