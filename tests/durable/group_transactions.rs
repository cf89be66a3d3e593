//! Groups beside an application's open transaction on PostgreSQL.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use punctual::{Job, OneShot, Query, Retry};

use crate::harness::application::Application;
use crate::harness::{Database, HOUR, Replica, eventually, gated, reporting};

fn member(key: &str, group: &str) -> OneShot {
    OneShot::new("mail").key(key).group(group)
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_enqueue_that_commits_late_delays_nobody_and_goes_behind_a_retrying_head() {
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body).in_order().retry(Retry::fixed(2, HOUR))).unwrap();
    application.say("BEGIN");
    application.enqueue_in_group("mail", "late", "ada");
    replica.enqueue_all(["first", "head", "last"].map(|key| member(key, "ada"))).unwrap();
    gate.send(Ok(())).unwrap();
    runs.expect(&["first", "head"]);
    gate.send(Err("refused".into())).unwrap();
    replica.await_status("mail", |status| status.failures == 1);

    application.say("COMMIT");
    database.await_admission();
    replica.catch_up();
    assert!(runs.so_far().is_empty());
    let group = replica.groups(&Query::job("mail")).unwrap().items.remove(0);
    assert_eq!((group.waiting, group.held_by.as_deref()), (3, Some("head")));

    drop(gate);
    assert_eq!(replica.retry(&Query::job("mail")).unwrap(), 1);
    runs.expect(&["head", "late", "last"]);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_enqueue_that_saw_the_last_run_and_commits_after_it_is_not_stranded() {
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body).in_order()).unwrap();
    replica.enqueue(member("last", "ada")).unwrap();
    runs.expect(&["last"]);
    application.say("BEGIN");
    application.enqueue_in_group("mail", "late", "ada");
    drop(gate);
    replica.await_status("mail", |status| status.successes == 1);
    database.await_admission();

    application.say("COMMIT");
    runs.expect(&["late"]);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_transaction_that_is_open_for_a_whole_drain_changes_no_order() {
    const GROUPS: usize = 5;
    const EACH: usize = 60;
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    // It keeps every dead row in the indexes, and its wakes are older than all that are looked at.
    application.say("BEGIN ISOLATION LEVEL REPEATABLE READ");
    application.enqueue_in_group("mail", "late", "0");
    let numbered = |n: usize| member(&n.to_string(), &(n % GROUPS).to_string());
    replica.enqueue_all((0..GROUPS * EACH).map(numbered)).unwrap();

    let (body, runs) = reporting();
    replica.add(Job::on_demand("mail", body).in_order()).unwrap();
    let mut last_keys = HashMap::new();
    for _ in 0..GROUPS * EACH {
        let key: usize = runs.next().key().parse().unwrap();
        assert_eq!(last_keys.insert(key % GROUPS, key), key.checked_sub(GROUPS));
    }
    replica.await_status("mail", |status| status.successes == (GROUPS * EACH) as u64);
    database.await_admission();

    application.say("COMMIT");
    runs.expect(&["late"]);
}

/// Asserts that rounds of admission go on, at no more than a few for each 100 ms.
///
/// A slow machine can only make them rarer.
fn assert_rounds_do_not_spin(database: &Database) {
    database.sql(
        "CREATE SEQUENCE rounds;
         CREATE FUNCTION count_round() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             PERFORM nextval('rounds');
             RETURN new;
         END $$;
         CREATE TRIGGER count_round BEFORE UPDATE OF locked_at ON punctual_admissions
             FOR EACH ROW EXECUTE FUNCTION count_round()",
    );
    let rounds = || database.sql("SELECT last_value FROM rounds").parse::<u32>().unwrap();
    let start = Instant::now();
    let first = rounds();
    eventually("the locked row has been tried again", || rounds() >= first + 10);
    let (count, elapsed) = (rounds() - first, start.elapsed());
    assert!(count * Duration::from_millis(15) < elapsed, "{count} rounds in {elapsed:?}");
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_rest_of_an_unordered_group_goes_on_beside_a_locked_row() {
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    replica.enqueue_all(["locked", "b", "c"].map(|key| member(key, "ada"))).unwrap();
    application.say("BEGIN");
    application.enqueue_in_group("mail", "locked", "ada");
    let (body, runs) = reporting();
    replica.add(Job::on_demand("mail", body).max_running_per_group(1)).unwrap();
    runs.expect(&["b", "c"]);
    assert_rounds_do_not_spin(&database);

    application.say("ROLLBACK");
    let run = runs.next();
    assert_eq!((run.key(), run.payload()), ("locked", &b""[..]));
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_ordered_group_waits_for_its_locked_row_and_holds_up_no_other() {
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    replica.enqueue_all(["locked", "b", "c"].map(|key| member(key, "ada"))).unwrap();
    replica.enqueue_all(["x", "y"].map(|key| member(key, "bob"))).unwrap();
    application.say("BEGIN; SELECT FROM punctual_one_shots WHERE key = 'locked' FOR UPDATE");
    let (body, runs) = reporting();
    replica.add(Job::on_demand("mail", body).in_order()).unwrap();
    runs.expect(&["x", "y"]);
    assert_rounds_do_not_spin(&database);
    assert!(runs.so_far().is_empty());

    application.say("ROLLBACK");
    runs.expect(&["locked", "b", "c"]);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_waiter_that_is_locked_as_its_group_ends_is_not_stranded() {
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    let waiter = |key| OneShot::new("mail").key(key).after_group("mail", "ada");
    replica.enqueue_all([member("a", "ada"), waiter("locked"), waiter("free")]).unwrap();
    application.say("BEGIN; SELECT FROM punctual_one_shots WHERE key = 'locked' FOR UPDATE");
    let runs = replica.on_demand("mail");
    runs.expect(&["a", "free"]);
    assert_rounds_do_not_spin(&database);

    application.say("ROLLBACK");
    runs.expect(&["locked"]);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_locked_row_that_was_first_in_order_holds_up_nobody_once_the_order_is_dropped() {
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    replica.enqueue_all(["locked", "b"].map(|key| member(key, "ada"))).unwrap();
    database.sql("UPDATE punctual_one_shots SET is_group_head = true WHERE key = 'locked'");
    application.say("BEGIN; SELECT FROM punctual_one_shots WHERE key = 'locked' FOR UPDATE");
    let runs = replica.on_demand("mail");
    runs.expect(&["b"]);
    assert_rounds_do_not_spin(&database);

    application.say("ROLLBACK");
    runs.expect(&["locked"]);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_member_that_is_enqueued_while_its_job_is_removed_runs_once_the_job_is_back() {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    replica.on_demand("mail");
    // The removal deletes pauses after the one-shots, and before their wakes.
    database.sql(
        "CREATE FUNCTION enqueue() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             INSERT INTO punctual_one_shots (job, key, due_at, group_name) VALUES ('mail', 'late', now(), 'ada');
             RETURN NULL;
         END $$;
         CREATE TRIGGER enqueue AFTER DELETE ON punctual_paused_groups EXECUTE FUNCTION enqueue()",
    );
    replica.remove("mail").unwrap();
    replica.on_demand("mail").expect(&["late"]);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn a_first_member_that_is_looked_at_while_its_group_is_being_resumed_is_not_stranded() {
    let database = Database::postgres();
    let replica = Replica::start(&database.url);
    let runs = replica.on_demand("mail");
    replica.pause_group("mail", "ada").unwrap();
    database.await_admission();
    database.sql(
        "CREATE TABLE may_commit ();
         CREATE FUNCTION hold_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             WHILE NOT EXISTS (SELECT FROM may_commit) LOOP PERFORM pg_sleep(0.01); END LOOP;
             RETURN NULL;
         END $$;
         CREATE CONSTRAINT TRIGGER hold_commit AFTER DELETE ON punctual_paused_groups
             INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold_commit()",
    );
    std::thread::scope(|scope| {
        // On a slow machine the call may give up waiting for its commit.
        scope.spawn(|| eventually("it is resumed", || replica.resume_group("mail", "ada").is_ok()));
        let committing = "SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND wait_event = 'PgSleep'";
        eventually("the resume is committing", || database.sql(committing) != "0");
        replica.enqueue(member("first", "ada")).unwrap();
        database.await_admission();
        database.sql("INSERT INTO may_commit DEFAULT VALUES");
    });
    runs.expect(&["first"]);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn an_enqueue_wakes_its_group_after_the_transaction_has_edited_the_last_member() {
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    let runs = replica.on_demand("mail");
    application.say("BEGIN");
    replica.enqueue(member("later", "ada").after(HOUR)).unwrap();
    database.await_admission();
    application.say("UPDATE punctual_one_shots SET payload = 'edited'");
    application.enqueue_in_group("mail", "now", "ada");
    application.say("COMMIT");
    runs.expect(&["now"]);
}

#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn no_trigger_takes_a_temporary_table_for_one_of_the_stores() {
    let database = Database::postgres();
    let (replica, application) = (Replica::start(&database.url), Application::connect(&database));
    replica.enqueue(member("old", "ada")).unwrap();
    // Neither has the columns that a trigger would use.
    application.say(
        "CREATE TEMPORARY TABLE punctual_one_shots (); CREATE TEMPORARY TABLE punctual_wakes ();
         INSERT INTO public.punctual_one_shots (job, key, due_at, group_name) VALUES ('mail', 'new', now(), 'ada');
         DELETE FROM public.punctual_one_shots WHERE key = 'old'",
    );
    replica.on_demand("mail").expect(&["new"]);
}
