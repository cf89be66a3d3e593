//! Processes that run no jobs.

use std::time::Duration;

use punctual::{Health, Job, OneShot, Query, Schedule, Store, Trigger};

use crate::checks::assert_invalid;
use crate::rig::{HOUR, Probe, Rig, TICK, once};

on_each_database!(
    a_client_enqueues_for_a_replica_and_is_no_instance,
    a_client_controls_a_recurring_job,
    a_client_sets_triggers_and_repairs_one_shots,
    a_client_refuses_to_add_a_job,
    a_client_prunes_nothing,
);

fn a_client_enqueues_for_a_replica_and_is_no_instance(rig: Rig) {
    let client = rig.client();
    client.enqueue(OneShot::new("mail").key("early").payload("hello")).unwrap();
    let replica = rig.replica("worker");
    let probe = replica.on_demand("mail");
    replica.await_successes("mail", 1);
    futures_executor::block_on(client.enqueue_async(OneShot::new("mail").key("late"))).unwrap();
    replica.await_successes("mail", 2);

    assert_eq!(probe.keys(), ["early", "late"]);
    assert_eq!(client.status("mail").unwrap(), replica.status("mail").unwrap());
    assert_eq!(client.history(&Query::all()).unwrap().items.len(), 2);
    let instances = client.instances().unwrap();
    assert_eq!(Vec::from_iter(instances.iter().map(|it| &it.name)), ["worker"]);
    assert_eq!(client.health().unwrap()[0].runners, 1);
}

fn a_client_controls_a_recurring_job(rig: Rig) {
    let (client, replica) = (rig.client(), rig.replica("worker"));
    replica.recurring("report", Schedule::fixed_rate(HOUR));
    client.pause("report").unwrap();
    assert_eq!(replica.health_of("report").state, Health::Paused);

    client.run_now("report").unwrap();
    replica.await_successes("report", 1);
    client.resume("report").unwrap();
    client.reschedule("report", Schedule::fixed_rate(TICK)).unwrap();
    replica.status_when("report", |status| status.successes >= 3);
    client.remove("report").unwrap();
    assert_eq!(client.statuses().unwrap(), []);
}

fn a_client_sets_triggers_and_repairs_one_shots(rig: Rig) {
    let (client, replica) = (rig.client(), rig.replica("worker"));
    client.set_trigger(Trigger::new("report", "acme", once())).unwrap();
    replica.on_demand("report");
    replica.await_successes("report", 1);
    assert!(client.run_trigger_now("report", "acme").unwrap());
    replica.await_successes("report", 2);

    replica.add(Job::on_demand("mail", Probe::open().failing_body())).unwrap();
    client.enqueue_all([OneShot::new("mail")]).unwrap();
    replica.await_failures("mail", 1);
    assert_eq!(client.retry(&Query::job("mail")).unwrap(), 1);
    replica.await_failures("mail", 2);
    assert_eq!(client.cancel_all(&Query::job("mail")).unwrap(), 1);
}

fn a_client_refuses_to_add_a_job(rig: Rig) {
    let client = rig.client();
    let job = || Job::on_demand("mail", |_| Ok(()));
    for job in [job(), job().per_process()] {
        let message = client.add(job).unwrap_err().to_string();
        assert!(message.contains("client"), "{message}");
    }
    assert_eq!(client.statuses().unwrap(), []);
    assert_invalid(client.enqueue(OneShot::new("")), "name");
}

fn a_client_prunes_nothing(rig: Rig) {
    rig.on_demand("mail");
    rig.enqueue_all((0..30).map(|_| OneShot::new("mail"))).unwrap();
    rig.await_successes("mail", 30);

    let store = Store::open(&rig.url).unwrap().keep_history(Duration::ZERO, 1);
    let client = punctual::Jobs::client(store.lease(TICK).poll_interval(TICK)).unwrap();
    client.enqueue(OneShot::new("mail").after(HOUR)).unwrap();
    rig.pass(5 * TICK);
    drop(client);
    assert_eq!(rig.records("mail").len(), 30);
}
