//! The traits that the public types promise.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::str::FromStr;

use punctual::{
    Builder, CancelGuard, CancelHandle, Cancellation, Error, ErrorKind, JoinError, ManualClock,
    MissedRuns, Panic, PendingTask, PoolHandle, Rejected, RejectionPolicy, Schedule,
    SchedulerHandle, Stats, TaskHandle, TaskId, TaskInfo, TaskSet, Terminated, WorkerThread,
};

use crate::support::*;

/// A result that is `Send` and nothing more.
struct OnlySend(#[expect(dead_code)] Cell<u8>);

/// Compiles only if each type has the bounds.
macro_rules! assert_bounds {
    ([$($bounds:tt)*]: $($type:ty),*) => {
        const _: fn() = || {
            fn check<T: $($bounds)*>() {}
            $(check::<$type>();)*
        };
    };
}

assert_bounds!([Debug + Send + Sync]: Pool, Scheduler, Terminated, TaskInfo, PendingTask, Panic);
assert_bounds!([Debug + Send + Sync]: TaskHandle<OnlySend>, CancelGuard<OnlySend>, TaskSet<OnlySend>);
assert_bounds!([Debug + Send]: WorkerThread, Builder<Pool>, Builder<Scheduler>);
assert_bounds!([Debug + Send + Sync + Clone]: PoolHandle, SchedulerHandle, CancelHandle, ManualClock);
assert_bounds!([Debug + Send + Sync + Clone + Eq]: Stats, Cancellation, RejectionPolicy, ErrorKind);
assert_bounds!([Debug + Send + Sync + Copy + Eq + Hash + Display]: TaskId);
assert_bounds!([std::error::Error + Send + Sync + 'static]: Error, Rejected, JoinError, punctual::Cancelled);
assert_bounds!([Debug + Send + Sync + Clone + Eq]: MissedRuns);
assert_bounds!([Debug + Send + Sync + Clone + Eq + Display + FromStr<Err = Error>]: Schedule);
#[cfg(feature = "cron")]
assert_bounds!([Debug + Send + Sync + Clone + Eq + Display + FromStr<Err = Error>]: punctual::Cron);
#[cfg(feature = "cron")]
assert_bounds!([Debug + Send + Sync + Clone + Eq]: punctual::Dialect);
assert_bounds!([Future<Output = ()> + 'static]: Terminated);
assert_bounds!([Future<Output = Result<OnlySend, JoinError>> + 'static]: TaskHandle<OnlySend>);

const _: fn(&ManualClock) = |clock| {
    fn can_be_spawned(_: impl Future + Send + 'static) {}
    can_be_spawned(clock.advance_async(HOUR));
};

const _: fn(TaskSet<OnlySend>) = |mut set| {
    fn can_be_spawned(_: impl Future + Send + 'static) {}
    can_be_spawned(async move { set.join_next_async().await });
};

#[test]
fn debug_output_names_the_type() {
    let (pool, rig) = (Pool::fixed(1), Rig::new(1));
    let (task, guard) = (rig.timer(1), rig.timer(1).cancel_on_drop());
    pool.shutdown();
    let refuse = || pool.execute(|| ()).unwrap_err();
    let values: [(&dyn Debug, &str); 13] = [
        (&pool, "ThreadPoolExecutor"),
        (&pool.handle(), "PoolHandle"),
        (&pool.terminated(), "Terminated"),
        (&Pool::defaults(), "Builder"),
        (&rig.scheduler, "ScheduledThreadPoolExecutor"),
        (&rig.handle(), "SchedulerHandle"),
        (&rig.clock, "ManualClock"),
        (&task, "TaskHandle"),
        (&task.cancel_handle(), "CancelHandle"),
        (&TaskSet::<()>::new(), "TaskSet"),
        (&guard, "CancelGuard"),
        (&refuse(), "Rejected"),
        (&refuse().into_task(), "PendingTask"),
    ];
    for (value, name) in values {
        assert!(format!("{value:?}").starts_with(name), "{value:?}");
    }
}

#[test]
fn each_way_to_fail_has_its_own_message() {
    let pool = Pool::fixed(1);
    let panic = pool.submit(|| fail("boom")).unwrap().join().unwrap_err();
    assert!(panic.to_string().contains("boom") && format!("{panic:?}").contains("boom"));
    let errors = [panic, JoinError::Cancelled, JoinError::Discarded, JoinError::Deadlock];
    assert_eq!(errors.iter().map(JoinError::to_string).collect::<HashSet<_>>().len(), 4);

    let (gate, task) = hold_then(&pool, || punctual::current::sleep(HOUR).unwrap_err().to_string());
    task.cancel();
    gate.open();
    assert!(value(task).contains("cancel"));
}
