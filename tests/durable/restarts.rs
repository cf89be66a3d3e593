//! Recurring jobs across replicas, restarts and deploys.

use std::time::{Duration, SystemTime};

use punctual::{Job, MissedRuns, Schedule};

use crate::harness::{Database, HOUR, Replica, WEEK, deploy, eventually, gated};

on_each_database![
    replicas_run_each_occurrence_once_between_them_whenever_each_started,
    jitter_is_drawn_once_for_all_replicas,
    a_restart_keeps_the_timer,
    the_policy_decides_about_occurrences_missed_while_nothing_ran,
    a_pause_outlives_the_process,
    #[cfg(feature = "cron")]
    the_store_keeps_the_text_and_zone_of_a_schedule,
    an_unchanged_declaration_keeps_a_reschedule_and_a_changed_one_ends_it,
    a_changed_declaration_keeps_an_overdue_occurrence,
    a_changed_declaration_keeps_a_running_occurrence,
    a_schedule_that_cannot_be_read_troubles_no_other_job,
];

fn weekly() -> Schedule {
    Schedule::fixed_rate(WEEK)
}

fn replicas_run_each_occurrence_once_between_them_whenever_each_started(database: &Database) {
    let period = Duration::from_millis(20);
    let schedule = Schedule::fixed_rate(period).missed_runs(MissedRuns::CatchUp);
    let (mut replicas, mut runs, mut due) = (Vec::new(), Vec::new(), Vec::new());
    let mut await_ten_more = |runs: &[crate::harness::Runs]| {
        let goal = due.len() + 10;
        eventually("ten more have run", || {
            due.extend(runs.iter().flat_map(|runs| runs.so_far()).map(|run| run.due_at()));
            due.len() >= goal
        });
    };
    for _ in 0..3 {
        let replica = Replica::start(&database.url);
        runs.push(replica.recurring("tick", schedule.clone()));
        replicas.push(replica);
        await_ten_more(&runs);
    }
    // The first to start is no leader.
    replicas.remove(0).stop();
    await_ten_more(&runs[..]);
    replicas.into_iter().for_each(Replica::stop);

    due.extend(runs.iter().flat_map(|runs| runs.so_far()).map(|run| run.due_at()));
    due.sort();
    assert!(due.windows(2).all(|pair| pair[0] + period == pair[1]), "{due:?}");
}

fn jitter_is_drawn_once_for_all_replicas(database: &Database) {
    let start = |schedule| {
        deploy(database, schedule);
        database.sql("SELECT next_start_at FROM punctual_jobs WHERE next_start_at > next_due_at")
    };
    let drawn = start(weekly().jitter(HOUR));
    assert_ne!(drawn, "");
    assert_eq!(start(weekly().jitter(HOUR)), drawn);
}

fn a_restart_keeps_the_timer(database: &Database) {
    let day = WEEK / 7;
    let first = deploy(database, weekly());
    for days in 1..7 {
        database.let_pass(day);
        assert_eq!(deploy(database, weekly()), first - day * days);
    }
    database.let_pass(day);
    let replica = Replica::start(&database.url);
    assert_eq!(replica.recurring("report", weekly()).next().due_at(), first - WEEK);
}

fn the_policy_decides_about_occurrences_missed_while_nothing_ran(database: &Database) {
    for (policy, weeks_ago) in [
        (MissedRuns::CatchUp, &[3, 2, 1][..]),
        (MissedRuns::RunOnce, &[1]),
        (MissedRuns::Skip, &[]),
    ] {
        let first = deploy(database, weekly().missed_runs(policy));
        database.let_pass(WEEK * 3);
        let replica = Replica::start(&database.url);
        let runs = replica.recurring("report", weekly().missed_runs(policy));
        replica.await_status("report", |status| {
            status.next_run == Some(first) && status.successes == weeks_ago.len() as u64
        });
        replica.catch_up();

        let due: Vec<_> = runs.so_far().iter().map(|run| run.due_at()).collect();
        let expected: Vec<_> = weeks_ago.iter().map(|&weeks| first - WEEK * weeks).collect();
        assert_eq!(due, expected, "{policy:?}");
        replica.remove("report").unwrap();
    }
}

fn a_pause_outlives_the_process(database: &Database) {
    deploy(database, weekly());
    // This replica has not added the job.
    Replica::start(&database.url).pause("report").unwrap();
    database.let_pass(WEEK);

    let replica = Replica::start(&database.url);
    let runs = replica.recurring("report", weekly());
    replica.catch_up();
    assert!(replica.status("report").unwrap().paused);
    assert!(runs.so_far().is_empty());

    Replica::start(&database.url).resume("report").unwrap();
    runs.next();
}

#[cfg(feature = "cron")]
fn the_store_keeps_the_text_and_zone_of_a_schedule(database: &Database) {
    let cron = "30 2 1 1 *".parse::<punctual::Cron>().unwrap().in_zone("Europe/Berlin").unwrap();
    let schedule = Schedule::cron(cron);
    deploy(database, schedule.clone());

    assert!(database.sql("SELECT schedule FROM punctual_jobs").contains("Europe/Berlin"));
    assert_eq!(Replica::start(&database.url).status("report").unwrap().schedule, Some(schedule));
}

fn an_unchanged_declaration_keeps_a_reschedule_and_a_changed_one_ends_it(database: &Database) {
    let operator = Replica::start(&database.url);
    let in_force = || operator.status("report").unwrap().schedule.unwrap();
    deploy(database, weekly());
    operator.reschedule("report", Schedule::fixed_rate(HOUR)).unwrap();
    let rescheduled = operator.status("report").unwrap().next_run.unwrap();

    assert_eq!(deploy(database, weekly()), rescheduled);
    assert_eq!(in_force(), Schedule::fixed_rate(HOUR));

    assert!(deploy(database, Schedule::fixed_rate(WEEK * 2)) > rescheduled + WEEK);
    assert_eq!(in_force(), Schedule::fixed_rate(WEEK * 2));
}

fn a_changed_declaration_keeps_an_overdue_occurrence(database: &Database) {
    let first = deploy(database, weekly());
    database.let_pass(WEEK + HOUR);

    let replica = Replica::start(&database.url);
    let runs = replica.recurring("report", Schedule::fixed_rate(WEEK * 4));
    assert_eq!(runs.next().due_at(), first - WEEK - HOUR);
    replica.await_status("report", |status| status.next_run > Some(first + WEEK));
}

fn a_changed_declaration_keeps_a_running_occurrence(database: &Database) {
    let old = Replica::start(&database.url);
    let (body, runs, gate) = gated();
    old.add(Job::recurring("report", weekly().first_after(Duration::ZERO), body)).unwrap();
    let run = runs.next();

    let new = Replica::start(&database.url);
    let new_runs = new.recurring("report", Schedule::fixed_rate(HOUR));
    new.catch_up();
    assert_eq!(new.status("report").unwrap().running, 1);
    assert!(!run.is_cancelled());

    drop(gate);
    new.await_status("report", |status| status.successes == 1);
    let status = new.status("report").unwrap();
    assert_eq!(status.schedule, Some(Schedule::fixed_rate(HOUR)));
    assert!(status.next_run.unwrap() <= SystemTime::now() + HOUR);
    assert!(new_runs.so_far().is_empty());
}

fn a_schedule_that_cannot_be_read_troubles_no_other_job(database: &Database) {
    let replica = Replica::start(&database.url);
    replica.recurring("report", weekly());
    database.sql("UPDATE punctual_jobs SET schedule = 'as a later release writes it'");
    database.let_pass(WEEK);

    replica.recurring("other", weekly().first_after(Duration::ZERO)).next();
    replica.catch_up();
    assert_eq!(replica.statuses().unwrap().len(), 2);
}
