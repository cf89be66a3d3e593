//! Payloads as JSON.

use std::collections::BTreeMap;
use std::sync::mpsc;

use punctual::{OneShot, OneShotState, Retry, TypedJob};
use serde::{Deserialize, Serialize};

use crate::checks::assert_invalid;
use crate::rig::{PATIENCE, Rig, TICK, once};

on_every_store!(one_shots_and_triggers_carry_typed_payloads,);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Mail {
    to: String,
}

const MAIL: TypedJob<Mail> = TypedJob::new("mail");

fn to(name: &str) -> Mail {
    Mail { to: name.to_owned() }
}

fn one_shots_and_triggers_carry_typed_payloads(rig: Rig) {
    let (sender, sent) = mpsc::channel();
    rig.add(MAIL.job(move |run, mail| Ok(sender.send((mail, run.is_trigger()))?))).unwrap();
    rig.enqueue(MAIL.one_shot(&to("Zoë \"\0")).unwrap()).unwrap();
    assert_eq!(sent.recv_timeout(PATIENCE).unwrap(), (to("Zoë \"\0"), false));

    rig.set_trigger(MAIL.trigger("weekly", once(), &to("ada")).unwrap()).unwrap();
    assert_eq!(sent.recv_timeout(PATIENCE).unwrap(), (to("ada"), true));
    assert_eq!(rig.trigger("mail", "weekly").payload, br#"{"to":"ada"}"#);
}

#[test]
fn a_stored_payload_decodes_outside_a_run() {
    const NAME: &str = MAIL.name();
    let rig = Rig::memory();
    rig.add(MAIL.job(|_, _| Err("refused".into()))).unwrap();
    let key = rig.enqueue(MAIL.one_shot(&to("ada")).unwrap()).unwrap();
    assert_eq!(MAIL.decode(&rig.one_shot(NAME, &key).payload).unwrap(), to("ada"));
    assert_invalid(MAIL.decode(b"{}"), "missing field `to`");
}

#[test]
fn in_memory_a_payload_that_does_not_decode_fails_once_with_the_reason_and_is_kept() {
    let rig = Rig::memory();
    rig.add(MAIL.job(|_, _| Ok(())).retry(Retry::fixed(5, TICK))).unwrap();
    let cases: [(&[u8], _); 3] =
        [(br#"{"from":"ada"}"#, "missing field `to`"), (b"", "EOF"), (b"\xff", "expected value")];
    for (failures, (payload, reason)) in (1..).zip(cases) {
        let key = rig.enqueue(OneShot::new("mail").payload(payload)).unwrap();
        rig.await_failures("mail", failures);

        let dead = rig.one_shot("mail", &key);
        assert_eq!((dead.state, dead.attempts, &*dead.payload), (OneShotState::Failed, 1, payload));
        assert!(dead.error.as_ref().unwrap().contains(reason), "{dead:?}");
    }
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn an_async_job_decodes_its_payload_or_fails_for_good() {
    let rig = Rig::memory();
    let body = async |_, mail: Mail| if mail == to("ada") { Ok(()) } else { Err("who?".into()) };
    let job = MAIL.async_job(tokio::runtime::Handle::current(), body);
    rig.add(job.retry(Retry::fixed(5, TICK))).unwrap();
    rig.enqueue_all([MAIL.one_shot(&to("ada")).unwrap(), OneShot::new("mail").payload("[")])
        .unwrap();
    rig.clock.as_ref().unwrap().advance_async(9 * TICK).await;

    let status = rig.status("mail").unwrap();
    assert_eq!((status.successes, status.failures, status.failed), (1, 1, 1));
}

#[test]
fn a_payload_that_is_not_json_or_is_too_large_is_refused() {
    let by_pair = TypedJob::<BTreeMap<(u8, u8), u8>>::new("grid");
    assert_invalid(by_pair.one_shot(&[((1, 2), 3)].into()), "JSON");
    assert_invalid(MAIL.trigger("k", once(), &to(&"a".repeat(1 << 20))), "1 MiB");
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod in_a_deploy {
    use std::convert::identity;

    use punctual::{Health, Query, Reason, Trigger};

    use super::*;

    on_each_database!(
        a_payload_that_does_not_decode_waits_for_a_release_that_can_decode_it,
        it_is_a_dead_letter_an_hour_after_its_first_try,
        a_replacement_has_an_hour_of_its_own,
    );

    /// What a later release sends.
    const NEW_MAIL: TypedJob<Vec<String>> = TypedJob::new("mail");
    const NEW_PAYLOAD: &str = r#"["ada","bob"]"#;

    fn start_old_release(rig: Rig) -> Rig {
        let rig = rig.restart(|store| store.poll_interval(TICK));
        rig.add(MAIL.job(|_, _| Ok(())).concurrency(1)).unwrap();
        // It was due long ago, which must not count as time spent trying it.
        let new = OneShot::new("mail").key("new").payload(NEW_PAYLOAD);
        rig.enqueue(new.at(std::time::UNIX_EPOCH)).unwrap();
        rig.until(|| rig.one_shot("mail", "new").error.is_some());
        rig
    }

    fn age_by_an_hour(rig: &Rig) {
        let hour = if rig.url.starts_with("sqlite:") { "3600000000" } else { "interval '1h'" };
        rig.sql(&format!(
            "UPDATE punctual_one_shots SET undecoded_since = undecoded_since - {hour}"
        ));
    }

    fn a_payload_that_does_not_decode_waits_for_a_release_that_can_decode_it(rig: Rig) {
        let rig = start_old_release(rig);
        rig.set_trigger(Trigger::new("mail", "weekly", once()).payload(NEW_PAYLOAD)).unwrap();
        rig.until(|| rig.trigger("mail", "weekly").last_error.is_some());
        rig.enqueue(MAIL.one_shot(&to("ada")).unwrap()).unwrap();
        rig.await_successes("mail", 1);

        let (waiting, health) = (rig.one_shot("mail", "new"), rig.health_of("mail"));
        assert_eq!((waiting.attempts, health.failed, health.state), (0, 0, Health::Failing));
        let reason = rig.reasons(&health).unwrap().remove(0);
        assert!(matches!(&reason, Reason::Undecoded { error } if error.contains("not decode")));

        let rig = rig.restart(identity);
        let (sender, attempts) = mpsc::channel();
        rig.add(NEW_MAIL.job(move |run, _| Ok(sender.send(run.attempt())?))).unwrap();
        rig.await_successes("mail", 3);
        assert_eq!(Vec::from_iter(attempts.try_iter()), [1, 1]);
        assert_eq!(rig.health_of("mail").state, Health::Healthy);
    }

    fn it_is_a_dead_letter_an_hour_after_its_first_try(rig: Rig) {
        let rig = start_old_release(rig);
        rig.pause("mail").unwrap();
        rig.status_when("mail", |status| status.running == 0);
        age_by_an_hour(&rig);
        rig.resume("mail").unwrap();
        let failures = rig.status_when("mail", |status| status.failed == 1).failures;
        assert_eq!(rig.one_shot("mail", "new").attempts, 1);

        // A retry by an operator gives it another hour.
        assert_eq!(rig.retry(&Query::job("mail")).unwrap(), 1);
        assert_eq!(rig.status_when("mail", |status| status.failures > failures).failed, 0);
    }

    fn a_replacement_has_an_hour_of_its_own(rig: Rig) {
        let rig = start_old_release(rig);
        rig.pause("mail").unwrap();
        let failures = rig.status_when("mail", |status| status.running == 0).failures;
        age_by_an_hour(&rig);
        rig.enqueue(OneShot::new("mail").key("new").payload(NEW_PAYLOAD)).unwrap();
        rig.resume("mail").unwrap();
        assert_eq!(rig.status_when("mail", |status| status.failures > failures).failed, 0);
    }
}
