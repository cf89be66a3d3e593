//! The documentation's `INSERT` with a group, and what the older ones do to a grouped row.

use std::time::UNIX_EPOCH;

use punctual::{Job, OneShot, Query, Run};

use crate::harness::application::{Application, SQL_PAYLOAD, documented, grouped_statement};
use crate::harness::{Database, HOUR, Replica, gated, reporting};

on_each_database![
    it_commits_with_the_application_and_keeps_its_order_among_other_enqueues,
    a_replacement_keeps_its_place_unless_it_was_running,
    a_replacement_takes_the_group_only_once_its_key_has_ended,
    the_older_statements_leave_a_group_and_a_wait_as_they_are,
    a_bad_group_name_is_refused_with_its_cause,
    a_batch_of_generated_keys_is_held_in_order_behind_rows_of_a_clock_that_was_ahead,
];

/// Makes it as if every member had been enqueued while the clock was an hour ahead.
const AN_HOUR_ON: &str = "UPDATE punctual_one_shots SET group_place = group_place + 3600000000";

fn mail(key: &str) -> OneShot {
    OneShot::new("mail").key(key)
}

/// The group of a key of `mail`, and whether it waits for one.
fn grouping(replica: &Replica, key: &str) -> (Option<String>, bool) {
    let status = replica.one_shots(&Query::job("mail").key(key)).unwrap().items.remove(0);
    (status.group, status.after_group.is_some())
}

/// Leaves one-shots of `mail` in every state, and nothing that runs them.
fn leave_every_kind_of_key(database: &Database) -> Replica {
    let worker = Replica::start(&database.url);
    let body = |run: &Run| if run.key() == "kept" { Ok(()) } else { Err("refused".into()) };
    worker.add(Job::on_demand("mail", body).keep_successes(HOUR)).unwrap();
    let waiter = |key| mail(key).after_group("import", "old");
    let ended = [mail("kept").group("old"), mail("dead").group("old"), waiter("dead waiter")];
    worker.enqueue_all(ended).unwrap();
    worker.await_status("mail", |status| (status.successes, status.failed) == (1, 2));
    worker.stop();

    let client = Replica::start(&database.url);
    let import = OneShot::new("import").group("old");
    client
        .enqueue_all([import, mail("member").group("old"), mail("plain"), waiter("waiter")])
        .unwrap();
    client
}

fn it_commits_with_the_application_and_keeps_its_order_among_other_enqueues(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    // Neither the keys nor the due times are in the order of enqueueing.
    replica.enqueue(mail("z").group("ada")).unwrap();
    for (keys, end) in [(["un", "done"], "ROLLBACK"), (["y", "x"], "COMMIT")] {
        application.say("BEGIN");
        keys.iter().for_each(|key| application.enqueue_in_group("mail", key, "ada"));
        application.say(end);
    }
    replica.enqueue(mail("w").group("ada")).unwrap();
    let two_rows = grouped_statement().replace("$5)", "$5), ($1, 'u', $3, $4, $5)");
    application.insert_in_group(&two_rows, "mail", "v", Some("ada")).unwrap();

    let (body, runs) = reporting();
    replica.add(Job::on_demand("mail", body).in_order()).unwrap();
    runs.expect(&["z", "y", "x", "w", "v", "u"]);
    replica.await_status("mail", |status| (status.successes, status.waiting) == (6, 0));

    application.enqueue_in_group("mail", "t", "ada");
    let run = runs.next();
    assert_eq!((run.key(), run.group(), run.payload()), ("t", Some("ada"), SQL_PAYLOAD));
}

fn a_batch_of_generated_keys_is_held_in_order_behind_rows_of_a_clock_that_was_ahead(
    database: &Database,
) {
    let replica = Replica::start(&database.url);
    replica.enqueue(mail("first").group("ada")).unwrap();
    database.sql(AN_HOUR_ON);
    // Without the hold, the due times would turn the order round.
    let member = |n: u32| OneShot::new("mail").group("ada").at(UNIX_EPOCH + HOUR * (100 - n));
    let others = [OneShot::new("plain"), OneShot::new("summary").after_group("mail", "ada")];
    let keys = replica.enqueue_all((0..20).map(member).chain(others)).unwrap();
    replica.enqueue(mail("last").group("ada")).unwrap();

    let (summaries, plain) = (replica.on_demand("summary"), replica.on_demand("plain"));
    plain.expect(&[&keys[20]]);
    replica.catch_up();
    assert!(summaries.so_far().is_empty());
    let (body, runs) = reporting();
    replica.add(Job::on_demand("mail", body).in_order()).unwrap();
    let members = keys[..20].iter().map(String::as_str);
    runs.expect(&Vec::from_iter(["first"].into_iter().chain(members).chain(["last"])));
    summaries.expect(&[&keys[21]]);
}

fn a_replacement_keeps_its_place_unless_it_was_running(database: &Database) {
    let (replica, application) = (Replica::start(&database.url), Application::connect(database));
    let (body, runs, gate) = gated();
    replica.add(Job::on_demand("mail", body).in_order()).unwrap();
    replica.enqueue_all(["a", "b", "c"].map(|key| mail(key).group("ada"))).unwrap();
    runs.expect(&["a"]);
    application.enqueue_in_group("mail", "a", "bob");
    application.enqueue_in_group("mail", "b", "bob");

    gate.send(Ok(())).unwrap();
    let run = runs.next();
    assert_eq!((run.key(), run.group(), run.payload()), ("b", Some("ada"), SQL_PAYLOAD));
    gate.send(Err("refused".into())).unwrap();
    replica.await_status("mail", |status| status.failed == 1);

    // The dead letter holds the group until it is replaced, and is then still its first.
    let if_absent = grouped_statement().to_owned() + documented("failed_at IS NOT NULL");
    application.insert_in_group(&if_absent, "mail", "b", Some("ada")).unwrap();
    drop(gate);
    runs.expect(&["b", "c", "a"]);
}

fn a_replacement_takes_the_group_only_once_its_key_has_ended(database: &Database) {
    let (replica, application) =
        (leave_every_kind_of_key(database), Application::connect(database));
    let groups = [
        ("dead", Some("new")),
        ("dead waiter", Some("new")),
        ("kept", Some("new")),
        ("member", Some("old")),
        ("plain", None),
        ("waiter", None),
    ];
    for (key, group) in groups {
        application.enqueue_in_group("mail", key, "new");
        assert_eq!(grouping(&replica, key), (group.map(String::from), false), "{key}");
    }
    application.insert_in_group(grouped_statement(), "mail", "null", None).unwrap();
    assert_eq!(grouping(&replica, "null"), (None, false));

    let (body, runs) = reporting();
    replica.add(Job::on_demand("mail", body).in_order()).unwrap();
    let mut ran = Vec::from_iter((0..=groups.len()).map(|_| runs.next()));
    ran.retain(|run| run.group() == Some("new"));
    assert_eq!(Vec::from_iter(ran.iter().map(Run::key)), ["dead", "dead waiter", "kept"]);
}

fn the_older_statements_leave_a_group_and_a_wait_as_they_are(database: &Database) {
    let (replica, application) =
        (leave_every_kind_of_key(database), Application::connect(database));
    for key in ["dead", "dead waiter", "member", "waiter"] {
        let before = grouping(&replica, key);
        assert!(application.enqueue("mail", key, b"", UNIX_EPOCH));
        assert_eq!(grouping(&replica, key), before, "{key}");
    }
    replica.pause_group("mail", "old").unwrap();
    let runs = replica.on_demand("mail");
    runs.expect(&["plain"]);
    replica.catch_up();
    assert!(runs.so_far().is_empty());

    replica.resume_group("mail", "old").unwrap();
    assert!([runs.next(), runs.next()].iter().all(|run| run.group() == Some("old")));
    replica.on_demand("import");
    assert!([runs.next(), runs.next()].iter().all(|run| run.key().ends_with("waiter")));
}

fn a_bad_group_name_is_refused_with_its_cause(database: &Database) {
    let (replica, application) =
        (leave_every_kind_of_key(database), Application::connect(database));
    let (longest, too_long) = ("é".repeat(127) + "e", "é".repeat(128));
    let before = replica.status("mail").unwrap();
    for key in ["new", "dead"] {
        for group in ["", &too_long] {
            let result = application.insert_in_group(grouped_statement(), "mail", key, Some(group));
            let error = result.unwrap_err();
            assert!(error.contains("a group's name must be 1 to 255 bytes"), "{error}");
        }
    }
    assert_eq!(replica.status("mail").unwrap(), before);
    application.enqueue_in_group("mail", "new", &longest);
    assert_eq!(grouping(&replica, "new"), (Some(longest), false));
}

#[cfg(feature = "postgres")]
mod on_postgres {
    use punctual::Store;

    use super::*;
    use crate::fixtures::restore_version_2;
    use crate::harness::postgres::{Cluster, PASSWORD, Session, USER};
    use crate::pgbouncer::{PgBouncer, ROUND_ROBIN, session_state};

    /// Enqueues a group with `statement`, replaces its first, and sees the replica run it in order.
    fn assert_runs_in_order(replica: &Replica, application: &Application, statement: &str) {
        for key in ["c", "b", "a", "c"] {
            application.insert_in_group(statement, "sync", key, Some("ada")).unwrap();
        }
        let (body, runs) = reporting();
        replica.add(Job::on_demand("sync", body).in_order()).unwrap();
        runs.expect(&["c", "b", "a"]);
        replica.await_status("sync", |status| (status.successes, status.waiting) == (3, 0));
    }

    /// Creates an account, and returns its name and its URL.
    fn create_account(database: &Database, purpose: &str) -> (String, String) {
        let name = format!("{purpose}_of_{}", database.url.rsplit('/').next().unwrap());
        database.sql(&format!("CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'"));
        let url = database.url.replacen(USER, &name, 1);
        (name, url)
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn rows_that_are_restored_alone_wake_their_group_and_keep_its_order() {
        let database = Database::postgres();
        let replica = Replica::start(&database.url);
        replica.enqueue_all(["c", "b", "a"].map(|key| mail(key).group("ada"))).unwrap();
        // A dump has the rows in any order.
        let columns = "job, key, due_at, group_name, group_place, group_ready_at, lease_until";
        database.sql(&format!(
            "CREATE TABLE saved AS TABLE punctual_one_shots;
             TRUNCATE punctual_one_shots, punctual_wakes;
             INSERT INTO punctual_one_shots ({columns}) SELECT {columns} FROM saved ORDER BY key"
        ));
        let (body, runs) = reporting();
        replica.add(Job::on_demand("mail", body).in_order()).unwrap();
        runs.expect(&["c", "b", "a"]);
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn a_group_that_is_ahead_of_the_clock_leaves_the_order_of_the_others_in_its_batch_alone() {
        let database = Database::postgres();
        let (replica, application) =
            (Replica::start(&database.url), Application::connect(&database));
        replica.enqueue(OneShot::new("import").group("ahead")).unwrap();
        database.sql(AN_HOUR_ON);
        // Its insert cannot see the batch, so only the clock orders the two.
        application.say("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        let batch = [OneShot::new("import").group("ahead"), OneShot::new("mail").group("ada")];
        let keys = replica.enqueue_all(batch).unwrap();
        application.enqueue_in_group("mail", "later", "ada");
        application.say("COMMIT");

        let (body, runs) = reporting();
        replica.add(Job::on_demand("mail", body).in_order()).unwrap();
        runs.expect(&[&keys[1], "later"]);
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn the_qualified_statement_wakes_the_store_in_that_schema() {
        let database = Database::postgres();
        Store::migrate(&database.url).unwrap();
        let billing = Replica::start(&format!("{}?schema=billing", database.url));
        let statement = grouped_statement().replace("INTO punctual", "INTO billing.punctual");
        let application = Application::connect(&database);
        assert_runs_in_order(&billing, &application, &statement);
        assert_eq!(database.sql("SELECT count(*) FROM public.punctual_wakes"), "0");

        // The trigger must leave the rest of the transaction with the application's own search path.
        application.say("BEGIN");
        application.insert_in_group(&statement, "mail", "billing's", Some("ada")).unwrap();
        application.enqueue_in_group("mail", "shop's", "ada");
        application.say("COMMIT");
        assert_eq!(database.sql("SELECT key FROM public.punctual_one_shots"), "shop's");
        billing.on_demand("mail").expect(&["billing's"]);
        Replica::start(&database.url).on_demand("mail").expect(&["shop's"]);
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster and PgBouncer"]
    fn groups_work_through_transaction_pooling_and_leave_no_session_state() {
        let pgbouncer = PgBouncer::start(Cluster::shared(), ROUND_ROBIN);
        let url = pgbouncer.url(&Database::postgres().url);
        let (replica, application) =
            (Replica::start(&url), Application::Postgres(Session::open(&url)));
        assert_runs_in_order(&replica, &application, grouped_statement());
        assert_eq!(session_state(&url), "");
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn after_a_superuser_migrates_the_old_rights_suffice_and_the_trigger_has_only_the_owners() {
        let database = Database::postgres();
        let (owner, owners_url) = create_account(&database, "owner");
        let (web, webs_url) = create_account(&database, "web");
        database.sql(&format!("GRANT CREATE ON SCHEMA public TO {owner}"));
        let as_owner = Database { url: owners_url, kind: crate::harness::Kind::Postgres };
        restore_version_2(&as_owner);
        Store::migrate(&database.url).unwrap();

        let function = "SELECT proowner::regrole, has_function_privilege('public', oid, 'EXECUTE')
            FROM pg_proc WHERE proname = 'punctual_hold_and_wake'";
        assert_eq!(database.sql(function), format!("{owner}|f"));

        // A grant from before the migration would have been copied to the new tables.
        database.sql(&format!("GRANT SELECT, INSERT, UPDATE ON punctual_one_shots TO {web}"));
        let application = Application::Postgres(Session::open(&webs_url));
        assert_runs_in_order(&Replica::start(&as_owner.url), &application, grouped_statement());
    }

    #[test]
    #[ignore = "starts a PostgreSQL cluster"]
    fn the_trigger_lends_its_rights_to_no_other_account() {
        let database = Database::postgres();
        let (web, webs_url) = create_account(&database, "guest");
        Store::migrate(&database.url).unwrap();
        // A restore without privileges leaves the first of these, and PostgreSQL 14 has the second.
        database.sql(&format!(
            "GRANT EXECUTE ON FUNCTION punctual_hold_and_wake TO {web}; GRANT CREATE ON SCHEMA public TO {web}"
        ));
        let guest = Session::open(&webs_url);
        let execute = |sql: &str| guest.wait(guest.client.batch_execute(sql));
        execute(
            "CREATE TABLE own (group_name text);
             CREATE TRIGGER own BEFORE INSERT ON own FOR EACH ROW EXECUTE FUNCTION punctual_hold_and_wake()",
        ).unwrap();
        let refusal = format!("{:?}", execute("INSERT INTO own VALUES ('acme')").unwrap_err());
        assert!(refusal.contains("must have the same owner"), "{refusal}");

        // An operator for a mix of types is a closer match than a built-in one that needs a cast.
        let mixes =
            [("float8", "int4"), ("int8", "float8"), ("float8", "numeric"), ("int8", "numeric")];
        for (left, right) in mixes {
            execute(&format!(
                "CREATE FUNCTION fail({left}, {right}) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RAISE 'called'; END $$;
                 CREATE OPERATOR * (LEFTARG = {left}, RIGHTARG = {right}, FUNCTION = fail);
                 CREATE OPERATOR >= (LEFTARG = {left}, RIGHTARG = {right}, FUNCTION = fail)"
            )).unwrap();
        }
        let application = Application::connect(&database);
        ["first", "second"]
            .iter()
            .for_each(|key| application.enqueue_in_group("mail", key, "acme"));
    }
}
