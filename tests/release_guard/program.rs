//! What the replicas of both releases run.

use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use punctual::{
    Health, Job, JobResult, Jobs, MissedRuns, OneShot, Query, Retry, Run, Schedule, Trigger,
    current,
};

use crate::harness::member::{Member, TICK};

/// The `max_running` of the job `export`.
pub const MAX_EXPORTS: usize = 3;
/// The `rate_limit` of the job `call`, whose window outlasts any test.
pub const CALLS_AN_HOUR: u32 = 100;

const HOUR: Duration = Duration::from_secs(3_600);

/// The job that only replicas of this version have, through which a test has them make calls.
pub fn command_job(version: &str) -> String {
    format!("command-{version}")
}

pub fn run(member: &'static Member) {
    run_with_group_limits(member, |job| job, |job| job);
}

/// The two functions give the jobs `ordered` and `limited` what the previous release cannot declare.
pub fn run_with_group_limits(
    member: &'static Member,
    ordered: fn(Job) -> Job,
    limited: fn(Job) -> Job,
) {
    let tick = |run: &Run| {
        member.log("tick", &since_1970(run.due_at()).as_micros().to_string());
        Ok(())
    };
    // If the key ends in 0 the first attempt fails, and the second has a follow-up.
    let work = |run: &Run| {
        thread::sleep(Duration::from_millis(2));
        if run.key().ends_with('0') {
            if run.attempt() == 1 {
                member.log("failed", run.key());
                return Err("try again".into());
            }
            run.then(OneShot::new("follow-up").key(run.key()).payload(run.key()))?;
        }
        member.log("work", run.key());
        Ok(())
    };
    let follow_up = |run: &Run| {
        member.log("follow-up", str::from_utf8(run.payload())?);
        Ok(())
    };
    let report = |run: &Run| {
        if run.is_trigger() {
            let (key, due) = (str::from_utf8(run.payload())?, since_1970(run.due_at()).as_secs());
            member.log("triggered", &format!("{key} {due}"));
        } else {
            member.log("report", run.key());
        }
        Ok(())
    };
    // It fails if it is asked to stop, as it is by a cancel or when its lease cannot be renewed.
    let hostage = |run: &Run| {
        member.log("hostage", run.key());
        let result = await_release(member, run.key());
        if result.is_err() {
            member.log("stopped", run.key());
        }
        result
    };
    let export = |_: &Run| {
        member.log("export", "begins");
        await_release(member, "exports")?;
        member.log("export", "ends");
        Ok(())
    };
    let call = |run: &Run| {
        member.log("call", run.key());
        Ok(())
    };
    // It waits for the release of its key's first word.
    let grouped = |run: &Run| {
        member.log("grouped", &format!("begins {}", run.key()));
        await_release(member, run.key().split('-').next().unwrap())?;
        thread::sleep(Duration::from_millis(2));
        member.log("grouped", &format!("ends {}", run.key()));
        Ok(())
    };
    member.serve(6, member.store().keep_history(HOUR, usize::MAX), |jobs| {
        let every_tick = Schedule::fixed_rate(TICK).missed_runs(MissedRuns::CatchUp);
        jobs.add(Job::recurring("tick", every_tick, tick)).unwrap();
        jobs.add(Job::on_demand("follow-up", follow_up)).unwrap();
        jobs.add(Job::on_demand("work", work).retry(Retry::fixed(2, TICK))).unwrap();
        jobs.add(Job::on_demand("report", report)).unwrap();
        jobs.add(Job::on_demand("hostage", hostage)).unwrap();
        jobs.add(Job::on_demand("export", export).max_running(MAX_EXPORTS)).unwrap();
        jobs.add(Job::on_demand("call", call).rate_limit(CALLS_AN_HOUR, HOUR)).unwrap();
        jobs.add(ordered(Job::on_demand("ordered", grouped))).unwrap();
        jobs.add(limited(Job::on_demand("limited", grouped))).unwrap();
        let (name, own_jobs) = (command_job(env!("CARGO_PKG_VERSION")), jobs.clone());
        jobs.add(Job::on_demand(name, move |run| obey(&own_jobs, run.key()))).unwrap();
    });
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap()
}

fn await_release(member: &Member, key: &str) -> JobResult {
    while !member.is_released(key) {
        current::sleep(TICK)?;
    }
    Ok(())
}

/// Makes the calls that a command names, and fails if one of them does not do its work.
fn obey(jobs: &Jobs, command: &str) -> JobResult {
    match Vec::from_iter(command.split(' '))[..] {
        ["enqueue", job, key] => _ = jobs.enqueue(OneShot::new(job).key(key))?,
        ["cancel", job, key] => assert!(jobs.cancel(job, key)?),
        ["retry", job] => _ = jobs.retry(&Query::job(job))?,
        ["set-trigger", key] => {
            let schedule = "every 1s; missed catch-up".parse()?;
            jobs.set_trigger(Trigger::new("report", key, schedule).payload(key))?;
        }
        ["see-waiting", job, count] => see_waiting(jobs, job, count.parse()?)?,
        ["make-every-call"] => {
            change_one_shots(jobs)?;
            change_a_trigger(jobs)?;
            change_a_recurring_job(jobs)?;
            read_everything(jobs)?;
        }
        _ => panic!("`{command}` is no command"),
    }
    Ok(())
}

/// Sees that this many of the job's one-shots wait, and that nothing is thought to be wrong.
fn see_waiting(jobs: &Jobs, job: &str, count: u64) -> JobResult {
    let status = jobs.status(job)?;
    assert_eq!((status.waiting, status.running), (count, 0));
    assert_eq!(jobs.one_shots(&Query::job(job).key_prefix(""))?.items.len() as u64, count);
    let health = jobs.health()?.into_iter().find(|health| health.name == job).unwrap();
    assert_eq!((health.state, health.waiting), (Health::Healthy, count));
    Ok(())
}

fn change_one_shots(jobs: &Jobs) -> JobResult {
    let later = |key| OneShot::new("report").key(key).after(HOUR);
    let later_ones = Query::job("report").key_prefix("later-");
    jobs.enqueue(later("later-1"))?;
    jobs.enqueue(later("later-1").payload("replaced"))?;
    jobs.enqueue(later("later-1").if_absent())?;
    jobs.enqueue_all([later("later-2"), later("later-3")])?;
    assert_eq!(jobs.one_shots(&later_ones)?.items[0].payload, b"replaced");
    assert_eq!(jobs.count_one_shots(&later_ones, 10)?, 3);
    assert_eq!(jobs.retry(&later_ones)?, 0);
    assert!(!jobs.abandon("report", "later-1")?);
    assert!(jobs.cancel("report", "later-1")?);
    assert_eq!(jobs.cancel_all(&later_ones)?, 2);
    Ok(())
}

fn change_a_trigger(jobs: &Jobs) -> JobResult {
    jobs.set_trigger(Trigger::new("nobody's", "ada", "every 1h".parse()?))?;
    assert!(jobs.pause_trigger("nobody's", "ada")?);
    assert!(jobs.triggers(&Query::job("nobody's"))?.items[0].paused);
    assert!(jobs.resume_trigger("nobody's", "ada")?);
    assert!(jobs.run_trigger_now("nobody's", "ada")?);
    assert!(jobs.remove_trigger("nobody's", "ada")?);
    Ok(())
}

fn change_a_recurring_job(jobs: &Jobs) -> JobResult {
    jobs.add(Job::recurring("temporary", "every 1h".parse()?, |_| Ok(())))?;
    jobs.pause("temporary")?;
    jobs.reschedule("temporary", "every 2h".parse()?)?;
    assert_eq!(jobs.status("temporary")?.schedule, Some("every 2h".parse()?));
    jobs.resume("temporary")?;
    jobs.run_now("temporary")?;
    Ok(jobs.remove("temporary")?)
}

fn read_everything(jobs: &Jobs) -> JobResult {
    assert!(jobs.statuses()?.iter().any(|status| status.name == "work"));
    assert!(jobs.health()?.iter().any(|health| health.name == "work"));
    assert!(!jobs.history(&Query::all())?.items.is_empty());
    assert!(!jobs.instances()?.is_empty());
    assert!(!jobs.running()?.is_empty());
    assert!(jobs.failed("work", 1)?.is_empty());
    Ok(())
}
