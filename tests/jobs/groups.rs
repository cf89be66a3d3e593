//! Groups take turns, within their limits.

use std::sync::{Arc, Mutex};

use punctual::{ErrorKind, Job, OneShot, Priority, Query, Retry, Run, Schedule};

use crate::checks::{assert_invalid, assert_refused};
use crate::rig::{HOUR, Probe, Rig, SECOND, TICK};

on_every_store!(
    a_quiet_group_goes_before_most_of_a_backlog,
    turns_are_even_without_a_limit,
    rising_names_keep_no_group_waiting,
    a_group_runs_no_more_than_its_limit_and_holds_no_worker,
    a_group_starts_by_priority_and_then_by_due_time,
    a_higher_priority_takes_the_slot_of_one_that_has_not_started,
    a_future_time_a_retry_and_a_dead_letter_give_up_their_slot,
    a_cancelled_run_keeps_its_slot_until_its_body_ends,
    the_jobs_own_limit_applies_as_well,
    a_replacement_keeps_its_group_until_the_key_has_ended,
    a_kept_success_belongs_to_no_group,
    a_follow_up_in_the_same_group_waits_for_no_poll,
    a_paused_group_starts_nothing_and_holds_up_no_other,
    bad_groups_and_limits_are_refused,
);

pub fn hook(group: &str, key: impl ToString) -> OneShot {
    OneShot::new("hook").group(group).key(key.to_string())
}

/// Adds the job paused, so that a test can build its backlog.
pub fn add_paused(rig: &Rig, job: Job) {
    rig.add(job).unwrap();
    rig.pause("hook").unwrap();
}

fn groups_of(probe: &Probe) -> Vec<String> {
    probe.each(|run| run.group().unwrap_or_default().to_owned())
}

/// One claim at a time, so that the order of the runs is that of the queue.
fn one_at_a_time(probe: &Probe) -> Job {
    Job::on_demand("hook", probe.body()).max_running(1)
}

fn a_quiet_group_goes_before_most_of_a_backlog(rig: Rig) {
    let probe = Probe::shut();
    rig.add(one_at_a_time(&probe)).unwrap();
    rig.enqueue_all((0..2000).map(|n| hook("noisy", n))).unwrap();
    rig.until(|| probe.count() == 1);
    rig.enqueue(hook("quiet", "q")).unwrap();
    probe.let_go();
    rig.until(|| probe.keys().contains(&"q".into()));
    assert!(probe.keys().iter().position(|key| key == "q") < Some(20), "{:?}", probe.keys());
    rig.cancel_all(&Query::job("hook")).unwrap();
}

fn turns_are_even_without_a_limit(rig: Rig) {
    let probe = Probe::open();
    add_paused(&rig, one_at_a_time(&probe));
    let small = (0..4).flat_map(|group| (0..20).map(move |n| (format!("small-{group}"), n)));
    let all = (0..500).map(|n| ("noisy".to_owned(), n)).chain(small);
    rig.enqueue_all(all.map(|(group, n)| hook(&group, format!("{group}/{n}")))).unwrap();
    rig.resume("hook").unwrap();
    rig.until(|| probe.count() >= 75);
    rig.cancel_all(&Query::job("hook")).unwrap();

    let first = &groups_of(&probe)[..75];
    for group in ["noisy", "small-0", "small-1", "small-2", "small-3"] {
        let turns = first.iter().filter(|it| *it == group).count();
        assert!((12..=18).contains(&turns), "{group} had {turns} of {first:?}");
    }
}

fn rising_names_keep_no_group_waiting(rig: Rig) {
    let probe = Probe::open();
    let (seen, body) = (probe.clone(), probe.body());
    // Each run of the series enqueues another, in a group whose name sorts after all others.
    let series = move |run: &Run| {
        if let Some(number) = run.key().strip_prefix("series-")
            && !seen.keys().contains(&"9".into())
        {
            let next = format!("series-{:06}", number.parse::<u32>()? + 1);
            run.then(hook(&next, &next))?;
        }
        body(run)
    };
    rig.add(Job::on_demand("hook", series).in_order()).unwrap();
    let early = (0..10).map(|n| hook("early", n));
    rig.enqueue_all([hook("series-000000", "series-000000")].into_iter().chain(early)).unwrap();
    rig.until(|| probe.keys().contains(&"9".into()));
}

fn a_group_runs_no_more_than_its_limit_and_holds_no_worker(rig: Rig) {
    let (busy, free) = (Probe::shut(), Probe::open());
    let (busy_body, free_body) = (busy.body(), free.body());
    let body = move |run: &Run| match run.group() {
        Some("busy") => busy_body(run),
        _ => free_body(run),
    };
    rig.add(Job::on_demand("hook", body).max_running_per_group(1)).unwrap();
    rig.enqueue_all((0..5).map(|n| hook("busy", n))).unwrap();
    rig.until(|| busy.count() == 1);
    rig.enqueue_all([hook("free", "f"), OneShot::new("hook").key("ungrouped")]).unwrap();
    rig.await_successes("hook", 2);

    let status = rig.status("hook").unwrap();
    assert_eq!((busy.count(), status.running, status.waiting), (1, 1, 4));
    busy.let_go();
    rig.await_successes("hook", 7);
    assert_eq!(busy.keys(), ["0", "1", "2", "3", "4"]);
}

fn a_group_starts_by_priority_and_then_by_due_time(rig: Rig) {
    let (probe, now) = (Probe::open(), rig.this_second());
    add_paused(&rig, one_at_a_time(&probe));
    rig.enqueue_all([
        hook("acme", "low").priority(Priority::Low).at(now - 9 * SECOND),
        hook("acme", "third").at(now - SECOND),
        hook("acme", "second").at(now - 2 * SECOND),
        hook("acme", "first").at(now - 3 * SECOND),
        hook("acme", "high").priority(Priority::High),
    ])
    .unwrap();
    rig.resume("hook").unwrap();
    rig.await_successes("hook", 5);
    assert_eq!(probe.keys()[..4], ["high", "first", "second", "third"]);
}

fn a_higher_priority_takes_the_slot_of_one_that_has_not_started(rig: Rig) {
    // Ungrouped work of normal priority goes on for as long as the urgent one has not run.
    let probe = Probe::open();
    let (seen, body) = (probe.clone(), probe.body());
    let endless = move |run: &Run| {
        if run.group().is_none() && !seen.keys().contains(&"urgent".into()) {
            run.then(OneShot::new("hook"))?;
            punctual::current::sleep(TICK / 4)?;
        }
        body(run)
    };
    add_paused(&rig, Job::on_demand("hook", endless).max_running_per_group(1).max_running(1));
    rig.enqueue_all([OneShot::new("hook"), hook("acme", "low").priority(Priority::Low)]).unwrap();
    rig.resume("hook").unwrap();
    rig.until(|| probe.count() >= 3);
    rig.enqueue(hook("acme", "urgent").priority(Priority::High)).unwrap();
    rig.until(|| probe.keys().contains(&"low".into()));
    let grouped = Vec::from_iter(probe.keys().into_iter().filter(|key| key.len() < 10));
    assert_eq!(grouped, ["urgent", "low"]);
}

fn a_future_time_a_retry_and_a_dead_letter_give_up_their_slot(rig: Rig) {
    let probe = Probe::open();
    let seen = probe.clone();
    let body = move |run: &Run| {
        seen.note(run);
        match run.key() {
            "retries" => Err("the endpoint is down".into()),
            "dead" => Err(punctual::Failure::permanent("it is gone").into()),
            "snoozes" => Err(punctual::Failure::snooze(HOUR).into()),
            _ => Ok(()),
        }
    };
    rig.add(Job::on_demand("hook", body).max_running_per_group(1).retry(Retry::fixed(2, HOUR)))
        .unwrap();
    let due = ["retries", "dead", "snoozes", "plain"].map(|key| hook("acme", key));
    let later = [hook("acme", "distant").after(HOUR), hook("acme", "soon").after(5 * TICK)];
    rig.enqueue_all(later.into_iter().chain(due)).unwrap();
    rig.await_successes("hook", 2);

    assert_eq!(probe.keys(), ["retries", "dead", "snoozes", "plain", "soon"]);
    let group = rig.groups(&Query::job("hook")).unwrap().items.remove(0);
    assert_eq!((group.waiting, group.running, group.failed, group.held_by), (3, 0, 1, None));
}

fn a_cancelled_run_keeps_its_slot_until_its_body_ends(rig: Rig) {
    let (rig, deaf, other) = (rig.on_real_time(), Probe::shut(), Probe::open());
    let (deaf_body, other_body) = (deaf.deaf_body(), other.body());
    let body = move |run: &Run| if run.key() == "deaf" { deaf_body(run) } else { other_body(run) };
    rig.add(Job::on_demand("hook", body).max_running_per_group(1)).unwrap();
    rig.enqueue_all([hook("acme", "deaf"), hook("acme", "next")]).unwrap();
    rig.until(|| deaf.count() == 1);
    assert!(rig.cancel("hook", "deaf").unwrap());

    // This one is admitted after the cancel has been looked at.
    rig.enqueue(hook("other", "witness")).unwrap();
    rig.await_successes("hook", 1);
    let group = rig.groups(&Query::job("hook").group("acme")).unwrap().items.remove(0);
    assert_eq!((other.keys(), group.waiting, group.running), (vec!["witness".to_owned()], 1, 1));
    deaf.let_go();
    rig.await_successes("hook", 2);
}

fn the_jobs_own_limit_applies_as_well(rig: Rig) {
    let (now_running, most) = (Arc::new(Mutex::new(0)), Arc::new(Mutex::new(0)));
    let seen = Arc::clone(&most);
    let body = move |_: &Run| {
        let running = |change| {
            let mut running = now_running.lock().unwrap();
            *running += change;
            let mut most = seen.lock().unwrap();
            *most = (*running).max(*most);
        };
        running(1);
        punctual::current::sleep(TICK / 4)?;
        running(-1);
        Ok(())
    };
    rig.add(Job::on_demand("hook", body).max_running_per_group(2).max_running(1)).unwrap();
    rig.enqueue_all((0..12).map(|n| hook(["a", "b", "c"][n % 3], n))).unwrap();
    rig.await_successes("hook", 12);
    assert_eq!(*most.lock().unwrap(), 1);
}

fn a_replacement_keeps_its_group_until_the_key_has_ended(rig: Rig) {
    let probe = Probe::shut();
    rig.add(Job::on_demand("hook", probe.failing_body())).unwrap();
    let group_of = |key| rig.one_shot("hook", key).group;
    let plain = |key| OneShot::new("hook").key(key).after(HOUR);

    rig.enqueue_all([hook("first", "grouped").after(HOUR), plain("plain")]).unwrap();
    rig.enqueue(hook("second", "grouped").after(HOUR)).unwrap();
    rig.enqueue(hook("second", "plain").after(HOUR)).unwrap();
    assert_eq!((group_of("grouped"), group_of("plain")), (Some("first".into()), None));
    rig.enqueue(plain("grouped").after_group("other", "march")).unwrap();
    assert_eq!(
        (group_of("grouped"), rig.one_shot("hook", "grouped").after_group),
        (Some("first".into()), None)
    );

    // A batch leaves what enqueueing them in order would.
    rig.enqueue_all([hook("first", "twice").after(HOUR), hook("second", "twice").after(HOUR)])
        .unwrap();
    assert_eq!(group_of("twice"), Some("first".into()));

    rig.enqueue(hook("first", "runs")).unwrap();
    rig.until(|| probe.count() == 1);
    rig.enqueue(hook("second", "runs")).unwrap();
    probe.let_go();
    rig.status_when("hook", |it| it.failed == 1);
    assert_eq!(groups_of(&probe), ["first", "first"]);

    rig.enqueue(hook("second", "runs")).unwrap();
    rig.await_failures("hook", 3);
    rig.send("hook", "runs");
    rig.await_failures("hook", 4);
    assert_eq!(groups_of(&probe), ["first", "first", "second", ""]);
}

fn a_kept_success_belongs_to_no_group(rig: Rig) {
    let probe = Probe::open();
    rig.add(Job::on_demand("hook", probe.body()).in_order().keep_successes(HOUR)).unwrap();
    rig.enqueue_all([hook("acme", "a"), hook("acme", "b")]).unwrap();
    rig.await_successes("hook", 2);
    assert_eq!(rig.one_shot("hook", "a").group, None);
    assert_eq!(rig.groups(&Query::job("hook")).unwrap().items, []);

    rig.enqueue_all([hook("other", "a"), hook("other", "b").if_absent()]).unwrap();
    rig.await_successes("hook", 3);
    assert_eq!(groups_of(&probe), ["acme", "acme", "other"]);
}

fn a_follow_up_in_the_same_group_waits_for_no_poll(rig: Rig) {
    let body = |run: &Run| {
        let step: u32 = run.key().parse()?;
        if step < 20 {
            run.then(hook("acme", step + 1))?;
        }
        Ok(())
    };
    rig.add(Job::on_demand("hook", body).in_order()).unwrap();
    rig.enqueue(hook("acme", 1)).unwrap();
    rig.await_successes("hook", 20);
}

fn a_paused_group_starts_nothing_and_holds_up_no_other(rig: Rig) {
    let probe = Probe::open();
    add_paused(&rig, Job::on_demand("hook", probe.body()));
    rig.pause_group("hook", "empty").unwrap();
    rig.enqueue_all([hook("admitted", "a"), hook("empty", "e"), hook("other", "o")]).unwrap();
    rig.pause_group("hook", "admitted").unwrap();
    rig.resume("hook").unwrap();
    rig.await_successes("hook", 1);
    rig.enqueue(hook("other", "witness")).unwrap();
    rig.await_successes("hook", 2);
    assert_eq!(probe.keys(), ["o", "witness"]);

    for group in ["admitted", "empty", "never paused"] {
        rig.resume_group("hook", group).unwrap();
    }
    rig.await_successes("hook", 4);
    assert_eq!(rig.groups(&Query::job("hook")).unwrap().items, []);
}

fn bad_groups_and_limits_are_refused(rig: Rig) {
    let job = || Job::on_demand("hook", |_| Ok(()));
    let recurring = || Job::recurring("sweep", Schedule::fixed_rate(HOUR), |_| Ok(()));
    assert_invalid(rig.add(job().max_running_per_group(0)), "zero");
    assert_invalid(rig.add(job().in_order().max_running_per_group(2)), "one at a time");
    assert_invalid(rig.add(recurring().in_order()), "recurs");
    assert_invalid(rig.add(recurring().max_running_per_group(2)), "recurs");
    rig.add(job()).unwrap();
    rig.add(recurring()).unwrap();

    for name in ["", "a\0b", &"é".repeat(128)] {
        assert_invalid(rig.enqueue(hook(name, "k")), "a group's name");
        assert_invalid(
            rig.enqueue(OneShot::new("hook").after_group("hook", name)),
            "a group's name",
        );
        assert_invalid(rig.pause_group("hook", name), "a group's name");
        assert_invalid(rig.one_shots(&Query::job("hook").group(name)), "a group's name");
    }
    assert_invalid(rig.enqueue(hook("a", "k").after_group("hook", "b")), "group of its own");
    assert_invalid(rig.pause_group("sweep", "a"), "recurs");
    assert_refused(rig.pause_group("hok", "a"), ErrorKind::UnknownJob, "hok");
    assert_invalid(rig.groups(&Query::all()), "Query::job");
    assert_invalid(rig.one_shots(&Query::all().group("a")), "Query::job");
    assert_invalid(rig.groups(&Query::job("hook").key("k")), "no key");
    assert_invalid(rig.history(&Query::job("hook").group("a")), "only one-shots");

    rig.enqueue(hook(&"'\"%\n".repeat(63), "odd")).unwrap();
    rig.await_successes("hook", 1);
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod in_a_database {
    use super::*;

    on_each_database!(
        the_first_group_waits_for_no_poll,
        a_time_before_the_year_one_is_simply_due,
        a_turn_that_was_dated_under_a_wrong_clock_comes_again
    );

    fn the_first_group_waits_for_no_poll(rig: Rig) {
        let rig = rig.restart(|store| store.poll_interval(HOUR));
        rig.on_demand("hook");
        rig.send("hook", "ungrouped");
        rig.await_successes("hook", 1);
        // No claim looks for this one, so only its enqueue can start a round.
        rig.enqueue(hook("acme", "later").after(HOUR)).unwrap();
        rig.until(|| rig.number("SELECT count(*) FROM punctual_group_timers") == 1);
        rig.enqueue(hook("acme", 1)).unwrap();
        rig.await_successes("hook", 2);
    }

    fn a_turn_that_was_dated_under_a_wrong_clock_comes_again(rig: Rig) {
        let job = || Job::on_demand("hook", |_| Ok(())).in_order();
        add_paused(&rig, job());
        let waiter = OneShot::new("hook").after_group("hook", "empty");
        rig.enqueue_all([hook("acme", 1), hook("acme", 2), waiter]).unwrap();
        let admitted = "SELECT count(*) FROM punctual_one_shots WHERE lease_until IS NULL";
        rig.until(|| rig.number(admitted) == 2);

        let rig = rig.restart(|store| store);
        let day = if rig.url.starts_with("sqlite:") { "86400000000" } else { "interval '1 day'" };
        rig.sql(&format!(
            "UPDATE punctual_one_shots SET retry_at = retry_at + {day};
             UPDATE punctual_group_timers SET wake_at = wake_at + {day};
             UPDATE punctual_admissions SET locked_at = locked_at + {day}"
        ));
        rig.add(job()).unwrap();
        rig.resume("hook").unwrap();
        rig.await_successes("hook", 3);
    }

    fn a_time_before_the_year_one_is_simply_due(rig: Rig) {
        rig.enqueue(hook("acme", 1)).unwrap();
        let is_sqlite = rig.url.starts_with("sqlite:");
        let time = if is_sqlite { "-62135600400000000" } else { "'0001-01-01 00:00+01'" };
        rig.sql(&format!("UPDATE punctual_one_shots SET due_at = {time}"));
        rig.on_demand("hook");
        rig.await_successes("hook", 1);
    }
}
