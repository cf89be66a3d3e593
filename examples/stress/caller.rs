//! The random operations of one thread.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use fastrand::Rng;
use punctual::prelude::*;
use punctual::{Cancellation, Rejected, SchedulerHandle, TaskHandle};

use crate::PATIENCE;
use crate::record::{MayDrop, Record, Ticket, allowing, dispose};

/// One thread's share of a round.
pub struct Caller<'a, E> {
    pub executor: &'a E,
    pub scheduler: Option<&'a SchedulerHandle>,
    pub on_submit: MayDrop,
    pub rng: Rng,
    pub records: Vec<Arc<Record>>,
    pub handles: Vec<(Arc<Record>, TaskHandle<()>)>,
}

impl<E: ExecutorService + Clone + Send + Sync + 'static> Caller<'_, E> {
    fn task(&mut self, delay: Option<Duration>, periodic: bool) -> impl Fn() + Send + use<E> {
        let due = delay.map(|delay| Instant::now() + delay);
        let (panics, sleeps) = (self.rng.u8(..) < 8, self.rng.u8(..) < 2);
        let record = Arc::new(Record { due, periodic, panics, sleeps, ..Record::default() });
        self.records.push(record.clone());
        let ticket = Ticket(record);
        move || ticket.run()
    }

    fn submit<T>(&mut self, call: impl FnOnce() -> Result<T, Rejected>) -> Option<T> {
        allowing(self.on_submit, call)
            .map_err(|refused| dispose(refused.into_task(), self.rng.bool()))
            .ok()
    }

    /// Keeps the handle of the newest task, if it was accepted.
    fn keep(&mut self, handle: Option<TaskHandle<()>>) {
        self.handles.extend(self.records.last().cloned().zip(handle));
    }

    pub fn step(&mut self) {
        let (executor, delay) = (self.executor, Duration::from_micros(self.rng.u64(1..1000)));
        match (self.rng.u16(..1000), self.scheduler) {
            (0..250, _) => self.touch_a_recent_task(delay),
            (250..252, _) => self.invocation()(),
            (252..260, _) => assert!(executor.stats().largest_threads <= 7, "too many threads"),
            (260, _) => _ = executor.prestart_core_threads(),
            (261..263, _) => self.invoke_from_a_task(),
            (263, _) => _ = executor.wait_idle(delay),
            (264..280, _) => self.submit_from_a_task(),
            (280..450, _) => {
                let task = self.task(None, false);
                self.submit(|| executor.execute(task));
            }
            (450..750, Some(scheduler)) => {
                let task = self.task(Some(delay), false);
                let handle = self.submit(|| scheduler.schedule(delay, task));
                self.keep(handle);
            }
            (750..790, Some(scheduler)) => {
                // The wall clock may be stepped, so this timer is not checked for an early start.
                let task = self.task(Some(Duration::ZERO), false);
                let handle = self.submit(|| scheduler.schedule_at(SystemTime::now() + delay, task));
                self.keep(handle);
            }
            (choice @ 790..830, Some(scheduler)) => {
                let task = self.task(Some(delay), true);
                let dynamic = move |task: &dyn Fn()| {
                    task();
                    Some(delay)
                };
                let handle = match choice % 4 {
                    0 => scheduler.schedule_at_fixed_rate(delay, delay, task),
                    1 => scheduler.schedule_with_fixed_delay(delay, delay, task),
                    2 => scheduler.schedule_at_dynamic_rate(delay, move || dynamic(&task)),
                    _ => scheduler.schedule_with_dynamic_delay(delay, move || dynamic(&task)),
                };
                self.keep(handle.ok());
            }
            (choice, _) => {
                let task = self.task(None, false);
                let handle = self.submit(|| executor.submit(task));
                self.keep(handle.filter(|_| choice % 8 != 0));
            }
        }
    }

    fn touch_a_recent_task(&mut self, delay: Duration) {
        let Some((record, handle)) = self.handles.iter().rev().nth(self.rng.usize(..6)) else {
            return;
        };
        match self.rng.u8(..100) {
            0..60 => {
                if allowing(MayDrop::Anything, || handle.cancel()) == Cancellation::Prevented {
                    assert!(!record.prevented.swap(true, Relaxed), "a task was prevented twice");
                    assert!(handle.is_finished(), "a prevented task is unresolved");
                }
            }
            60..90 => {
                record.rescheduled.store(true, Relaxed);
                handle.reschedule(delay);
            }
            90..98 => _ = handle.remaining_delay(),
            _ => {
                assert!(record.periodic || handle.wait_timeout(PATIENCE), "a handle never resolves")
            }
        }
    }

    fn submit_from_a_task(&mut self) {
        let (executor, own, on_submit) = (self.executor, self.executor.clone(), self.on_submit);
        let inner = self.task(None, false);
        let outer = move || {
            if let Err(refused) = allowing(on_submit, || own.execute(inner)) {
                dispose(refused.into_task(), false);
            }
        };
        self.submit(|| executor.execute(outer));
    }

    /// Three tasks, to be given to `invoke_all` or `invoke_any` when the result is called.
    fn invocation(&mut self) -> impl FnOnce() + Send + use<E> {
        let tasks = [(); 3].map(|()| self.task(None, false));
        let records = self.records[self.records.len() - 3..].to_vec();
        let (executor, wants_all) = (self.executor.clone(), self.rng.bool());
        records.iter().for_each(|record| record.may_lose.store(!wants_all, Relaxed));
        move || {
            allowing(MayDrop::Anything, || {
                if wants_all {
                    let results = executor.invoke_all(tasks).unwrap_or_default();
                    records.iter().zip(results).for_each(|(record, result)| record.check(result));
                } else {
                    let tasks = tasks.into_iter().enumerate().map(|(n, task)| {
                        move || {
                            task();
                            Ok::<_, ()>(n)
                        }
                    });
                    if let Ok(Some(winner)) = executor.invoke_any(tasks) {
                        records[winner].check(Ok(()));
                    }
                }
            })
        }
    }

    fn invoke_from_a_task(&mut self) {
        let (executor, invocation) = (self.executor, self.invocation());
        self.submit(|| executor.execute(invocation));
    }

    /// Checks every task after termination, and returns the number of runs.
    pub fn audit(self) -> u64 {
        for (record, handle) in self.handles {
            assert!(handle.is_finished(), "a handle is unresolved after termination");
            record.check(handle.join());
        }
        let runs =
            |record| Arc::<Record>::into_inner(record).expect("a closure was never dropped").runs;
        self.records.into_iter().map(|record| u64::from(runs(record).into_inner())).sum()
    }
}
