//! punctual 0.1.0 on its defaults, with two workers.

#[path = "../../stored/queue.rs"]
mod queue;

use punctual::{Job, Jobs, OneShot, ScheduledThreadPoolExecutor, Store};

use self::queue::{Fallible, Queue};

struct Released {
    jobs: Jobs,
    _executor: ScheduledThreadPoolExecutor,
}

impl Queue for Released {
    fn connect(url: &str) -> Fallible<Self> {
        let executor = ScheduledThreadPoolExecutor::new(2)?;
        Ok(Self { jobs: Jobs::with_store(&executor, Store::open(url)?)?, _executor: executor })
    }

    /// One at a time, since it has no call for many.
    fn fill(&mut self, jobs: u64) -> Fallible {
        (0..jobs).try_for_each(|_| self.send(None))
    }

    fn send(&mut self, sent_at: Option<u64>) -> Fallible {
        let payload = sent_at.map_or(Vec::new(), |time| time.to_le_bytes().to_vec());
        self.jobs.enqueue(OneShot::new("nothing").payload(payload))?;
        Ok(())
    }

    fn start(&mut self) -> Fallible {
        Ok(self.jobs.add(Job::on_demand("nothing", |run| {
            queue::ran(run.payload().try_into().ok().map(u64::from_le_bytes));
            Ok(())
        }))?)
    }

    fn has_recorded(&mut self, jobs: u64) -> Fallible<bool> {
        Ok(self.jobs.status("nothing")?.successes == jobs)
    }
}

fn main() -> Fallible {
    queue::main::<Released>()
}
