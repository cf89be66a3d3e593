//! Listing and counting one-shots.

use punctual::{Failure, Job, OneShot, OneShotState, Priority, Query, Retry, Run, current};

use crate::rig::{HOUR, MINUTE, Probe, Rig, TICK};

on_every_store!(
    a_one_shot_shows_its_state_payload_attempts_and_error,
    one_shots_are_listed_soonest_first_with_the_failed_last,
    failed_one_shots_are_listed_newest_failure_first,
    a_prefix_lists_by_key_and_is_plain_text,
    since_keeps_the_one_shots_that_are_due_then_or_later,
    a_list_of_all_jobs_covers_per_process_ones,
    counting_stops_at_its_limit,
);

/// Leaves a one-shot of `mail` in each state, with the state for its key. `running` lasts until it
/// is cancelled.
pub fn one_in_each_state(rig: &Rig) {
    let body = |run: &Run| match run.key() {
        "running" => Ok(current::sleep(HOUR)?),
        "retrying" => Err("try later".into()),
        _ => Err(Failure::permanent("gone").into()),
    };
    rig.add(Job::on_demand("mail", body).retry(Retry::fixed(2, HOUR)).concurrency(2)).unwrap();
    let due = rig.this_second() - MINUTE;
    for key in ["failed", "retrying", "running"] {
        rig.enqueue(OneShot::new("mail").key(key).payload(key).at(due)).unwrap();
    }
    let later = OneShot::new("mail").key("waiting").priority(Priority::Low);
    rig.enqueue(later.payload("waiting").at(due + 2 * HOUR)).unwrap();
    rig.await_failures("mail", 2);
    rig.until(|| rig.running().unwrap().iter().any(|run| run.key == "running"));
}

fn a_one_shot_shows_its_state_payload_attempts_and_error(rig: Rig) {
    one_in_each_state(&rig);
    let due = rig.one_shot("mail", "failed").due_at;
    let expected = [
        ("waiting", OneShotState::Waiting, 0, None),
        ("running", OneShotState::Running, 0, None),
        ("retrying", OneShotState::Retrying, 1, Some("try later")),
        ("failed", OneShotState::Failed, 1, Some("gone")),
    ];
    for (key, state, attempts, error) in expected {
        let it = rig.one_shot("mail", key);
        assert_eq!((&*it.job, &*it.payload), ("mail", key.as_bytes()));
        assert_eq!((it.state, it.attempts, it.error.as_deref()), (state, attempts, error));
        for query in [Query::all(), Query::job("mail"), Query::job("mail").key_prefix("")] {
            assert_eq!(rig.one_shot_keys(&query.clone().state(state)), [key]);
            assert_eq!(rig.count_one_shots(&query.state(state), 9).unwrap(), 1);
        }
    }

    let waiting = rig.one_shot("mail", "waiting");
    assert_eq!((waiting.due_at, waiting.next_run), (due + 2 * HOUR, Some(due + 2 * HOUR)));
    assert_eq!(waiting.priority, Priority::Low);
    let retrying = rig.one_shot("mail", "retrying");
    assert_eq!((retrying.due_at, retrying.priority), (due, Priority::Normal));
    assert!(retrying.next_run.unwrap() >= due + MINUTE + HOUR);
    assert_eq!(rig.one_shot("mail", "failed").next_run, None);
    let soonest_first = ["running", "retrying", "waiting", "failed"];
    assert_eq!(rig.one_shot_keys(&Query::job("mail").limit(1)), soonest_first);
    assert!(rig.cancel("mail", "running").unwrap());
}

fn one_shots_are_listed_soonest_first_with_the_failed_last(rig: Rig) {
    rig.add(Job::on_demand("mail", Probe::open().failing_body())).unwrap();
    rig.on_demand("sms");
    rig.send("mail", "dead");
    rig.await_failures("mail", 1);
    let now = rig.this_second();
    let one_shots = [
        OneShot::new("mail").key("a").at(now + 4 * HOUR).priority(Priority::High),
        OneShot::new("sms").key("b").after(3 * HOUR),
        OneShot::new("mail").key("c").after(2 * HOUR),
        OneShot::new("mail").key("d").at(now + HOUR).priority(Priority::Low),
    ];
    rig.enqueue_all(one_shots).unwrap();

    for limit in [1, 2, 100] {
        assert_eq!(rig.one_shot_keys(&Query::job("mail").limit(limit)), ["d", "c", "a", "dead"]);
        assert_eq!(rig.one_shot_keys(&Query::all().limit(limit)), ["d", "c", "b", "a", "dead"]);
    }
}

fn failed_one_shots_are_listed_newest_failure_first(rig: Rig) {
    for job in ["mail", "sms"] {
        rig.add(Job::on_demand(job, Probe::open().failing_body())).unwrap();
    }
    for (job, key, failures) in
        [("mail", "b", 1), ("sms", "d", 1), ("mail", "c", 2), ("mail", "a", 3)]
    {
        rig.send(job, key);
        rig.await_failures(job, failures);
        rig.pass(TICK / 4);
    }
    rig.enqueue(OneShot::new("mail").after(HOUR)).unwrap();

    assert_eq!(rig.one_shot_keys(&Query::job("mail").failed().limit(2)), ["a", "c", "b"]);
    assert_eq!(rig.one_shot_keys(&Query::all().failed().limit(1)), ["a", "c", "d", "b"]);
}

fn a_prefix_lists_by_key_and_is_plain_text(rig: Rig) {
    rig.on_demand("mail");
    let last = format!("a{}", char::MAX);
    let beyond = format!("{last}z");
    let keys = ["A", "a", "a%", "a%b", "a'b", "a*", "a\\", "a_", "ab", "aé", &last, &beyond, "b"];
    let hours = (1..=keys.len() as u32).rev();
    let later = |(key, hours)| OneShot::new("mail").key(key).after(hours * HOUR);
    rig.enqueue_all(keys.into_iter().zip(hours).map(later)).unwrap();

    for prefix in keys.into_iter().chain(["%", "_", "a%%", "c"]) {
        let expected = Vec::from_iter(keys.into_iter().filter(|key| key.starts_with(prefix)));
        let query = Query::job("mail").key_prefix(prefix);
        assert_eq!(rig.one_shot_keys(&query.clone().limit(5)), expected, "{prefix}");
        assert_eq!(rig.count_one_shots(&query, 99).unwrap(), expected.len() as u64, "{prefix}");
    }
    assert_eq!(rig.one_shot_keys(&Query::all().key_prefix("a%")), ["a%", "a%b"]);
    assert_eq!(rig.one_shot_keys(&Query::job("mail").key("a%")), ["a%"]);
    assert!(rig.one_shot_keys(&Query::job("mail").key("b").key_prefix("a")).is_empty());
    assert_eq!(rig.cancel_all(&Query::job("mail").key_prefix("a_")).unwrap(), 1);
}

fn since_keeps_the_one_shots_that_are_due_then_or_later(rig: Rig) {
    rig.on_demand("mail");
    let now = rig.this_second();
    let later = |hours: u32| OneShot::new("mail").key(format!("k{hours}")).at(now + hours * HOUR);
    rig.enqueue_all([3, 1, 2].map(later)).unwrap();

    for query in [Query::all(), Query::job("mail"), Query::job("mail").key_prefix("k")] {
        assert_eq!(rig.one_shot_keys(&query.clone().since(now + 2 * HOUR)), ["k2", "k3"]);
        assert_eq!(rig.count_one_shots(&query.since(now + 2 * HOUR + TICK), 9).unwrap(), 1);
    }
    let (long_ago, far_off) = (now - 100_000_000 * HOUR, now + 100_000_000 * HOUR);
    assert_eq!(rig.one_shot_keys(&Query::all().since(long_ago)).len(), 3);
    assert!(rig.one_shot_keys(&Query::all().since(far_off)).is_empty());
}

fn a_list_of_all_jobs_covers_per_process_ones(rig: Rig) {
    rig.on_demand("stored");
    rig.add(Job::on_demand("local", |_| Ok(())).per_process()).unwrap();
    for (job, hours) in [("stored", 1), ("local", 2), ("local", 3), ("stored", 4), ("local", 5)] {
        rig.enqueue(OneShot::new(job).key(hours.to_string()).after(hours * HOUR)).unwrap();
    }

    assert_eq!(rig.one_shot_keys(&Query::all().limit(2)), ["1", "2", "3", "4", "5"]);
    assert_eq!(rig.one_shot_keys(&Query::job("local")), ["2", "3", "5"]);
    assert_eq!([4, 9].map(|limit| rig.count_one_shots(&Query::all(), limit).unwrap()), [4, 5]);
}

fn counting_stops_at_its_limit(rig: Rig) {
    rig.on_demand("mail");
    rig.enqueue_all((0..1500).map(|_| OneShot::new("mail").after(HOUR))).unwrap();

    for query in [Query::all(), Query::job("mail")] {
        let counts = [0, 1, 1200, 1500, u64::MAX].map(|limit| rig.count_one_shots(&query, limit));
        assert_eq!(counts.map(Result::unwrap), [0, 1, 1200, 1500, 1500]);
    }
}
