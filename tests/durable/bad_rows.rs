//! A row that someone has edited into nonsense is reported, and holds up no other.

use punctual::{Job, Schedule};

use crate::harness::{Database, Replica, WEEK, eventually, reporting};

on_each_database![
    a_one_shot_with_impossible_attempts_is_named_and_its_batch_runs,
    no_other_edit_of_a_one_shot_holds_up_its_batch,
    a_schedule_in_an_unknown_zone_is_reported_as_such,
    a_job_with_an_impossible_count_hides_and_stalls_no_other,
];

/// Makes the edit to the first of ten due one-shots, and sees the others run in one batch with it.
#[track_caller]
fn assert_the_others_run(database: &Database, replica: &Replica, job: &str, edit: &str) {
    database.seed(job, 0..10);
    database
        .sql(&format!("UPDATE punctual_one_shots SET {edit} WHERE job = '{job}' AND key = '0'"));
    replica.add(Job::on_demand(job, reporting().0).concurrency(10)).unwrap();
    eventually(&format!("the others have run beside `{edit}`"), || {
        database.count(&format!("job = '{job}' AND key BETWEEN '1' AND '9'")) == 0
    });
    assert!(replica.status(job).unwrap().successes >= 9, "{edit}");
    replica.failed(job, 10).expect(edit);
    replica.statuses().expect(edit);
}

fn a_one_shot_with_impossible_attempts_is_named_and_its_batch_runs(database: &Database) {
    let replica = Replica::start(&database.url);
    assert_the_others_run(database, &replica, "mail", "attempts = -1, key = '0-edited'");

    eventually("it is reported", || !replica.failed("mail", 10).unwrap().is_empty());
    let failed = replica.failed("mail", 10).unwrap().remove(0);
    assert_eq!(failed.key, "0-edited");
    assert!(failed.error.contains("attempts"), "{}", failed.error);
}

fn no_other_edit_of_a_one_shot_holds_up_its_batch(database: &Database) {
    let replica = Replica::start(&database.url);
    let (past, largest) = (database.long_ago(), i64::MAX);
    let anywhere = [
        "lost = -1".into(),
        format!("attempts = {largest}"),
        format!("lost = {largest}, lease_token = 1, lease_until = {past}"),
        format!("failed_at = {past}, error = NULL"),
    ];
    let particular = database.either(
        ["key = CAST(x'30ff' AS TEXT)", "retry_at = -9223372036854775808"],
        ["due_at = '4713-01-01 BC'", "retry_at = '-infinity'"],
    );
    for (number, edit) in anywhere.iter().map(String::as_str).chain(particular).enumerate() {
        assert_the_others_run(database, &replica, &format!("mail-{number}"), edit);
    }
}

fn a_schedule_in_an_unknown_zone_is_reported_as_such(database: &Database) {
    let replica = Replica::start(&database.url);
    replica.recurring("report", Schedule::fixed_rate(WEEK));
    database.sql("UPDATE punctual_jobs SET schedule = 'CRON_TZ=Mars/Olympus 0 3 * * *'");

    for status in [replica.status("report").unwrap(), replica.statuses().unwrap().remove(0)] {
        let line = status.to_string();
        assert!(!line.contains("on demand") && line.contains("Mars/Olympus"), "{line}");
    }
}

fn a_job_with_an_impossible_count_hides_and_stalls_no_other(database: &Database) {
    let replica = Replica::start(&database.url);
    let columns = ["requested", "successes", "failures", "last_duration_us"];
    let runs = replica.recurring("report", Schedule::fixed_rate(WEEK));
    for column in columns {
        replica.recurring(column, Schedule::fixed_rate(WEEK));
    }
    for column in columns {
        database.sql(&format!("UPDATE punctual_jobs SET {column} = -1 WHERE name = '{column}'"));
    }
    assert_eq!(replica.statuses().unwrap().len(), columns.len() + 1);

    database.let_pass(WEEK);
    runs.next();
    replica.await_status("report", |status| status.successes == 1);
}
