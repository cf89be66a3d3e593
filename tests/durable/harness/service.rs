//! What the processes of a fleet run, unless their test has a program of its own.

use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use punctual::{Job, MissedRuns, OneShot, Run, Schedule};
use rustix::process::{Signal, getpid, kill_process};

use super::eventually;
use super::member::{Member, TICK};

pub fn run(member: &'static Member) {
    let taking = |time| {
        move |run: &Run| {
            thread::sleep(time);
            member.log(run.job(), run.key());
            Ok(())
        }
    };
    let tick = |run: &Run| {
        member.log("tick", &run.due_at().duration_since(UNIX_EPOCH)?.as_micros().to_string());
        Ok(())
    };
    // It pays no heed when it is asked to stop, so it outlasts its lease.
    let hostage = |run: &Run| {
        member.log("hostage", run.key());
        eventually("the hostage is released", || member.is_released(run.key()));
        Ok(())
    };
    // The one-shot with the key `1` kills its process, and the others are in its way.
    let risky = |run: &Run| {
        member.log("risky", run.key());
        if run.key() == "1" {
            kill_process(getpid(), Signal::KILL)?;
        }
        thread::sleep(TICK);
        Ok(())
    };
    member.serve(3, member.store(), |jobs| {
        let producer = jobs.clone();
        let produce = move |_: &Run| loop {
            member.log("enqueued", &producer.enqueue(OneShot::new("nobody's"))?);
        };
        let every_tick = Schedule::fixed_rate(TICK).missed_runs(MissedRuns::CatchUp);
        jobs.add(Job::recurring("tick", every_tick, tick)).unwrap();
        jobs.add(Job::on_demand("quick", taking(Duration::ZERO))).unwrap();
        jobs.add(Job::on_demand("work", taking(Duration::from_millis(10)))).unwrap();
        jobs.add(Job::on_demand("hostage", hostage)).unwrap();
        jobs.add(Job::on_demand("risky", risky)).unwrap();
        jobs.add(Job::on_demand("produce", produce)).unwrap();
    });
}
