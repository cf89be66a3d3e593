//! `enqueue_all`.

use punctual::{ErrorKind, Job, OneShot, Priority, Query, Schedule};

use crate::checks::{assert_invalid, assert_refused, every_item};
use crate::rig::{HOUR, Probe, Rig, TICK};

on_every_store!(
    a_batch_returns_its_keys_in_order_and_may_span_jobs,
    a_batch_has_the_result_of_enqueueing_its_items_in_order,
    a_batch_replaces_a_running_one_shot_after_its_run,
    one_bad_item_refuses_the_whole_batch_and_gives_its_position,
    a_batch_past_its_limits_is_refused_whole,
    the_largest_batch_is_accepted,
);

fn a_batch_returns_its_keys_in_order_and_may_span_jobs(rig: Rig) {
    let (mail, sms) = (rig.on_demand("mail"), rig.on_demand("sms"));
    assert!(rig.enqueue_all([]).unwrap().is_empty());
    let batch = [OneShot::new("sms").key("z"), OneShot::new("mail"), OneShot::new("sms").key("z")];
    let keys = rig.enqueue_all(batch).unwrap();
    rig.await_successes("mail", 1);
    rig.await_successes("sms", 1);

    assert_eq!(keys, ["z", &mail.keys()[0], "z"]);
    assert_eq!(sms.count(), 1);
}

fn a_batch_has_the_result_of_enqueueing_its_items_in_order(rig: Rig) {
    let (jobs, now) = (["together", "apart"], rig.this_second());
    for job in jobs {
        rig.add(Job::on_demand(job, Probe::open().failing_body())).unwrap();
        (0..4).for_each(|key| rig.send(job, &key.to_string()));
        rig.await_failures(job, 4);
    }
    let listed = |job: &str| {
        let all = every_item(&Query::job(job).key_prefix(""), |query| rig.one_shots(query));
        Vec::from_iter(
            all.into_iter().map(|it| (it.key, it.payload, it.state, it.priority, it.next_run)),
        )
    };
    for seed in 0..6 {
        let batch = |job: &'static str| {
            let mut random = fastrand::Rng::with_seed(seed);
            (0..12).map(move |position: u8| {
                let priority = [Priority::High, Priority::Normal, Priority::Low][random.usize(..3)];
                let keyed = OneShot::new(job).key(random.u64(..6 + 2 * seed).to_string());
                let it =
                    keyed.payload([position]).priority(priority).at(now + random.u32(1..4) * HOUR);
                if random.bool() { it.if_absent() } else { it }
            })
        };
        let keys = Vec::from_iter(batch("apart").map(|it| rig.enqueue(it).unwrap()));
        assert_eq!(rig.enqueue_all(batch("together")).unwrap(), keys);
        assert_eq!(listed("together"), listed("apart"), "seed {seed}");
    }
}

fn a_batch_replaces_a_running_one_shot_after_its_run(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("mail", probe.body())).unwrap();
    let with = |payload: u8| OneShot::new("mail").key("k").payload([payload]);
    rig.enqueue(with(1)).unwrap();
    rig.until(|| probe.count() == 1);
    rig.enqueue_all([with(2).if_absent(), with(3), with(4).if_absent()]).unwrap();
    rig.pass(2 * TICK);
    assert_eq!(probe.count(), 1);

    probe.let_go();
    rig.await_successes("mail", 2);
    assert_eq!(probe.each(|run| run.payload()[0]), [1, 3]);
}

fn one_bad_item_refuses_the_whole_batch_and_gives_its_position(rig: Rig) {
    rig.on_demand("mail");
    rig.recurring("poll", Schedule::fixed_rate(HOUR));
    let with_bad_item = |bad: OneShot| {
        let good = || OneShot::new("mail").after(HOUR);
        rig.enqueue_all((0..37).map(|_| good()).chain([bad, good()]))
    };
    let bad_items = [
        (OneShot::new("mail").key(""), "key"),
        (OneShot::new("mail").payload(vec![0; (1 << 20) + 1]), "1 MiB"),
        (OneShot::new("a\0"), "NUL"),
        (OneShot::new("poll"), "recurs"),
    ];
    for (bad, cause) in bad_items {
        assert_invalid(with_bad_item(bad.clone()), cause);
        assert_invalid(with_bad_item(bad), "37");
    }
    if !rig.is_database() {
        assert_refused(with_bad_item(OneShot::new("ghost")), ErrorKind::UnknownJob, "37");
    }
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    if rig.is_database() {
        let batch = (0..37).map(|_| OneShot::new("mail")).chain([OneShot::new("poll")]);
        assert_invalid(rig.client().enqueue_all(batch), "37");
    }
    assert!(rig.one_shot_keys(&Query::all()).is_empty());
}

fn a_batch_past_its_limits_is_refused_whole(rig: Rig) {
    rig.on_demand("mail");
    let later = OneShot::new("mail").after(HOUR);
    assert_invalid(rig.enqueue_all(std::iter::repeat(later.clone())), "100,000");
    assert_invalid(rig.enqueue_all(std::iter::repeat(later.payload(vec![0; 1 << 20]))), "64 MiB");
    assert!(rig.one_shot_keys(&Query::all()).is_empty());
}

fn the_largest_batch_is_accepted(rig: Rig) {
    rig.on_demand("mail");
    let batch = std::iter::repeat_n(OneShot::new("mail").after(HOUR), 100_000);
    assert_eq!(rig.enqueue_all(batch).unwrap().len(), 100_000);
    assert_eq!(rig.status("mail").unwrap().waiting, 100_000);
}
