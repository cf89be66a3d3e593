//! `checkpoint_statement` in the body's own transaction.

use std::sync::mpsc::Sender;
use std::time::Duration;

use punctual::prelude::*;
use punctual::{ErrorKind, Job, JobResult, OneShot, Outcome, Query, Retry, Run, Schedule, Trigger};

use crate::harness::application::Application;
use crate::harness::{Database, HOUR, PATIENCE, Replica, Runs, gated};

on_each_database!(
    the_next_attempt_reads_what_was_committed,
    it_fails_once_the_lease_has_gone,
    it_succeeds_and_saves_nothing_for_work_that_was_replaced_or_removed,
    it_and_plain_checkpoints_count_in_the_order_of_their_commits,
    a_body_that_heeds_should_stop_in_a_shutdown_is_interrupted,
    it_is_refused_in_memory_past_the_limit_and_after_the_run,
);

const KINDS: [&str; 3] = ["one-shot", "trigger", "recurring"];

/// Adds a job named after its kind of work, and gives its first run, which waits at the gate.
fn start(replica: &Replica, kind: &str) -> (Run, Runs, Sender<JobResult>) {
    let (body, runs, gate) = gated();
    let once = || Schedule::fixed_rate(HOUR).first_after(Duration::ZERO);
    let job = match kind {
        "recurring" => Job::recurring(kind, once(), body),
        _ => Job::on_demand(kind, body),
    };
    replica.add(job.retry(Retry::fixed(9, Duration::ZERO))).unwrap();
    match kind {
        "one-shot" => replica.submit(kind, "k"),
        "trigger" => replica.set_trigger(Trigger::new(kind, "k", once())).unwrap(),
        _ => {}
    }
    (runs.next(), runs, gate)
}

fn save(application: &Application, run: &Run, state: &str) -> Result<(), String> {
    application.run(&run.checkpoint_statement(state).unwrap())
}

/// Fails the attempt, and gives the next.
fn retry(runs: &Runs, gate: &Sender<JobResult>) -> Run {
    gate.send(Err("again".into())).unwrap();
    runs.next()
}

fn the_next_attempt_reads_what_was_committed(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    for kind in KINDS {
        let (mut run, runs, gate) = start(&replica, kind);
        for (states, expected) in [(&[][..], None), (&["a", "b"], Some("b")), (&[""], Some(""))] {
            for state in states {
                save(&application, &run, state).unwrap();
            }
            application.say("BEGIN");
            save(&application, &run, "undone").unwrap();
            application.say("ROLLBACK");
            run = retry(&runs, &gate);
            assert_eq!(run.last_checkpoint(), expected.map(str::as_bytes), "{kind}");
        }
        drop(gate);
        replica.await_status(kind, |status| status.successes == 1);
    }
    replica.run_now("recurring").unwrap();
    replica.await_status("recurring", |status| status.successes == 2);
}

fn it_fails_once_the_lease_has_gone(database: &Database) {
    let (replica, application) =
        (Replica::with_lease(&database.url, 8, HOUR), Application::connect(database));
    let assert_refused = |statement| {
        let refusal = application.run(&statement).unwrap_err();
        assert!(refusal.contains("has lost its lease"), "{refusal}");
    };
    for kind in KINDS {
        let (run, runs, gate) = start(&replica, kind);
        let late = run.checkpoint_statement("late").unwrap();
        let next = retry(&runs, &gate);
        assert_refused(late);
        if kind == "one-shot" {
            assert!(replica.cancel(kind, "k").unwrap());
            assert_refused(next.checkpoint_statement("cancelled").unwrap());
            assert!(next.should_stop());
        }
    }
    assert_eq!(database.sql("SELECT count(*) FROM punctual_checkpoints"), "0");
}

fn it_succeeds_and_saves_nothing_for_work_that_was_replaced_or_removed(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    let (run, runs, gate) = start(&replica, "one-shot");
    save(&application, &run, "before").unwrap();
    replica.submit("one-shot", "k");
    save(&application, &run, "after").unwrap();
    assert_eq!(retry(&runs, &gate).last_checkpoint(), None);

    let (run, _runs, _gate) = start(&replica, "trigger");
    assert!(replica.remove_trigger("trigger", "k").unwrap());
    save(&application, &run, "removed").unwrap();
    assert!(!run.should_stop());
}

fn it_and_plain_checkpoints_count_in_the_order_of_their_commits(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    let (run, _runs, _gate) = start(&replica, "one-shot");
    let stored = || replica.one_shots(&Query::all()).unwrap().items.remove(0).checkpoint.unwrap();
    let made_first = run.checkpoint_statement("statement").unwrap();
    run.checkpoint("plain").unwrap();
    application.run(&made_first).unwrap();
    assert_eq!(stored(), b"statement");
    run.checkpoint("plain again").unwrap();
    assert_eq!(stored(), b"plain again");
}

fn a_body_that_heeds_should_stop_in_a_shutdown_is_interrupted(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    let (run, _runs, gate) = start(&replica, "one-shot");
    assert!(!run.should_stop());
    replica.executor.shutdown();
    save(&application, &run, "half").unwrap();
    assert!(run.should_stop());
    gate.send(Err("asked to stop".into())).unwrap();
    assert!(replica.executor.await_termination(PATIENCE));
    assert_eq!(replica.outcomes("one-shot"), [Outcome::Interrupted]);

    let next = Replica::start(&database.url).on_demand("one-shot").next();
    assert_eq!((next.attempt(), next.last_checkpoint()), (1, Some(&b"half"[..])));
}

fn it_is_refused_in_memory_past_the_limit_and_after_the_run(database: &Database) {
    let replica = Replica::start(&database.url);
    let (body, runs, _gate) = gated();
    replica.add(Job::on_demand("local", body).per_process()).unwrap();
    replica.enqueue(OneShot::new("local")).unwrap();
    let kind_of = |run: &Run, bytes| run.checkpoint_statement(vec![0; bytes]).unwrap_err().kind();
    assert_eq!(kind_of(&runs.next(), 1), ErrorKind::InvalidInput);

    let (run, _runs, gate) = start(&replica, "one-shot");
    assert_eq!(kind_of(&run, (64 << 10) + 1), ErrorKind::InvalidInput);
    drop(gate);
    replica.await_status("one-shot", |status| status.successes == 1);
    assert_eq!((kind_of(&run, 1), run.should_stop()), (ErrorKind::Stopped, true));
}

#[cfg(feature = "postgres")]
mod on_postgres {
    use super::*;
    use crate::harness::eventually;

    const LEASE: Duration = Duration::from_secs(3);

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn renewal_goes_on_while_the_transaction_is_open() {
        let database = Database::postgres();
        let replica = Replica::with_lease(&format!("{}?schema=billing", database.url), 4, LEASE);
        let started = KINDS.map(|kind| start(&replica, kind));
        let application = Application::connect(&database);
        application.say("BEGIN");
        for (run, ..) in &started {
            save(&application, run, "slow").unwrap();
        }
        application.say("SELECT pg_sleep(4.5); COMMIT");
        for (run, runs, gate) in &started {
            assert!(!run.is_cancelled());
            assert_eq!(retry(runs, gate).last_checkpoint(), Some(&b"slow"[..]));
        }
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn controls_and_the_checkpoints_of_other_runs_go_on_while_it_is_open() {
        let database = Database::postgres();
        let replica = Replica::with_lease(&database.url, 4, HOUR);
        let [one_shot, held @ ..] = KINDS.map(|kind| start(&replica, kind));
        let application = Application::connect(&database);
        held[0].0.checkpoint("first").unwrap();
        application.say("BEGIN");
        for (run, ..) in &held {
            save(&application, run, "slow").unwrap();
        }
        replica.pause("recurring").unwrap();
        replica.resume("recurring").unwrap();
        replica.reschedule("recurring", Schedule::fixed_rate(2 * HOUR)).unwrap();
        replica.pause_trigger("trigger", "k").unwrap();
        replica.resume_trigger("trigger", "k").unwrap();
        let blocked = held[0].0.checkpoint_async(b"last".to_vec());
        for state in ["a", "b", "c"] {
            one_shot.0.checkpoint(state).unwrap();
        }
        application.say("COMMIT");
        futures_executor::block_on(blocked).unwrap();
        for ((_, runs, gate), expected) in held.iter().zip(["last", "slow"]) {
            assert_eq!(retry(runs, gate).last_checkpoint(), Some(expected.as_bytes()));
        }
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn a_takeover_waits_for_the_transaction_and_reads_its_checkpoint() {
        for kind in ["one-shot", "recurring"] {
            let database = Database::postgres();
            let link = database.link();
            let (holder, application) =
                (Replica::with_lease(&link.url, 2, HOUR), Application::connect(&database));
            let (run, _runs, _gate) = start(&holder, kind);
            link.cut();
            application.say("BEGIN");
            save(&application, &run, "last").unwrap();
            database.expire_leases();

            let (other, (body, runs, _other_gate)) = (Replica::start(&database.url), gated());
            let schedule = Schedule::fixed_rate(HOUR).first_after(Duration::ZERO);
            let job = if kind == "recurring" {
                Job::recurring(kind, schedule, body)
            } else {
                Job::on_demand(kind, body)
            };
            other.add(job).unwrap();
            other.catch_up();
            assert!(runs.so_far().is_empty());
            application.say("COMMIT");
            assert_eq!(runs.next().last_checkpoint(), Some(&b"last"[..]), "{kind}");
            link.mend();
        }
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn the_server_ends_a_transaction_that_is_idle_for_a_lease() {
        let database = Database::postgres();
        let (replica, application) =
            (Replica::with_lease(&database.url, 2, LEASE), Application::connect(&database));
        let (run, runs, gate) = start(&replica, "one-shot");
        let assert_limit_is = |limit: &str| {
            application.say(&format!(
                "DO $$ BEGIN ASSERT current_setting('idle_in_transaction_session_timeout') = '{limit}'; END $$"
            ));
        };
        // The limit ends with the transaction, and a shorter one of the application's stays.
        save(&application, &run, "committed").unwrap();
        assert_limit_is("0");
        application.say("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 2900");
        save(&application, &run, "undone").unwrap();
        assert_limit_is("2900ms");
        // A server that was built without this socket option shows 0, whatever it is set to.
        application.say(
            "DO $$ BEGIN
                ASSERT current_setting('tcp_user_timeout') = '3000' OR set_config('tcp_user_timeout', '1', true) = '0';
            END $$",
        );
        application.say("ROLLBACK; BEGIN");

        save(&application, &run, "stalled").unwrap();
        let holding =
            "SELECT count(*) FROM pg_locks WHERE relation = 'punctual_checkpoints'::regclass
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        eventually("the server has ended it", || database.sql(holding) == "0");
        assert!(application.try_to_say("COMMIT").is_err());
        assert_eq!(retry(&runs, &gate).last_checkpoint(), Some(&b"committed"[..]));
    }
}
