//! Which processes are live, and what they are running.

use punctual::{Job, Trigger};

use crate::rig::{HOUR, Probe, Rig, TICK, once};

on_every_store!(
    an_instance_is_named_after_its_process_and_lists_its_jobs,
    running_shows_each_kind_of_run_until_it_ends,
    running_leaves_out_what_waits_for_a_worker,
    running_says_when_a_run_has_timed_out,
);

fn an_instance_is_named_after_its_process_and_lists_its_jobs(rig: Rig) {
    rig.on_demand("mail");
    rig.recurring("backup", punctual::Schedule::fixed_rate(HOUR));
    rig.on_demand("old");
    rig.remove("old").unwrap();

    let [instance] = &rig.instances().unwrap()[..] else { panic!("{:?}", rig.instances()) };
    assert!(instance.name.ends_with(&std::process::id().to_string()), "{instance:?}");
    assert_eq!(instance.jobs, ["backup", "mail"]);
    assert!(instance.started_at <= instance.last_seen && instance.last_seen <= rig.now() + TICK);
}

fn running_shows_each_kind_of_run_until_it_ends(rig: Rig) {
    let rig = rig.restart(|store| store.instance_name("web-1"));
    let began = rig.this_second();
    for (job, key) in [("recurring", ""), ("one-shot", "k"), ("trigger", "k"), ("local", "")] {
        let probe = Probe::shut();
        let declared = match job {
            "recurring" => Job::recurring(job, once(), probe.body()),
            "local" => Job::recurring(job, once(), probe.body()).per_process(),
            _ => Job::on_demand(job, probe.body()),
        };
        rig.add(declared).unwrap();
        match job {
            "one-shot" => rig.send(job, key),
            "trigger" => rig.set_trigger(Trigger::new(job, key, once())).unwrap(),
            _ => {}
        }
        rig.until(|| probe.count() == 1);

        let [run] = &rig.running().unwrap()[..] else { panic!("{job}: {:?}", rig.running()) };
        assert_eq!((&*run.job, &*run.key, run.attempt, &*run.instance), (job, key, 1, "web-1"));
        assert_eq!((run.timed_out, run.is_trigger), (false, job == "trigger"));
        assert!((began..=rig.now() + TICK).contains(&run.started_at));
        probe.let_go();
        rig.await_successes(job, 1);
        rig.until(|| rig.running().unwrap().is_empty());
    }
}

fn running_leaves_out_what_waits_for_a_worker(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("mail", probe.body()).concurrency(9)).unwrap();
    rig.enqueue_all((0..5).map(|_| punctual::OneShot::new("mail"))).unwrap();
    rig.until(|| probe.count() == crate::rig::THREADS);

    let mut listed = Vec::from_iter(rig.running().unwrap().into_iter().map(|run| run.key));
    let mut started = probe.keys();
    listed.sort();
    started.sort();
    assert_eq!(listed, started);
    probe.let_go();
}

fn running_says_when_a_run_has_timed_out(rig: Rig) {
    let (rig, probe) = (rig.on_real_time(), Probe::shut());
    rig.add(Job::recurring("deaf", once(), probe.deaf_body()).timeout(TICK)).unwrap();
    rig.until(|| rig.running().unwrap().iter().any(|run| run.timed_out));
    assert_eq!(rig.running().unwrap().len(), 1);
    probe.let_go();
}

#[test]
fn an_instance_name_that_no_store_could_keep_is_refused() {
    let executor = punctual::ScheduledThreadPoolExecutor::new(1).unwrap();
    for name in [String::new(), "a\0b".into(), "a".repeat(256)] {
        let store = punctual::Store::open("memory:").unwrap().instance_name(name);
        let error = punctual::Jobs::with_store(&executor, store).unwrap_err();
        assert!(error.to_string().contains("instance"), "{error}");
    }
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod with_replicas {
    use super::*;

    on_each_database!(
        a_replica_and_its_runs_show_everywhere_until_it_stops,
        replicas_that_share_a_name_are_still_two,
        an_idle_replica_keeps_up_its_heartbeat,
    );

    fn a_replica_and_its_runs_show_everywhere_until_it_stops(rig: Rig) {
        let (client, worker, probe) = (rig.client(), rig.replica("worker"), Probe::shut());
        worker.add(Job::on_demand("mail", probe.body())).unwrap();
        rig.send("mail", "k");
        rig.until(|| !client.running().unwrap().is_empty());

        for jobs in [&client, &worker, &rig] {
            let [run] = &jobs.running().unwrap()[..] else { panic!("{:?}", jobs.running()) };
            assert_eq!((&*run.job, &*run.key, &*run.instance), ("mail", "k", "worker"));
        }
        probe.let_go();
        rig.await_successes("mail", 1);
        assert_eq!(client.running().unwrap(), []);
        drop(worker);
        assert_eq!(client.instances().unwrap(), []);
    }

    fn replicas_that_share_a_name_are_still_two(rig: Rig) {
        let replicas = ["web", "web"].map(|name| rig.replica(name));
        replicas.iter().for_each(|replica| _ = replica.on_demand("mail"));
        assert_eq!(
            (rig.client().instances().unwrap().len(), rig.health_of("mail").runners),
            (2, 2)
        );
    }

    fn an_idle_replica_keeps_up_its_heartbeat(rig: Rig) {
        let lease = 15 * TICK;
        let rig = rig.restart(|store| store.lease(lease));
        rig.on_demand("mail");
        let client = rig.client();
        let has_outlived_a_lease = |it: &punctual::Instance| it.last_seen > it.started_at + lease;
        rig.until(|| client.instances().unwrap().iter().any(has_outlived_a_lease));
    }
}
