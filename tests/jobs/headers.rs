//! Headers, and `on_enqueue`, which usually sets them.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use punctual::{ErrorKind, Job, OneShot, Retry, Run};

use crate::rig::{HOUR, Probe, Rig, TICK};

on_every_store!(
    they_reach_every_attempt_and_the_status_in_order,
    a_replacement_has_only_its_own,
    they_are_refused_past_their_limits,
    hooks_see_every_way_to_enqueue_on_the_callers_thread,
    what_a_hook_returns_is_checked,
);

fn pairs(headers: &[(&str, &str)]) -> Vec<(String, String)> {
    headers.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

fn headers_of(run: &Run) -> Vec<(String, String)> {
    pairs(&Vec::from_iter(run.headers()))
}

fn they_reach_every_attempt_and_the_status_in_order(rig: Rig) {
    let expected = pairs(&[("tenant", "last"), ("Tenant", ""), ("ünï", "a\0b\n'c'")]);
    // A job with a limit reads its one-shots' contents apart from the claim.
    for (name, limit) in [("free", None), ("limited", Some(1))] {
        let probe = Probe::open();
        let job = Job::on_demand(name, probe.failing_body()).retry(Retry::fixed(2, TICK));
        rig.add(limit.into_iter().fold(job, Job::max_running)).unwrap();
        let first = OneShot::new(name).key("k").header("tenant", "first");
        rig.enqueue(expected.iter().fold(first, |it, (name, value)| it.header(name, value)))
            .unwrap();
        rig.await_failures(name, 2);
        assert_eq!(probe.each(headers_of), [expected.clone(), expected.clone()]);
        let read = |run: &Run| ["tenant", "TENANT"].map(|it| run.header(it).map(str::to_owned));
        assert_eq!(probe.each(read)[0], [Some("last".to_owned()), None]);
        assert_eq!(rig.one_shot(name, "k").headers, expected);
    }
}

fn a_replacement_has_only_its_own(rig: Rig) {
    rig.on_demand("mail");
    let plain = OneShot::new("mail").key("k").after(HOUR);
    let same = [("a", "1")];
    for headers in [&same[..], &same, &same, &[("b", "2")], &[], &same] {
        let one_shot =
            headers.iter().fold(plain.clone(), |it, &(name, value)| it.header(name, value));
        rig.enqueue(one_shot).unwrap();
        assert_eq!(rig.one_shot("mail", "k").headers, pairs(headers));
    }
    rig.enqueue(plain.header("b", "2").if_absent()).unwrap();
    assert_eq!(rig.one_shot("mail", "k").headers, pairs(&same));

    // The documented `INSERT` knows nothing of headers, and may write just what the row has.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    if rig.is_database() {
        rig.sql(
            "INSERT INTO punctual_one_shots (job, key, payload, due_at)
             SELECT job, key, payload, due_at FROM punctual_one_shots WHERE true
             ON CONFLICT (job, key) DO UPDATE SET payload = excluded.payload, due_at = excluded.due_at",
        );
        assert_eq!(rig.one_shot("mail", "k").headers, []);
    }
}

fn they_are_refused_past_their_limits(rig: Rig) {
    rig.on_demand("mail");
    let plain = || OneShot::new("mail").key("k").after(HOUR);
    let numbered = |count| (0..count).fold(plain(), |it, n: u32| it.header(n.to_string(), ""));
    rig.enqueue(plain().header("a", "x".repeat(8191))).unwrap();
    rig.enqueue(numbered(32).header("0", "again")).unwrap();
    for (one_shot, cause) in [
        (numbered(33), "at most 32"),
        (numbered(200_000), "at most 32"),
        (plain().header("a", "x".repeat(8192)), "8193 bytes"),
        (plain().header("", "x"), "a header's name must be 1 to 255"),
        (plain().header("a\0b", "x"), "NUL"),
    ] {
        let error = rig.enqueue(one_shot).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(rig.one_shot("mail", "k").headers.len(), 32);
}

thread_local!(static CALLER: Cell<&'static str> = const { Cell::new("nobody") });

fn hooks_see_every_way_to_enqueue_on_the_callers_thread(rig: Rig) {
    rig.on_demand("mail");
    let later = |key| OneShot::new("mail").key(key).after(HOUR);
    rig.add(Job::on_demand("parent", move |run| {
        CALLER.set("then");
        Ok(run.then(later("then"))?)
    }))
    .unwrap();
    let jobs_seen = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&jobs_seen);
    rig.on_enqueue(|it| it.header("caller", CALLER.get()).header("hook", "first"));
    rig.clone().on_enqueue(move |it| {
        seen.lock().unwrap().push(it.job().to_owned());
        it.header("hook", "second")
    });

    CALLER.set("one");
    rig.enqueue(later("one")).unwrap();
    CALLER.set("all");
    rig.enqueue_all([later("all")]).unwrap();
    CALLER.set("async");
    let pending = rig.enqueue_async(later("async"));
    CALLER.set("too late");
    futures_executor::block_on(pending).unwrap();
    rig.send("parent", "k");
    rig.await_successes("parent", 1);

    for way in ["one", "all", "async", "then"] {
        assert_eq!(
            rig.one_shot("mail", way).headers,
            pairs(&[("caller", way), ("hook", "second")])
        );
    }
    assert_eq!(*jobs_seen.lock().unwrap(), ["mail", "mail", "mail", "parent", "mail"]);
}

fn what_a_hook_returns_is_checked(rig: Rig) {
    rig.on_demand("mail");
    rig.on_enqueue(|it| it.header("large", "x".repeat(9000)));
    assert_eq!(rig.enqueue(OneShot::new("mail")).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_hook_may_call_its_jobs() {
    let rig = Rig::memory();
    let probe = rig.on_demand("mail");
    let jobs = Mutex::new(Some(rig.clone()));
    rig.on_enqueue(move |it| {
        let jobs = jobs.lock().unwrap().take();
        if let Some(jobs) = jobs {
            jobs.on_enqueue(|it| it);
            jobs.enqueue(OneShot::new("mail").key("inner")).unwrap();
        }
        it
    });
    rig.send("mail", "outer");
    rig.await_successes("mail", 2);
    assert_eq!(probe.count(), 2);
}
