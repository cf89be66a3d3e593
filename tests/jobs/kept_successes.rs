//! One-shots that are kept once they have succeeded.

use std::time::Duration;

use punctual::{ErrorKind, Health, Job, OneShot, OneShotState, Query, Retry, Run};

use crate::rig::{HOUR, Probe, Rig, SECOND, TICK};

on_every_store!(
    a_success_is_kept_with_the_output_of_its_last_attempt,
    only_its_state_or_its_exact_key_finds_it,
    if_absent_yields_to_it_an_enqueue_replaces_it_and_a_cancel_deletes_it,
    it_is_deleted_when_its_time_is_up,
    its_own_follow_up_replaces_it,
    removing_the_job_deletes_it,
);

fn keeping(rig: &Rig, age: Duration) -> Probe {
    let probe = Probe::open();
    rig.add(Job::on_demand("export", probe.body()).keep_successes(age)).unwrap();
    probe
}

fn succeeded() -> Query {
    Query::job("export").state(OneShotState::Succeeded)
}

fn a_success_is_kept_with_the_output_of_its_last_attempt(rig: Rig) {
    let body = |run: &Run| {
        if run.attempt() == 1 {
            run.checkpoint("half")?;
            run.set_output("of a failure")?;
            return Err("the disk is busy".into());
        }
        assert_eq!(run.set_output(vec![0; 65_537]).unwrap_err().kind(), ErrorKind::InvalidInput);
        if run.key() == "largest" {
            run.set_output(vec![7; 65_536])?;
        }
        Ok(())
    };
    let job = Job::on_demand("export", body).keep_successes(Duration::MAX);
    rig.add(job.retry(Retry::fixed(2, TICK))).unwrap();
    let due_at = rig.this_second();
    for key in ["largest", "none"] {
        rig.enqueue(OneShot::new("export").key(key).payload("csv").at(due_at)).unwrap();
    }
    rig.await_successes("export", 2);

    let kept = rig.one_shot("export", "largest");
    assert_eq!((kept.state, kept.due_at, kept.next_run), (OneShotState::Succeeded, due_at, None));
    assert_eq!((&kept.payload[..], kept.attempts, kept.checkpoint), (&b"csv"[..], 1, None));
    assert_eq!(kept.output, Some(vec![7; 65_536]));
    assert_eq!(rig.one_shot("export", "none").output, None);
}

fn only_its_state_or_its_exact_key_finds_it(rig: Rig) {
    let runs = keeping(&rig, HOUR);
    ["a", "b", "c"].into_iter().for_each(|key| rig.send("export", key));
    rig.await_successes("export", 3);

    let all = || Query::job("export");
    for query in [all(), Query::all(), all().key_prefix(""), all().key_prefix("a"), all().failed()]
    {
        assert_eq!(rig.one_shot_keys(&query), [""; 0], "{query:?}");
        assert_eq!(rig.count_one_shots(&query, 10).unwrap(), 0);
    }
    assert_eq!(rig.one_shot_keys(&all().state(OneShotState::Waiting)), [""; 0]);
    assert_eq!((rig.retry(&all()).unwrap(), rig.cancel_all(&all()).unwrap()), (0, 0));
    assert_eq!(rig.retry(&succeeded()).unwrap(), 0);
    let status = rig.status("export").unwrap();
    assert_eq!((status.waiting, status.running, status.next_run), (0, 0, None));
    assert_eq!(rig.health_of("export").state, Health::Healthy);

    assert_eq!(rig.one_shot_keys(&all().key("b")), ["b"]);
    assert_eq!(rig.one_shot_keys(&succeeded().key_prefix("c")), ["c"]);
    let first = rig.one_shots(&succeeded().limit(2)).unwrap();
    let rest = rig.one_shot_keys(&succeeded().after(first.next.unwrap()));
    let mut keys = Vec::from_iter(first.items.into_iter().map(|it| it.key).chain(rest));
    keys.sort();
    assert_eq!(keys, ["a", "b", "c"]);
    assert_eq!(rig.cancel_all(&succeeded()).unwrap(), 3);
    assert_eq!(runs.count(), 3);
}

fn if_absent_yields_to_it_an_enqueue_replaces_it_and_a_cancel_deletes_it(rig: Rig) {
    let runs = keeping(&rig, HOUR);
    let one_shot = |payload: &str| OneShot::new("export").key("ada").payload(payload);
    rig.enqueue(one_shot("first").if_absent()).unwrap();
    rig.await_successes("export", 1);
    rig.enqueue(one_shot("ignored").if_absent()).unwrap();
    rig.enqueue_all([one_shot("ignored").if_absent()]).unwrap();
    assert_eq!(rig.one_shot("export", "ada").state, OneShotState::Succeeded);

    rig.enqueue(one_shot("second")).unwrap();
    rig.await_successes("export", 2);
    assert!(rig.cancel("export", "ada").unwrap());
    rig.enqueue(one_shot("third").if_absent()).unwrap();
    rig.await_successes("export", 3);
    let payloads =
        runs.each(|run| (String::from_utf8(run.payload().to_vec()).unwrap(), run.attempt()));
    assert_eq!(payloads, ["first", "second", "third"].map(|payload| (payload.to_owned(), 1)));
}

fn it_is_deleted_when_its_time_is_up(rig: Rig) {
    let rig = rig.restart(|store| store.poll_interval(TICK));
    keeping(&rig, SECOND / 4);
    let (began, once) = (rig.now(), OneShot::new("export").key("ada").if_absent());
    rig.enqueue(once.clone()).unwrap();
    rig.await_successes("export", 1);
    rig.until(|| rig.one_shot_keys(&succeeded()).is_empty());
    assert!(rig.now() >= began + SECOND / 4);
    rig.enqueue(once).unwrap();
    rig.await_successes("export", 2);
}

fn its_own_follow_up_replaces_it(rig: Rig) {
    let body = |run: &Run| {
        run.set_output(run.payload())?;
        if run.payload() == b"first" {
            run.then(OneShot::new("export").key(run.key()).payload("second"))?;
        }
        Ok(())
    };
    rig.add(Job::on_demand("export", body).keep_successes(HOUR)).unwrap();
    rig.enqueue(OneShot::new("export").key("ada").payload("first")).unwrap();
    rig.await_successes("export", 2);
    assert_eq!(rig.one_shot("export", "ada").output.unwrap(), b"second");
}

fn removing_the_job_deletes_it(rig: Rig) {
    keeping(&rig, HOUR);
    rig.send("export", "ada");
    rig.await_successes("export", 1);
    rig.remove("export").unwrap();
    keeping(&rig, HOUR);
    assert_eq!(rig.one_shot_keys(&succeeded()), [""; 0]);
}

#[test]
fn an_age_of_zero_is_refused() {
    let job = Job::on_demand("export", |_| Ok(())).keep_successes(Duration::ZERO);
    assert_eq!(Rig::memory().add(job).unwrap_err().kind(), ErrorKind::InvalidInput);
}
