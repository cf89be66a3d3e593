//! Waiting for a one-shot to end.

use std::time::Duration;

use futures_executor::block_on;
use punctual::{ErrorKind, Job, OneShot, OneShotState, Retry, Run};

use crate::rig::{HOUR, PATIENCE, Probe, Rig, TICK, once};

on_every_store!(
    every_waiter_gets_its_own_output,
    a_wait_outlasts_retries_and_ends_with_the_dead_letter,
    there_is_none_after_a_cancel_a_removal_or_a_success_that_is_not_kept,
    a_timeout_gives_the_one_shot_as_it_is,
    bad_input_is_refused,
);

fn every_waiter_gets_its_own_output(rig: Rig) {
    let rig = rig.on_real_time();
    let export = Job::on_demand("export", |run: &Run| Ok(run.set_output(run.key())?));
    rig.add(export.keep_successes(HOUR)).unwrap();
    rig.pause("export").unwrap();
    let keys = rig.enqueue_all((0..300).map(|_| OneShot::new("export"))).unwrap();
    let twice = || keys.iter().chain(&keys);
    let waits = Vec::from_iter(twice().map(|key| rig.wait_async("export", key, Duration::MAX)));
    rig.resume("export").unwrap();
    for (key, wait) in twice().zip(waits) {
        assert_eq!(block_on(wait).unwrap().unwrap().output.unwrap(), key.as_bytes());
    }
    let late = rig.wait("export", &keys[0], Duration::MAX).unwrap().unwrap();
    assert_eq!(late.state, OneShotState::Succeeded);
}

fn a_wait_outlasts_retries_and_ends_with_the_dead_letter(rig: Rig) {
    let rig = rig.on_real_time();
    let export = Job::on_demand("export", Probe::open().failing_body());
    rig.add(export.retry(Retry::fixed(3, TICK))).unwrap();
    rig.send("export", "ada");
    let ended = rig.wait("export", "ada", Duration::MAX).unwrap().unwrap();
    assert_eq!(
        (ended.state, ended.error.unwrap()),
        (OneShotState::Failed, "attempt 3 failed".into())
    );
}

fn there_is_none_after_a_cancel_a_removal_or_a_success_that_is_not_kept(rig: Rig) {
    let rig = rig.on_real_time();
    rig.on_demand("export");
    assert_eq!(rig.wait("export", "unknown", Duration::MAX).unwrap(), None);
    let ends: [&dyn Fn(); 3] =
        [&|| assert!(rig.cancel("export", "ada").unwrap()), &|| rig.send("export", "ada"), &|| {
            rig.remove("export").unwrap()
        }];
    for end in ends {
        rig.enqueue(OneShot::new("export").key("ada").after(HOUR)).unwrap();
        let wait = rig.wait_async("export", "ada", Duration::MAX);
        // Waits are looked up in order, so the first has been by the time that this one ends.
        assert!(rig.wait("export", "ada", Duration::ZERO).unwrap().is_some());
        end();
        assert_eq!(block_on(wait).unwrap(), None);
    }
}

fn a_timeout_gives_the_one_shot_as_it_is(rig: Rig) {
    let (rig, probe) = (rig.on_real_time(), Probe::shut());
    rig.add(Job::on_demand("export", probe.body())).unwrap();
    rig.send("export", "ada");
    rig.until(|| probe.count() == 1);
    assert_eq!(rig.wait("export", "ada", TICK).unwrap().unwrap().state, OneShotState::Running);
    probe.let_go();
}

fn bad_input_is_refused(rig: Rig) {
    rig.on_demand("export");
    rig.recurring("report", once());
    for (job, key) in [("report", "ada"), ("export", ""), ("", "ada"), ("export", "a\0")] {
        assert_eq!(rig.wait(job, key, PATIENCE).unwrap_err().kind(), ErrorKind::InvalidInput);
        let error = block_on(rig.wait_async(job, key, PATIENCE)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
}
