//! The next times of a stored schedule, and the preview of a changed one.

use punctual::{Job, Retry, Schedule, Trigger};

use crate::checks::minutes;
use crate::rig::{HOUR, MINUTE, Probe, Rig, start};

on_every_store!(a_retry_and_a_request_do_not_move_the_schedule);

fn a_retry_and_a_request_do_not_move_the_schedule(rig: Rig) {
    let job = Job::on_demand("report", Probe::open().failing_body());
    rig.add(job.retry(Retry::fixed(2, 10 * MINUTE)).rate_limit(2, HOUR)).unwrap();
    rig.set_trigger(Trigger::new("report", "acme", Schedule::fixed_rate(HOUR))).unwrap();
    let first = rig.trigger("report", "acme").next_run.unwrap();
    // In whole minutes, since the memory store's two clocks are read apart.
    let minutes_from_set = || -> Vec<_> {
        let times = rig.trigger("report", "acme").next_runs().take(3);
        let set_at = first - HOUR - MINUTE / 10;
        times.map(|time| time.duration_since(set_at).unwrap().as_secs() / 60).collect()
    };
    assert_eq!(minutes_from_set(), [60, 120, 180]);

    rig.run_trigger_now("report", "acme").unwrap();
    rig.await_failures("report", 1);
    assert_eq!(minutes_from_set(), [10, 60, 120]);

    rig.send("report", "takes the only claim that the rate limit has left");
    rig.await_failures("report", 2);
    rig.run_trigger_now("report", "acme").unwrap();
    assert_eq!(minutes_from_set(), [0, 60, 120]);
    rig.pause_trigger("report", "acme").unwrap();
    assert_eq!(minutes_from_set(), [0]);
}

#[test]
fn a_retry_that_the_next_occurrence_replaces_is_left_out() {
    let rig = Rig::memory();
    let job = Job::recurring("backup", Schedule::fixed_rate(HOUR), Probe::open().failing_body());
    rig.add(job.retry(Retry::fixed(2, 90 * MINUTE))).unwrap();
    rig.pass(HOUR);
    assert_eq!(minutes(rig.health_of("backup").next_runs().take(2)), [120, 180]);
}

#[test]
fn skipping_ahead_gives_the_times_that_stepping_does() {
    let rig = Rig::memory();
    for text in ["every 7m", "7m after each run", "every 7m; first after 1m"] {
        rig.recurring(text, text.parse().unwrap());
        for minute in [0, 7, 8, 100, 700] {
            let (mut skipped, time) = (rig.health_of(text).next_runs(), start() + minute * MINUTE);
            let stepped = skipped.clone().skip_while(|&run| run < time);
            skipped.skip_to(time);
            assert_eq!(minutes(skipped.take(3)), minutes(stepped.take(3)), "{text} {minute}");
        }
    }
}

#[test]
fn a_preview_gives_the_runs_that_setting_the_trigger_makes() {
    for (text, expected) in [
        ("every 1h", [210, 240, 300]),
        ("every 1h; missed skip", [240, 300, 360]),
        ("every 5h", [300, 600, 900]),
    ] {
        let rig = Rig::memory();
        let probe = rig.on_demand("report");
        let old = "every 7h; first after 0s".parse().unwrap();
        rig.set_trigger(Trigger::new("report", "acme", old)).unwrap();
        rig.pass(210 * MINUTE);

        let (before, new) = (rig.trigger("report", "acme"), text.parse().unwrap());
        let new = Trigger::new("report", "acme", new);
        let preview = rig.preview_trigger(&new).unwrap().map(|time| time.max(rig.now()));
        assert_eq!(minutes(preview.take(3)), expected, "{text}");
        assert_eq!(rig.trigger("report", "acme"), before);

        rig.set_trigger(new).unwrap();
        rig.pass(12 * HOUR);
        assert_eq!(minutes(probe.starts())[1..4], expected, "{text}");
    }
}
