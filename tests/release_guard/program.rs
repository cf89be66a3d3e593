//! What the replicas of both releases run.

use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use punctual::{Job, JobResult, Jobs, MissedRuns, OneShot, Retry, Run, Schedule, current};

use crate::harness::member::{Member, TICK};

pub fn run(member: &'static Member) {
    let tick = |run: &Run| {
        member.log("tick", &run.due_at().duration_since(UNIX_EPOCH)?.as_micros().to_string());
        Ok(())
    };
    // The first attempt fails if the key ends in 0.
    let work = |run: &Run| {
        thread::sleep(Duration::from_millis(2));
        if run.key().ends_with('0') && run.attempt() == 1 {
            member.log("failed", run.key());
            return Err("try again".into());
        }
        member.log("work", run.key());
        Ok(())
    };
    // It fails if it is asked to stop, as it is when its lease cannot be renewed.
    let hostage = |run: &Run| {
        member.log("hostage", run.key());
        while !member.is_released(run.key()) {
            current::sleep(TICK)?;
        }
        Ok(())
    };
    let report = |run: &Run| {
        member.log("report", run.key());
        Ok(())
    };
    member.serve(4, member.store(), |jobs| {
        let every_tick = Schedule::fixed_rate(TICK).missed_runs(MissedRuns::CatchUp);
        jobs.add(Job::recurring("tick", every_tick, tick)).unwrap();
        jobs.add(Job::on_demand("work", work).retry(Retry::fixed(2, TICK))).unwrap();
        jobs.add(Job::on_demand("hostage", hostage)).unwrap();
        jobs.add(Job::on_demand("report", report)).unwrap();
        let operator = jobs.clone();
        jobs.add(Job::on_demand("operate", move |run| operate(&operator, run.key()))).unwrap();
    });
}

/// Makes every kind of call that reads or writes the store. One `report` runs, with this key.
fn operate(jobs: &Jobs, key: &str) -> JobResult {
    let later = || OneShot::new("report").key(key).after(Duration::from_secs(3_600));
    jobs.enqueue(later())?;
    jobs.enqueue(later().if_absent())?;
    assert!(jobs.cancel("report", key)?);
    jobs.enqueue(later())?;
    jobs.enqueue(later().after(Duration::ZERO))?;

    jobs.add(Job::recurring("temporary", "every 1h".parse()?, |_| Ok(())))?;
    jobs.pause("temporary")?;
    jobs.reschedule("temporary", "every 2h".parse()?)?;
    jobs.resume("temporary")?;
    jobs.run_now("temporary")?;
    jobs.statuses()?;
    jobs.failed("work", 1)?;
    Ok(jobs.remove("temporary")?)
}
