//! `Query::until` and `Query::of_triggers`, and where a pruned history starts.

use punctual::{Job, OneShot, Query, Run, Schedule, Trigger};

use crate::checks::assert_invalid;
use crate::rig::{HOUR, Rig, TICK, once};

on_every_store!(
    until_ends_a_list_of_work_and_a_bulk_action,
    until_ends_the_history,
    the_history_tells_a_trigger_from_a_one_shot_with_its_key,
    a_history_starts_where_it_has_both_successes_and_failures,
);

fn until_ends_a_list_of_work_and_a_bulk_action(rig: Rig) {
    rig.on_demand("mail");
    let now = rig.this_second();
    for (key, hours) in [("a", 1), ("b", 3), ("c", 5)] {
        rig.enqueue(OneShot::new("mail").key(key).at(now + hours * HOUR)).unwrap();
        rig.set_trigger(Trigger::new("mail", key, Schedule::fixed_rate(hours * HOUR))).unwrap();
    }
    let query = Query::job("mail").until(now + 3 * HOUR);
    assert_eq!(rig.one_shot_keys(&query), ["a"]);
    assert_eq!(rig.one_shot_keys(&query.clone().key_prefix("")), ["a"]);
    assert_eq!(rig.trigger_keys(&query), ["a"]);

    let middle = Query::job("mail").since(now + 2 * HOUR).until(now + 4 * HOUR);
    assert_eq!(rig.cancel_all(&middle).unwrap(), 1);
    assert_eq!(rig.one_shot_keys(&Query::job("mail")), ["a", "c"]);
}

/// Runs each key after the one before has ended. The key "bad" fails.
fn run_in_turn(rig: &Rig, keys: &[&str]) {
    let body = |run: &Run| if run.key() == "bad" { Err("refused".into()) } else { Ok(()) };
    rig.add(Job::on_demand("mail", body)).unwrap();
    for (earlier, key) in keys.iter().enumerate() {
        rig.send("mail", key);
        rig.status_when("mail", |it| it.successes + it.failures > earlier as u64);
        rig.pass(TICK / 20);
    }
}

fn until_ends_the_history(rig: Rig) {
    run_in_turn(&rig, &["a", "b", "c"]);
    let query = Query::job("mail").until(rig.records("mail")[2].started_at).limit(1);
    let records = crate::checks::every_item(&query, |query| rig.history(query));
    assert_eq!(Vec::from_iter(records.iter().map(|it| &it.key)), ["b", "a"]);
}

fn the_history_tells_a_trigger_from_a_one_shot_with_its_key(rig: Rig) {
    run_in_turn(&rig, &["acme"]);
    rig.set_trigger(Trigger::new("mail", "acme", once())).unwrap();
    rig.await_records("mail", 2);
    for query in [Query::all(), Query::job("mail"), Query::job("mail").key("acme")] {
        for is_trigger in [false, true] {
            let records = rig.history(&query.clone().of_triggers(is_trigger)).unwrap().items;
            assert_eq!(Vec::from_iter(records.iter().map(|it| it.is_trigger)), [is_trigger]);
        }
    }
    assert_invalid(rig.cancel_all(&Query::job("mail").of_triggers(true)), "only the history");
}

fn a_history_starts_where_it_has_both_successes_and_failures(rig: Rig) {
    let rig = rig.restart(|store| store.keep_history(HOUR, 3));
    run_in_turn(&rig, &["bad", "a", "b", "c"]);
    assert_eq!(rig.history_start("mail").unwrap(), None);

    rig.send("mail", "d");
    rig.await_successes("mail", 4);
    rig.until(|| rig.records("mail").len() == 4);
    let records = rig.records("mail");
    assert_eq!([&records[0].key, &records[1].key], ["bad", "b"]);
    assert_eq!(rig.history_start("mail").unwrap(), Some(records[1].started_at));

    rig.remove("mail").unwrap();
    run_in_turn(&rig, &["a"]);
    assert_eq!(rig.history_start("mail").unwrap(), None);
}

#[test]
fn a_failure_that_aged_out_does_not_move_the_start_to_the_next_failure() {
    let rig = Rig::memory().restart(|store| store.keep_history(HOUR, 100));
    run_in_turn(&rig, &["bad"]);
    rig.pass(2 * HOUR);
    for key in "abcdefghijkl".split_inclusive(|_| true).chain(["bad"]) {
        rig.send("mail", key);
        rig.pass(TICK);
    }
    let records = rig.records("mail");
    assert_eq!(records[0].key, "a");
    // It went when a tenth record was newer, and so was no longer among those that never age.
    assert_eq!(rig.history_start("mail").unwrap(), Some(records[9].started_at - HOUR));
}
