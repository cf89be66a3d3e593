//! The processes that use the memory store, of which there is one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::contents::InstanceEntry;
use super::store::MemoryStore;
use crate::error::Error;
use crate::jobs::model::history::Instance;
use crate::jobs::model::time::Now;
use crate::jobs::model::work::Token;
use crate::jobs::store::fleet::{BlockedJob, Blocks, Declaration, Fleet, Peers, Registration};
use crate::jobs::store::purpose::Purpose;
use crate::time::system_time_of;

impl MemoryStore {
    /// Notes the jobs whose abandoned bodies keep the process from running work.
    pub fn set_blocking_jobs(&self, instance: Token, jobs: Vec<(Arc<str>, Blocks)>) {
        if let Some(entry) = self.lock().0.instances.get_mut(&instance) {
            entry.blocking_jobs = jobs;
        }
    }
}

impl Fleet for MemoryStore {
    fn register(&self, _: Purpose, registration: &Registration<'_>) -> Result<Peers, Error> {
        let (mut contents, now) = self.lock();
        let live = contents.live_instances(now).map(|(id, _)| id).collect();
        contents.register(registration, now);
        Ok(Peers { now, live, has_departed: false })
    }

    fn unregister(&self, instance: Token, job: &str) -> Result<(), Error> {
        self.lock().0.instances.get_mut(&instance).and_then(|entry| entry.jobs.remove(job));
        Ok(())
    }

    fn leave(&self, instance: Token) -> Result<(), Error> {
        self.lock().0.instances.remove(&instance);
        Ok(())
    }

    fn forget_departed(&self) -> Result<bool, Error> {
        Ok(false)
    }

    fn declarations(&self, job: &str) -> Result<(Now, Vec<Declaration>), Error> {
        let (contents, now) = self.lock();
        let declaration = |(instance, entry): (Token, &InstanceEntry)| {
            let spec = entry.jobs.get(job)?;
            let (schedule, retry) = (spec.schedule_text(), spec.retry);
            Some(Declaration { instance, started_at: entry.started_at, schedule, retry })
        };
        let mut live: Vec<_> = contents.live_instances(now).filter_map(declaration).collect();
        live.sort_by_key(|it| Reverse((it.started_at, it.instance)));
        Ok((now, live))
    }

    fn blocked_jobs(&self) -> Result<Vec<BlockedJob>, Error> {
        let (contents, now) = self.lock();
        let mut blocked = BTreeSet::new();
        for (_, entry) in contents.live_instances(now) {
            for (job, blocks) in &entry.blocking_jobs {
                let jobs = match blocks {
                    Blocks::ItsJob => vec![job],
                    Blocks::EveryJob => entry.jobs.keys().collect(),
                };
                for job in jobs {
                    blocked.insert(BlockedJob {
                        job: Arc::clone(job),
                        instance_name: Arc::clone(&entry.name),
                    });
                }
            }
        }
        Ok(blocked.into_iter().collect())
    }

    fn instances(&self) -> Result<Vec<(Token, Instance)>, Error> {
        let (contents, now) = self.lock();
        let describe = |entry: &InstanceEntry| Instance {
            name: entry.name.to_string(),
            started_at: system_time_of(entry.started_at),
            // It is the caller, which needs no heartbeat.
            last_seen: system_time_of(now.wall),
            jobs: entry.jobs.keys().map(|job| job.to_string()).collect(),
        };
        Ok(contents.live_instances(now).map(|(id, entry)| (id, describe(entry))).collect())
    }
}
