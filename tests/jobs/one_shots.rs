//! Keys, payloads, replacement, cancellation and concurrency.

use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

use futures_executor::block_on;
use punctual::{Job, OneShot, Retry, Run, Schedule, current};

use crate::rig::{HOUR, Probe, Rig, THREADS, TICK};

on_every_store!(
    a_run_sees_its_key_payload_and_due_time,
    a_one_shot_is_never_early,
    one_shots_run_in_order_of_due_time,
    each_of_many_one_shots_runs_once,
    the_same_key_replaces_unless_if_absent,
    a_replacement_survives_the_old_run_and_does_not_overlap_it,
    a_failed_one_shot_is_kept_until_cancelled_or_replaced,
    cancel_deletes_a_waiting_one_shot,
    cancel_stops_a_running_one_shot_for_good,
    concurrency_limits_the_runs_of_one_job,
    a_backlog_does_not_starve_another_job,
    changes_reach_one_shots_that_were_claimed_ahead,
    the_async_calls_need_no_particular_runtime,
);

fn a_run_sees_its_key_payload_and_due_time(rig: Rig) {
    let probe = rig.on_demand("mail");
    let due_at = UNIX_EPOCH - Duration::from_secs(5);
    let one_shot = OneShot::new("mail").key("user-7").payload([0, 255]).at(due_at);
    assert_eq!(rig.enqueue(one_shot).unwrap(), "user-7");

    let status = rig.status_when("mail", |status| status.successes == 1);
    assert_eq!((status.waiting, status.running, status.next_run), (0, 0, None));
    let run = &probe.each(Run::clone)[0];
    assert_eq!((run.job(), run.key(), run.payload()), ("mail", "user-7", &[0, 255][..]));
    assert_eq!((run.due_at(), run.attempt()), (due_at, 1));
}

fn a_one_shot_is_never_early(rig: Rig) {
    let probe = rig.on_demand("mail");
    let due = rig.now() + 3 * TICK;
    rig.enqueue(OneShot::new("mail").after(3 * TICK)).unwrap();
    rig.enqueue(OneShot::new("mail").at(due)).unwrap();

    rig.until(|| probe.count() == 2);
    // A database tells the time in whole microseconds, or milliseconds at worst.
    assert!(probe.starts().iter().all(|&start| start + Duration::from_millis(1) >= due));
}

fn one_shots_run_in_order_of_due_time(rig: Rig) {
    let probe = Probe::open();
    rig.add(Job::on_demand("mail", probe.body()).concurrency(1)).unwrap();
    rig.pause("mail").unwrap();
    rig.send("mail", "now");
    for (key, hours_ago) in [("b", 2), ("c", 1), ("a", 3)] {
        rig.enqueue(OneShot::new("mail").key(key).at(rig.now() - hours_ago * HOUR)).unwrap();
    }
    rig.resume("mail").unwrap();

    rig.until(|| probe.count() == 4);
    assert_eq!(probe.keys(), ["a", "b", "c", "now"]);
}

fn each_of_many_one_shots_runs_once(rig: Rig) {
    let probe = rig.on_demand("mail");
    let enqueue = || Vec::from_iter((0..50).map(|_| rig.enqueue(OneShot::new("mail")).unwrap()));
    let keys: BTreeSet<_> = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(enqueue))
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });

    assert_eq!(rig.status_when("mail", |status| status.successes == 200).waiting, 0);
    assert_eq!((probe.count(), BTreeSet::from_iter(probe.keys())), (200, keys));
}

fn the_same_key_replaces_unless_if_absent(rig: Rig) {
    let probe = rig.on_demand("mail");
    let keyed = |payload: &str| OneShot::new("mail").key("k").payload(payload);
    rig.enqueue(keyed("first").after(HOUR).if_absent()).unwrap();
    rig.enqueue(keyed("ignored").if_absent()).unwrap();
    rig.pass(2 * TICK);
    assert_eq!((probe.count(), rig.status("mail").unwrap().waiting), (0, 1));

    rig.enqueue(keyed("second")).unwrap();
    assert_eq!(rig.status_when("mail", |status| status.successes == 1).waiting, 0);
    assert_eq!(probe.each(|run| run.payload().to_vec()), [b"second"]);
}

fn a_replacement_survives_the_old_run_and_does_not_overlap_it(rig: Rig) {
    let (succeeds, fails) = (Probe::shut(), Probe::shut());
    rig.add(Job::on_demand("succeeds", succeeds.body())).unwrap();
    rig.add(Job::on_demand("fails", fails.failing_body()).retry(Retry::fixed(2, HOUR))).unwrap();

    for (job, probe) in [("succeeds", succeeds), ("fails", fails)] {
        let keyed = |payload: &str| OneShot::new(job).key("k").payload(payload);
        rig.enqueue(keyed("old")).unwrap();
        rig.until(|| probe.count() == 1);
        rig.enqueue(keyed("far").after(HOUR)).unwrap();
        rig.enqueue(keyed("new")).unwrap();
        rig.pass(3 * TICK);
        let status = rig.status(job).unwrap();
        assert_eq!((probe.count(), status.running, status.waiting), (1, 1, 1));

        probe.let_go();
        rig.status_when(job, |status| status.successes + status.failures == 2);
        assert_eq!(probe.each(|run| run.payload().to_vec()), [b"old", b"new"]);
        assert_eq!(probe.each(|run| (run.attempt(), run.is_cancelled())), [(1, false); 2]);
    }
}

fn a_failed_one_shot_is_kept_until_cancelled_or_replaced(rig: Rig) {
    let probe = Probe::open();
    rig.add(Job::on_demand("mail", probe.failing_body()).retry(Retry::fixed(2, TICK))).unwrap();
    for (key, failures) in [("z", 2), ("a", 4)] {
        rig.enqueue(OneShot::new("mail").key(key).payload(key)).unwrap();
        assert_eq!(rig.status_when("mail", |status| status.failures == failures).waiting, 0);
    }
    let failed_keys =
        || Vec::from_iter(rig.failed("mail", usize::MAX).unwrap().into_iter().map(|it| it.key));
    assert_eq!(failed_keys(), ["z", "a"]);
    let [oldest] = &rig.failed("mail", 1).unwrap()[..] else { panic!("the limit is one") };
    assert_eq!((&*oldest.payload, oldest.attempts), (&b"z"[..], 2));
    assert_eq!((&*oldest.error, oldest.due_at), ("attempt 2 failed", probe.each(Run::due_at)[0]));

    assert!(rig.cancel("mail", "z").unwrap());
    rig.enqueue(OneShot::new("mail").key("a").after(HOUR)).unwrap();
    assert_eq!((failed_keys().len(), rig.status("mail").unwrap().waiting), (0, 1));
}

fn cancel_deletes_a_waiting_one_shot(rig: Rig) {
    rig.on_demand("mail");
    let key = rig.enqueue(OneShot::new("mail").after(HOUR)).unwrap();

    assert!(rig.cancel("mail", &key).unwrap());
    assert!(!rig.cancel("mail", &key).unwrap());
    let status = rig.status("mail").unwrap();
    assert_eq!((status.waiting, status.next_run), (0, None));
}

fn cancel_stops_a_running_one_shot_for_good(rig: Rig) {
    let probe = Probe::shut();
    let job = Job::on_demand("mail", probe.body()).concurrency(1);
    rig.add(job.retry(Retry::fixed(9, Duration::ZERO))).unwrap();
    rig.send("mail", "cancelled");
    rig.until(|| probe.count() == 1);

    assert!(rig.cancel("mail", "cancelled").unwrap());
    rig.send("mail", "next");
    rig.until(|| probe.count() == 2);
    probe.let_go();
    let status = rig.status_when("mail", |status| status.successes == 1);
    assert_eq!((status.failures, status.waiting), (0, 0));
    assert_eq!(probe.each(Run::is_cancelled), [true, false]);
}

fn concurrency_limits_the_runs_of_one_job(rig: Rig) {
    // The default is all the threads only while the job is the process's only one.
    for (job, limit) in [("default", None), ("limited", Some(1))] {
        let probe = Probe::shut();
        let declared = Job::on_demand(job, probe.body());
        rig.add(limit.into_iter().fold(declared, Job::concurrency)).unwrap();
        for key in ["a", "b", "c", "d"] {
            rig.send(job, key);
        }
        let expected = limit.unwrap_or(THREADS);
        rig.until(|| probe.count() >= expected);
        rig.pass(3 * TICK);
        // The others are not claimed either, so another replica could have them.
        assert_eq!((probe.count(), rig.status(job).unwrap().running), (expected, expected));

        probe.let_go();
        rig.status_when(job, |status| status.successes == 4);
    }
}

fn a_backlog_does_not_starve_another_job(rig: Rig) {
    let jobs = rig.clone();
    let endless = Job::on_demand("endless", move |run| {
        current::sleep(TICK / 4)?;
        jobs.enqueue(OneShot::new(run.job()).at(UNIX_EPOCH))?;
        Ok(())
    });
    rig.add(endless).unwrap();
    for _ in 0..4 * THREADS {
        rig.enqueue(OneShot::new("endless").at(UNIX_EPOCH)).unwrap();
    }

    let probe = rig.recurring("heartbeat", Schedule::fixed_rate(TICK));
    rig.until(|| probe.count() >= 3);
}

fn changes_reach_one_shots_that_were_claimed_ahead(rig: Rig) {
    let (quick, slow) = (Probe::open(), Probe::shut());
    let (quick_body, slow_body) = (quick.body(), slow.body());
    let body = move |run: &Run| if run.key() == "slow" { slow_body(run) } else { quick_body(run) };
    rig.add(Job::on_demand("mail", body).concurrency(1)).unwrap();
    for _ in 0..20 {
        rig.enqueue(OneShot::new("mail")).unwrap();
    }
    rig.until(|| quick.count() == 20);
    rig.pause("mail").unwrap();
    for key in ["slow", "cancelled", "put off", "paused"] {
        rig.send("mail", key);
    }
    rig.resume("mail").unwrap();
    rig.until(|| slow.count() == 1);

    assert!(rig.cancel("mail", "cancelled").unwrap());
    rig.enqueue(OneShot::new("mail").key("put off").after(HOUR)).unwrap();
    rig.pause("mail").unwrap();
    slow.let_go();
    assert_eq!(rig.status_when("mail", |status| status.running == 0).waiting, 2);
    assert_eq!(quick.count(), 20);
}

fn the_async_calls_need_no_particular_runtime(rig: Rig) {
    let probe = rig.on_demand("mail");
    let key = block_on(rig.enqueue_async(OneShot::new("mail").after(HOUR))).unwrap();
    assert_eq!(rig.status("mail").unwrap().waiting, 1);
    assert!(block_on(rig.cancel_async("mail", &key)).unwrap());
    assert!(!block_on(rig.cancel_async("mail", &key)).unwrap());

    drop(rig.enqueue_async(OneShot::new("mail").key("unawaited")));
    rig.until(|| probe.keys() == ["unawaited"]);
}
