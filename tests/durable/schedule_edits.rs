//! What a changed schedule, a pause or a run on request does to the stored timer.

use std::time::{Duration, SystemTime};

use punctual::{MissedRuns, Schedule};

use crate::harness::{DAY, Database, HOUR, Replica, WEEK, deploy};

on_each_database![
    a_change_of_modifiers_moves_no_due_time,
    a_changed_period_counts_from_the_last_occurrence,
    a_period_that_is_shortened_past_now_runs_once,
    a_reschedule_counts_from_now,
    a_reschedule_keeps_an_occurrence_that_waits_out_its_jitter,
    a_deploy_keeps_an_occurrence_that_waits_out_its_jitter,
    skipping_drops_a_lone_occurrence_that_a_pause_covered,
    a_run_on_request_hides_no_overdue_occurrence,
    a_run_on_request_shows_since_when_it_has_waited,
];

fn weekly() -> Schedule {
    Schedule::fixed_rate(WEEK)
}

fn a_change_of_modifiers_moves_no_due_time(database: &Database) {
    let due = deploy(database, weekly()) - DAY * 6;
    database.let_pass(DAY * 6);

    assert_eq!(deploy(database, weekly().missed_runs(MissedRuns::Skip)), due);
    assert_eq!(deploy(database, weekly().first_after(Duration::ZERO)), due);
    assert!((due..=due + HOUR).contains(&deploy(database, weekly().jitter(HOUR))));
    assert_eq!(deploy(database, weekly()), due);
}

/// Runs an occurrence of the weekly job, lets three days pass, and returns when it was due.
fn run_three_days_ago(database: &Database) -> SystemTime {
    let replica = Replica::start(&database.url);
    let due = replica.recurring("report", weekly().first_after(Duration::ZERO)).next().due_at();
    replica.stop();
    database.let_pass(DAY * 3);
    due - DAY * 3
}

fn a_changed_period_counts_from_the_last_occurrence(database: &Database) {
    let last = run_three_days_ago(database);
    for days in [5, 10, 7] {
        assert_eq!(deploy(database, Schedule::fixed_rate(DAY * days)), last + DAY * days);
    }
    // The run ended just after it was due.
    let delayed = deploy(database, Schedule::fixed_delay(DAY * 4));
    assert!((last + DAY * 4..last + DAY * 4 + HOUR).contains(&delayed));
}

fn a_period_that_is_shortened_past_now_runs_once(database: &Database) {
    let last = run_three_days_ago(database);
    let replica = Replica::start(&database.url);
    let runs = replica.recurring("report", Schedule::fixed_rate(DAY * 2));
    assert!(replica.next_run("report") <= last + DAY * 4);

    assert_eq!(runs.next().due_at(), last + DAY * 2);
    replica.await_status("report", |status| status.next_run == Some(last + DAY * 4));
    assert!(runs.so_far().is_empty());
}

fn a_reschedule_counts_from_now(database: &Database) {
    run_three_days_ago(database);
    let (operator, before) = (Replica::start(&database.url), SystemTime::now());
    for schedule in [weekly(), weekly().missed_runs(MissedRuns::Skip)] {
        operator.reschedule("report", schedule).unwrap();
        assert!(operator.next_run("report") >= before + WEEK);
    }
}

/// `change` makes the schedule yearly, and returns the declaration from then on.
fn assert_kept_in_its_jitter(database: &Database, change: impl FnOnce(Schedule) -> Schedule) {
    deploy(database, weekly().jitter(DAY * 6));
    database.let_pass(WEEK);
    let declared = change(Schedule::fixed_rate(WEEK * 52));
    database.let_pass(DAY * 6);

    let replica = Replica::start(&database.url);
    assert!(replica.next_run("report") <= SystemTime::now());
    let runs = replica.recurring("report", declared);
    runs.next();
    replica.await_status("report", |status| status.next_run > Some(SystemTime::now() + WEEK));
    assert!(runs.so_far().is_empty());
}

fn a_reschedule_keeps_an_occurrence_that_waits_out_its_jitter(database: &Database) {
    assert_kept_in_its_jitter(database, |yearly| {
        Replica::start(&database.url).reschedule("report", yearly).unwrap();
        weekly().jitter(DAY * 6)
    });
}

fn a_deploy_keeps_an_occurrence_that_waits_out_its_jitter(database: &Database) {
    assert_kept_in_its_jitter(database, |yearly| {
        // Paused, in case the change ends the jitter and this replica would run it.
        let operator = Replica::start(&database.url);
        operator.pause("report").unwrap();
        let replica = Replica::start(&database.url);
        replica.recurring("report", yearly.clone());
        replica.stop();
        operator.resume("report").unwrap();
        yearly
    });
}

fn skipping_drops_a_lone_occurrence_that_a_pause_covered(database: &Database) {
    let replica = Replica::start(&database.url);
    let runs = replica.recurring("report", weekly().missed_runs(MissedRuns::Skip));
    let first = replica.next_run("report");
    database.let_pass(DAY * 5);
    replica.pause("report").unwrap();
    database.let_pass(WEEK);

    replica.resume("report").unwrap();
    replica.await_status("report", |status| status.next_run == Some(first - DAY * 5));
    replica.catch_up();
    assert!(runs.so_far().is_empty());
}

fn a_run_on_request_hides_no_overdue_occurrence(database: &Database) {
    let due = deploy(database, weekly()) - WEEK - HOUR;
    database.let_pass(WEEK + HOUR);
    let operator = Replica::start(&database.url);
    operator.run_now("report").unwrap();
    assert_eq!(operator.next_run("report"), due);
}

fn a_run_on_request_shows_since_when_it_has_waited(database: &Database) {
    deploy(database, weekly());
    let operator = Replica::start(&database.url);
    operator.run_now("report").unwrap();
    let requested = operator.next_run("report");
    assert!(requested < SystemTime::now() + HOUR);

    operator.run_now("report").unwrap();
    assert_eq!(operator.next_run("report"), requested);
}
