//! `enqueue_statement` in the application's own transaction.

use std::time::{Duration, SystemTime};

use punctual::{
    ErrorKind, Job, Jobs, OneShot, Query, Schedule, ScheduledThreadPoolExecutor, Store,
};

use crate::harness::application::Application;
use crate::harness::{Database, HOUR, Replica, reporting};

on_each_database!(
    it_runs_after_a_commit_and_never_after_a_rollback,
    its_text_is_the_same_for_any_batch_and_it_needs_no_database,
    statements_in_one_transaction_keep_their_order,
    a_delay_counts_from_its_execution,
    running_it_twice_keeps_its_headers,
    it_fails_for_a_job_that_recurs_and_writes_nothing,
    it_is_refused_for_work_in_memory_and_past_the_limits,
    it_takes_the_largest_payloads_and_many_one_shots,
);

fn mail(key: impl Into<String>) -> OneShot {
    OneShot::new("mail").key(key)
}

fn it_runs_after_a_commit_and_never_after_a_rollback(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    replica.on_enqueue(|it| it.header("trace", "7"));
    let runs = replica.on_demand("mail");
    for end in ["ROLLBACK", "COMMIT"] {
        let statement = replica.enqueue_statement([OneShot::new("mail").payload(end)]).unwrap();
        application.say("BEGIN");
        application.run(&statement).unwrap();
        application.say(end);
        if end == "COMMIT" {
            let run = runs.next();
            assert_eq!((run.payload(), run.header("trace")), (&b"COMMIT"[..], Some("7")));
            assert_eq!(statement.keys(), [run.key()]);
        }
    }
    replica.await_status("mail", |status| (status.successes, status.waiting) == (1, 0));
}

fn its_text_is_the_same_for_any_batch_and_it_needs_no_database(database: &Database) {
    let link = database.link();
    let [one, other] = [(); 2].map(|()| Jobs::client(Store::open(&link.url).unwrap()).unwrap());
    link.cut();
    let empty = one.enqueue_statement([]).unwrap();
    let full = other
        .enqueue_statement([mail("hunter2").group("g").max_wait(HOUR), mail("b").payload("secret")])
        .unwrap();
    link.mend();
    assert_eq!(empty.sql(), full.sql());
    assert!(!full.sql().contains("hunter2") && !format!("{full:?}").contains("secret"));
    Application::connect(database).run(&empty).unwrap();
    assert_eq!(database.count("true"), 0);
}

fn statements_in_one_transaction_keep_their_order(database: &Database) {
    let (replica, application) =
        (Replica::with(1, Store::open(&database.url).unwrap()), Application::connect(database));
    // The keys fall, so that a tie would show.
    let keys = Vec::from_iter((100..220).rev().map(|key| key.to_string()));
    application.say("BEGIN");
    for some in keys.chunks(3) {
        application.run(&replica.enqueue_statement(some.iter().map(mail)).unwrap()).unwrap();
    }
    application.say("COMMIT");
    replica.on_demand("mail").expect(&Vec::from_iter(keys.iter().map(String::as_str)));
}

fn a_delay_counts_from_its_execution(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    let statement = replica.enqueue_statement([mail("a").after(HOUR)]).unwrap();
    application.say("BEGIN");
    let before = SystemTime::now();
    application.run(&statement).unwrap();
    let after = SystemTime::now() + Duration::from_millis(1);
    application.say("COMMIT");
    let due_at = replica.one_shots(&Query::job("mail")).unwrap().items[0].due_at;
    assert!((before + HOUR..=after + HOUR).contains(&due_at));
}

fn running_it_twice_keeps_its_headers(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    let statement = replica.enqueue_statement([mail("a").header("trace", "7")]).unwrap();
    for _ in 0..3 {
        application.run(&statement).unwrap();
        let headers = replica.one_shots(&Query::job("mail")).unwrap().items.remove(0).headers;
        assert_eq!(headers, [("trace".to_owned(), "7".to_owned())]);
    }
}

fn it_fails_for_a_job_that_recurs_and_writes_nothing(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    replica.recurring("report", Schedule::fixed_rate(HOUR));
    let batch = || [mail("a"), OneShot::new("report")];
    assert_eq!(replica.enqueue_statement(batch()).unwrap_err().kind(), ErrorKind::InvalidInput);

    let unaware = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
    let refusal = application.run(&unaware.enqueue_statement(batch()).unwrap()).unwrap_err();
    assert!(refusal.contains("recurs, so it takes no one-shots"), "{refusal}");
    assert_eq!(database.count("true"), 0);
}

fn it_is_refused_for_work_in_memory_and_past_the_limits(database: &Database) {
    let replica = Replica::start(&database.url);
    replica.add(Job::on_demand("local", reporting().0).per_process()).unwrap();
    let executor = ScheduledThreadPoolExecutor::new(1).unwrap();
    for (result, cause) in [
        (Jobs::new(&executor).enqueue_statement([]), "`memory:`"),
        (replica.enqueue_statement([mail("a"), OneShot::new("local")]), "per_process"),
        (replica.enqueue_statement([mail("a"), mail("")]), "index 1"),
        (replica.enqueue_statement(std::iter::repeat_with(|| mail("a"))), "at most 100,000"),
    ] {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

fn it_takes_the_largest_payloads_and_many_one_shots(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    let payload = Vec::from_iter((0..1 << 20).map(|n: u32| (n % 251) as u8));
    let large = (0..8).map(|n| mail(format!("large-{n}")).payload(&*payload));
    let batch = large.chain((0..5_000).map(|_| OneShot::new("mail")));
    application.run(&replica.enqueue_statement(batch).unwrap()).unwrap();
    assert_eq!(database.count("true"), 5_008);
    assert!(
        replica.one_shots(&Query::job("mail").key("large-7")).unwrap().items[0].payload == payload
    );
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn the_documented_rights_suffice() {
    use crate::harness::postgres::{PASSWORD, USER};

    let database = Database::postgres();
    let account = format!("web_of_{}", database.url.rsplit('/').next().unwrap());
    database.sql("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC");
    let replica = Replica::start(&database.url);
    database.sql(&format!(
        "CREATE ROLE {account} LOGIN PASSWORD '{PASSWORD}';
         GRANT SELECT, INSERT, UPDATE ON punctual_one_shots TO {account};
         GRANT SELECT ON punctual_jobs TO {account}"
    ));
    let statement = replica.enqueue_statement([mail("a").group("acme")]).unwrap();
    Application::open(&database.url.replacen(USER, &account, 1)).run(&statement).unwrap();
    replica.on_demand("mail").expect(&["a"]);
}
