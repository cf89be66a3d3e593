//! The middleware around one attempt, and the [`Next`] that leads from each layer to the one inside.
//!
//! Middleware may move its `Next` to another task. So the futures of the layers live in the
//! [`Chain`] and not in the `Next`s, and the end of the attempt drops them wherever those have gone.

use std::fmt;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use crossbeam_utils::sync::{Parker, Unparker};
use parking_lot::Mutex;

use crate::jobs::model::job::{BodyFn, JobBody, JobFuture, JobResult};
use crate::jobs::model::limits::invalid;
use crate::jobs::model::run::Run;
use crate::sync::contain;

pub(crate) type Middleware = dyn Fn(Run, Next) -> JobFuture + Send + Sync;

/// The rest of the middleware and then the job's body, as a future. See
/// [`Jobs::wrap`](crate::Jobs::wrap).
///
/// No body outlives its attempt. So this gives an error once the attempt has ended, or if the run
/// was asked to stop before this began. For a synchronous job it also gives one on any thread but
/// the job's worker.
#[must_use = "the body does not run unless this is awaited"]
pub struct Next {
    chain: Arc<Chain>,
    /// How many layers are outside it.
    depth: usize,
    has_started: bool,
}

pub(super) struct Chain {
    run: Run,
    state: Mutex<ChainState>,
}

#[derive(Default)]
struct ChainState {
    /// `None` once the attempt has ended.
    layers: Option<Layers>,
    /// By depth, the future of each layer that is waiting, and the waker of its `Next`.
    waiting: Vec<Option<(JobFuture, Waker)>>,
    /// How many layers are being polled or dropped.
    busy: usize,
    /// Concludes the attempt. It is called once the chain is closed and no layer is busy.
    when_idle: Option<Box<dyn FnOnce() + Send>>,
}

#[derive(Clone)]
struct Layers {
    middleware: Arc<[Arc<Middleware>]>,
    body: Arc<JobBody>,
}

/// Counts a layer as busy until it is dropped, even by a panic.
struct BusyLayer<'a>(&'a Chain);

impl Chain {
    pub fn new(run: Run, middleware: Arc<[Arc<Middleware>]>, body: Arc<JobBody>) -> Arc<Self> {
        let layers = Some(Layers { middleware, body });
        Arc::new(Self { run, state: Mutex::new(ChainState { layers, ..ChainState::default() }) })
    }

    pub fn outermost(self: &Arc<Self>) -> Next {
        self.next(0)
    }

    fn next(self: &Arc<Self>, depth: usize) -> Next {
        Next { chain: Arc::clone(self), depth, has_started: false }
    }

    /// Polls the layers on this worker until they end, or until they wait after the run was asked
    /// to stop.
    pub fn block_on(self: &Arc<Self>) -> JobResult {
        let parker = Parker::new();
        let waker = Waker::from(Arc::new(WorkerWaker(parker.unparker().clone())));
        let on_stop = waker.clone();
        self.run.bind_to_this_task(move || on_stop.wake_by_ref());
        let mut next = self.outermost();
        loop {
            match Pin::new(&mut next).poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(result) => return result,
                Poll::Pending if self.run.is_cancelled() => {
                    return Err("the run was dropped".into());
                }
                Poll::Pending => parker.park(),
            }
        }
    }

    /// Drops the layers that wait, from the inside out, and lets none start. It calls `then` once
    /// none is left, which is later and on another thread if that thread is polling one now.
    pub fn close(&self, then: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        let (layers, waiting) = (state.layers.take(), mem::take(&mut state.waiting));
        state.when_idle = Some(Box::new(then));
        let _busy = self.count_as_busy(&mut state);
        drop(state);
        for (future, waker) in waiting.into_iter().flatten().rev() {
            contain("the destructor of a job's future", || drop(future));
            contain("a waker", || waker.wake());
        }
        contain("the destructor of a job's middleware", || drop(layers));
    }

    fn count_as_busy(&self, state: &mut ChainState) -> BusyLayer<'_> {
        state.busy += 1;
        BusyLayer(self)
    }

    /// Calls the layer at this depth. A synchronous body runs to its end here.
    fn start(self: &Arc<Self>, layers: &Layers, depth: usize) -> JobFuture {
        if let Some(middleware) = layers.middleware.get(depth) {
            return middleware(self.run.clone(), self.next(depth + 1));
        }
        match layers.body.call() {
            BodyFn::Sync(body) => Box::pin(std::future::ready(body(&self.run))),
            #[cfg(feature = "tokio")]
            BodyFn::Async(_, body) => body(self.run.clone()),
        }
    }
}

impl ChainState {
    fn take_waiting(&mut self, depth: usize) -> Option<(JobFuture, Waker)> {
        self.waiting.get_mut(depth)?.take()
    }
}

impl Drop for BusyLayer<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.busy -= 1;
        let then = if state.busy == 0 { state.when_idle.take() } else { None };
        drop(state);
        if let Some(then) = then {
            then();
        }
    }
}

impl Future for Next {
    type Output = JobResult;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<JobResult> {
        let refuse = |reason: &str| Poll::Ready(Err(invalid(reason).into()));
        let has_ended = "the attempt has ended, so its body cannot run";
        let Self { chain, depth, has_started } = self.get_mut();
        let mut state = chain.state.lock();
        let Some(layers) = &state.layers else { return refuse(has_ended) };
        if !chain.run.spec().is_async && !chain.run.is_on_worker() {
            return refuse("a synchronous job runs on its worker, so await `next` there");
        }
        // The runner may have given the work to another attempt while an outer layer was busy.
        if !*has_started && chain.run.is_cancelled() {
            return refuse("the run has been asked to stop, so its body does not start");
        }
        let to_start = if mem::replace(has_started, true) { None } else { Some(layers.clone()) };
        let _busy = chain.count_as_busy(&mut state);
        let waiting = state.take_waiting(*depth);
        drop(state);

        let mut future = match (to_start, waiting) {
            (Some(layers), _) => chain.start(&layers, *depth),
            (None, Some((future, _))) => future,
            (None, None) => return refuse("`next` has already given its result"),
        };
        if let Poll::Ready(result) = future.as_mut().poll(context) {
            return Poll::Ready(result);
        }
        let waker = context.waker().clone();
        let mut state = chain.state.lock();
        if state.layers.is_none() {
            return refuse(has_ended);
        }
        if state.waiting.len() <= *depth {
            state.waiting.resize_with(*depth + 1, || None);
        }
        state.waiting[*depth] = Some((future, waker));
        Poll::Pending
    }
}

impl Drop for Next {
    fn drop(&mut self) {
        let mut state = self.chain.state.lock();
        if let Some(waiting) = state.take_waiting(self.depth) {
            let _busy = self.chain.count_as_busy(&mut state);
            drop(state);
            drop(waiting);
        }
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").field("run", &self.chain.run).finish_non_exhaustive()
    }
}

struct WorkerWaker(Unparker);

impl Wake for WorkerWaker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
