//! One process's use of a store: the lease protocol, in terms of the store's calls.
//!
//! Nothing here holds a thread or reads a clock of its own, so the simulation runs it as it is.

pub(crate) mod claim;
mod declare;
pub(crate) mod finish;
mod renew;
mod summaries;
mod update;

use std::sync::Arc;
use std::time::Duration;

use super::backend::Backend;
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
