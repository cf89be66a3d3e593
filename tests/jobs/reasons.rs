//! The reasons for a job's health.

use punctual::{Failure, Health, Job, Reason, Retry, Run, Schedule, Trigger};

use crate::rig::{HOUR, Probe, Rig, TICK, once};

on_every_store!(
    dead_letters_have_their_own_error_and_not_a_later_retrys,
    a_failing_trigger_is_named_after_another_has_succeeded,
    a_paused_job_is_still_stuck_and_then_blocked,
);

fn reasons(rig: &Rig, job: &str) -> Vec<Reason> {
    rig.reasons(&rig.health_of(job)).unwrap()
}

fn dead_letters_have_their_own_error_and_not_a_later_retrys(rig: Rig) {
    let body = |run: &Run| match run.key() {
        "dead" => Err(Failure::permanent("550").into()),
        _ => Err("421".into()),
    };
    rig.add(Job::on_demand("mail", body).retry(Retry::fixed(2, HOUR))).unwrap();
    assert_eq!(reasons(&rig, "mail"), []);
    rig.send("mail", "dead");
    rig.await_failures("mail", 1);
    let dead = Reason::DeadLetters { key: "dead".into(), error: "550".into() };
    assert_eq!(reasons(&rig, "mail"), std::slice::from_ref(&dead));

    rig.send("mail", "later");
    rig.await_failures("mail", 2);
    assert_eq!(reasons(&rig, "mail"), [dead, Reason::LastAttemptFailed { error: "421".into() }]);
}

fn a_failing_trigger_is_named_after_another_has_succeeded(rig: Rig) {
    let body = |run: &Run| if run.key() == "bad" { Err("no template".into()) } else { Ok(()) };
    rig.add(Job::on_demand("report", body)).unwrap();
    rig.set_trigger(Trigger::new("report", "bad", once())).unwrap();
    rig.await_failures("report", 1);
    rig.set_trigger(Trigger::new("report", "good", once())).unwrap();
    rig.await_successes("report", 1);

    let (key, error) = ("bad".into(), "no template".into());
    assert_eq!(reasons(&rig, "report"), [Reason::FailingTrigger { key, error, has_others: false }]);
}

fn a_paused_job_is_still_stuck_and_then_blocked(rig: Rig) {
    let (rig, probe) = (rig.on_real_time().restart(|it| it.instance_name("web-1")), Probe::shut());
    let job = Job::recurring("export", Schedule::fixed_rate(HOUR), probe.deaf_body());
    rig.add(job.timeout(TICK)).unwrap();
    rig.run_now("export").unwrap();
    rig.await_health("export", Health::Stuck);
    rig.pause("export").unwrap();

    let health = rig.health_of("export");
    assert_eq!((health.state, health.stuck), (Health::Paused, true));
    assert_eq!(reasons(&rig, "export"), [Reason::TimedOut { run: rig.running().unwrap().pop() }]);

    rig.abandon("export", "").unwrap();
    rig.until(|| rig.health_of("export").blocked_on == ["web-1"]);
    assert_eq!(reasons(&rig, "export"), [Reason::Blocked { instances: vec!["web-1".into()] }]);
    probe.let_go();
}
