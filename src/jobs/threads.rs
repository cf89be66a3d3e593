//! Starting the jobs layer's own threads.

use std::thread;

use crate::error::{Error, ErrorKind};

pub(super) fn spawn_named(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    thread::Builder::new().name(name.to_owned()).spawn(work).map(drop).map_err(|cause| {
        let message = format!("could not start the thread {name}: {cause}");
        Error::new(ErrorKind::ThreadSpawn, message).with_source(cause)
    })
}
