//! A result that one thread gives to another, which may block for it or await it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, ErrorKind};
use crate::sync::contain;

type Answered<T> = Result<T, Error>;

struct Slot<T> {
    state: Mutex<(Option<Answered<T>>, Option<Waker>)>,
    filled: Condvar,
}

/// Dropping it unused gives an error.
pub(crate) struct Responder<T>(Option<Arc<Slot<T>>>);

pub(crate) struct PendingReply<T>(Arc<Slot<T>>);

pub(crate) fn reply_channel<T>() -> (Responder<T>, PendingReply<T>) {
    let slot = Arc::new(Slot { state: Mutex::new((None, None)), filled: Condvar::new() });
    (Responder(Some(Arc::clone(&slot))), PendingReply(slot))
}

impl<T> Responder<T> {
    pub fn send(mut self, result: Result<T, Error>) {
        self.fill(result);
    }

    /// Whether whoever asked has dropped the reply.
    pub fn is_unwanted(&self) -> bool {
        self.0.as_ref().is_none_or(|slot| Arc::strong_count(slot) == 1)
    }

    fn fill(&mut self, result: Result<T, Error>) {
        let Some(slot) = self.0.take() else { return };
        let (_, waker) = std::mem::replace(&mut *slot.state.lock(), (Some(result), None));
        slot.filled.notify_one();
        contain("a waker", || waker.into_iter().for_each(Waker::wake));
    }
}

impl<T> Drop for Responder<T> {
    fn drop(&mut self) {
        if self.0.is_some() {
            let message = "the call did not finish: no thread could be started for it";
            self.fill(Err(Error::new(ErrorKind::ThreadSpawn, message)));
        }
    }
}

impl<T> PendingReply<T> {
    pub fn ready(result: Result<T, Error>) -> Self {
        let (responder, reply) = reply_channel();
        responder.send(result);
        reply
    }

    pub fn wait(self) -> Result<T, Error> {
        let mut state = self.0.state.lock();
        loop {
            match state.0.take() {
                Some(result) => return result,
                None => self.0.filled.wait(&mut state),
            }
        }
    }
}

impl<T> Future for PendingReply<T> {
    type Output = Result<T, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut waker = Some(context.waker().clone());
        let mut state = self.0.state.lock();
        std::mem::swap(&mut state.1, &mut waker);
        let result = state.0.take();
        drop(state);
        result.map_or(Poll::Pending, Poll::Ready)
    }
}
