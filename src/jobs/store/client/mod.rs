//! One process's use of a store: the lease protocol, in terms of the store's calls.
//!
//! Nothing here holds a thread or reads a clock of its own, so the simulation runs it as it is.

mod checkpoints;
pub(crate) mod claim;
mod declare;
pub(crate) mod expire;
pub(crate) mod finish;
pub(crate) mod renew;
mod summaries;
mod update;

use std::sync::Arc;
use std::time::Duration;

use super::backend::Backend;
use super::purpose::Purpose;
use super::queue::Writer;
use crate::jobs::model::history::Retention;
use crate::jobs::model::work::Token;

pub(crate) struct StoreClient {
    pub store: Arc<dyn Backend>,
    /// Names this process in the store.
    pub instance: Token,
    pub instance_name: Arc<str>,
    pub lease: Duration,
    pub retention: Retention,
}

impl StoreClient {
    pub fn writer(&self, purpose: Purpose) -> Writer<'_> {
        let (instance, instance_name) = (self.instance, &self.instance_name);
        Writer { purpose, instance, instance_name, call: 0, keeps_history: self.retention.is_on() }
    }
}
