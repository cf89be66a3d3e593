//! Payloads as JSON.

use std::collections::BTreeMap;
use std::sync::mpsc;

use punctual::{OneShot, OneShotState, Retry, TypedJob};
use serde::{Deserialize, Serialize};

use crate::checks::assert_invalid;
use crate::rig::{PATIENCE, Rig, TICK, once};

on_every_store!(
    one_shots_and_triggers_carry_typed_payloads,
    a_payload_that_does_not_decode_fails_once_with_the_reason_and_is_kept,
);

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

fn a_payload_that_does_not_decode_fails_once_with_the_reason_and_is_kept(rig: Rig) {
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
