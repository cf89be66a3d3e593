//! The threads that call a database for the runner, so that no worker ever waits for one.
//!
//! Claims overlap with the writing of outcomes, and neither can delay a renewal.

use std::sync::mpsc::{self, Receiver, Sender};

use super::core::event::Call;
use crate::error::Error;
use crate::jobs::threads::spawn_named;

/// Dropping it ends the threads.
pub(super) struct StoreThreads {
    claim: Sender<Call>,
    finish: Sender<Call>,
    renew: Sender<Call>,
}

impl StoreThreads {
    /// Each thread gets a clone of `make`.
    pub fn spawn(make: impl Fn(Call) + Clone + Send + 'static) -> Result<Self, Error> {
        let spawn = |name: &str| {
            let ((sender, calls), make): ((_, Receiver<Call>), _) = (mpsc::channel(), make.clone());
            spawn_named(name, move || calls.into_iter().for_each(make)).map(|()| sender)
        };
        let claim = spawn("punctual-claim")?;
        Ok(Self { claim, finish: spawn("punctual-finish")?, renew: spawn("punctual-renew")? })
    }

    pub fn send(&self, call: Call) {
        let thread = match call {
            Call::Peek { .. } | Call::Claim(_) => &self.claim,
            Call::Finish(_) => &self.finish,
            Call::Renew(_) => &self.renew,
        };
        // A thread ends only when this is dropped.
        _ = thread.send(call);
    }
}
