//! Payloads as JSON, tied to a job's name.

use std::fmt;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::failure::Failure;
use super::job::{Job, JobResult};
use super::limits::{check_payload, invalid};
use super::one_shot::OneShot;
use super::run::Run;
use super::trigger::Trigger;
use crate::error::Error;
use crate::schedule::Schedule;

/// Ties an on-demand job's name to the type of its payload, which is stored as JSON.
///
/// A payload that does not decode may come from a newer release of your program. So with a database
/// it is tried again for an hour, using no attempt, and only then fails for good.
///
/// ```
/// use punctual::{Jobs, ScheduledThreadPoolExecutor, TypedJob};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Welcome {
///     user: u64,
/// }
/// const WELCOME: TypedJob<Welcome> = TypedJob::new("welcome");
///
/// let executor = ScheduledThreadPoolExecutor::new(1)?;
/// let jobs = Jobs::new(&executor);
/// let (sent, users) = std::sync::mpsc::channel();
/// jobs.add(WELCOME.job(move |_, welcome| Ok(sent.send(welcome.user)?)))?;
/// jobs.enqueue(WELCOME.one_shot(&Welcome { user: 7 })?)?;
/// assert_eq!(users.recv().unwrap(), 7);
/// # Ok::<(), punctual::Error>(())
/// ```
pub struct TypedJob<T> {
    name: &'static str,
    payload: PhantomData<fn(T) -> T>,
}

impl<T> TypedJob<T> {
    /// The job with this name takes payloads of type `T`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, payload: PhantomData }
    }

    /// The job's name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Reads a payload of this job, such as that of a [`OneShotStatus`](crate::OneShotStatus).
    ///
    /// # Errors
    ///
    /// `InvalidInput` if it is not JSON for a `T`.
    pub fn decode(&self, payload: &[u8]) -> Result<T, Error>
    where
        T: DeserializeOwned,
    {
        serde_json::from_slice(payload)
            .map_err(|cause| invalid(format!("the payload does not decode: {cause}")))
    }
}

impl<T: Serialize + DeserializeOwned + 'static> TypedJob<T> {
    /// A one-shot of this job.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the payload cannot be written as JSON, or is then over 1 MiB.
    pub fn one_shot(&self, payload: &T) -> Result<OneShot, Error> {
        Ok(OneShot::new(self.name).payload(encode(payload)?))
    }

    /// A trigger of this job.
    ///
    /// # Errors
    ///
    /// Those of [`one_shot`](Self::one_shot).
    pub fn trigger(
        &self,
        key: impl Into<String>,
        schedule: Schedule,
        payload: &T,
    ) -> Result<Trigger, Error> {
        Ok(Trigger::new(self.name, key, schedule).payload(encode(payload)?))
    }

    /// [`Job::on_demand`] with a body that gets the decoded payload.
    pub fn job(&self, body: impl Fn(&Run, T) -> JobResult + Send + Sync + 'static) -> Job {
        let typed = *self;
        Job::on_demand(self.name, move |run| body(run, typed.payload_of(run)?))
    }

    /// [`Job::on_demand_async`] with a body that gets the decoded payload.
    #[cfg(feature = "tokio")]
    pub fn async_job<F>(
        &self,
        runtime: tokio::runtime::Handle,
        body: impl Fn(Run, T) -> F + Send + Sync + 'static,
    ) -> Job
    where
        F: Future<Output = JobResult> + Send + 'static,
    {
        let typed = *self;
        Job::on_demand_async(self.name, runtime, move |run| {
            let future = typed.payload_of(&run).map(|payload| body(run, payload));
            async move { future?.await }
        })
    }

    fn payload_of(&self, run: &Run) -> Result<T, Failure> {
        self.decode(run.payload()).map_err(|error| Failure::undecoded(error.to_string()))
    }
}

fn encode(payload: &impl Serialize) -> Result<Vec<u8>, Error> {
    let bytes = serde_json::to_vec(payload)
        .map_err(|cause| invalid(format!("the payload cannot be written as JSON: {cause}")))?;
    check_payload(&bytes)?;
    Ok(bytes)
}

impl<T> Clone for TypedJob<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for TypedJob<T> {}

impl<T> fmt::Debug for TypedJob<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TypedJob").field(&self.name).finish()
    }
}
