//! Pages and cursors, for every list.

use std::collections::BTreeSet;

use punctual::{
    Cursor, Error, Job, OneShot, OneShotState, Page, Priority, Query, Schedule, Trigger,
};

use crate::checks::assert_invalid;
use crate::rig::{HOUR, Probe, Rig};

on_every_store!(
    a_page_has_a_hundred_items_unless_asked_and_the_last_has_no_cursor,
    paging_one_shots_neither_skips_nor_repeats_while_others_come_and_go,
    paging_failed_one_shots_and_history_neither_skips_nor_repeats,
    paging_triggers_neither_skips_nor_repeats_while_others_come_and_go,
    a_page_ends_at_sixteen_mebibytes,
    a_limit_out_of_range_or_a_filter_that_cannot_apply_is_refused,
    a_cursor_of_another_query_is_refused,
);

/// Pages through a list by way of each cursor's text, and calls `meanwhile` after every page.
fn walk(
    query: &Query,
    list: impl Fn(&Query) -> Result<(Vec<String>, Option<Cursor>), Error>,
    mut meanwhile: impl FnMut(&[String]),
) -> Vec<String> {
    let (mut seen, mut next) = (Vec::new(), query.clone());
    loop {
        let (page, cursor) = list(&next).unwrap();
        meanwhile(&page);
        seen.extend(page);
        let Some(cursor) = cursor else { return seen };
        next = query.clone().after(cursor.to_string().parse().unwrap());
    }
}

fn named<T>(page: Page<T>, name: impl Fn(T) -> String) -> (Vec<String>, Option<Cursor>) {
    (page.items.into_iter().map(name).collect(), page.next)
}

#[track_caller]
fn assert_each_stayer_once(seen: &[String], stayers: usize) {
    assert_eq!(BTreeSet::from_iter(seen).len(), seen.len(), "repeats in {seen:?}");
    assert_eq!(seen.iter().filter(|name| name.contains("stays")).count(), stayers, "{seen:?}");
}

fn hourly(job: &str, key: impl Into<String>) -> Trigger {
    Trigger::new(job, key, Schedule::fixed_rate(HOUR))
}

fn a_page_has_a_hundred_items_unless_asked_and_the_last_has_no_cursor(rig: Rig) {
    rig.on_demand("mail");
    let empty = rig.one_shots(&Query::job("mail")).unwrap();
    assert_eq!((empty.items, empty.next), (vec![], None));
    rig.enqueue_all((0..1100).map(|_| OneShot::new("mail").after(HOUR))).unwrap();

    let first = rig.one_shots(&Query::job("mail")).unwrap();
    assert_eq!(first.items.len(), 100);
    let rest = rig.one_shots(&Query::job("mail").limit(1000).after(first.next.unwrap())).unwrap();
    assert_eq!((rest.items.len(), rest.next), (1000, None));
}

fn paging_one_shots_neither_skips_nor_repeats_while_others_come_and_go(rig: Rig) {
    let jobs = ["mail", "sms"];
    let now = rig.this_second();
    let mut random = fastrand::Rng::with_seed(1);
    // Few distinct times and shared keys, so that most pages end inside a tie.
    let mut one_shot = move |job: &str, key: String| {
        let priority = [Priority::High, Priority::Normal, Priority::Low][random.usize(..3)];
        OneShot::new(job).key(key).at(now + random.u32(1..4) * HOUR).priority(priority)
    };
    for job in jobs {
        rig.on_demand(job);
        rig.enqueue_all((0..20).map(|n| one_shot(job, format!("k{n}-stays")))).unwrap();
    }
    let queries = [
        (Query::job("mail"), 20),
        (Query::job("mail").key_prefix("k"), 20),
        (Query::job("mail").state(OneShotState::Waiting), 20),
        (Query::all(), 40),
        (Query::all().key_prefix("k"), 40),
    ];
    let mut serial = 0;
    for (query, stayers) in queries {
        let list =
            |query: &Query| Ok(named(rig.one_shots(query)?, |it| format!("{} {}", it.job, it.key)));
        let seen = walk(&query.limit(5), list, |page| {
            for name in page.iter().filter(|name| !name.contains("stays")) {
                let (job, key) = name.split_once(' ').unwrap();
                assert!(rig.cancel(job, key).unwrap());
            }
            serial += 1;
            rig.enqueue_all(jobs.map(|job| one_shot(job, format!("k{}-{serial}", serial % 20))))
                .unwrap();
        });
        assert_each_stayer_once(&seen, stayers);
    }
}

fn paging_failed_one_shots_and_history_neither_skips_nor_repeats(rig: Rig) {
    rig.add(Job::on_demand("mail", Probe::open().failing_body())).unwrap();
    rig.enqueue_all((0..30).map(|n| OneShot::new("mail").key(format!("{n}-stays")))).unwrap();
    let mut failures = 30;
    rig.await_failures("mail", failures);
    let mut fail_another = |_: &[String]| {
        rig.cancel("mail", &failures.to_string()).unwrap();
        failures += 1;
        rig.send("mail", &failures.to_string());
        rig.await_failures("mail", failures);
    };

    for query in [Query::all(), Query::job("mail"), Query::job("mail").failed()] {
        let query = query.limit(7);
        let one_shots = |query: &Query| Ok(named(rig.one_shots(query)?, |it| it.key));
        assert_each_stayer_once(&walk(&query, one_shots, &mut fail_another), 30);
        let history = |query: &Query| Ok(named(rig.history(query)?, |it| it.key));
        assert_each_stayer_once(&walk(&query, history, &mut fail_another), 30);
    }
}

fn paging_triggers_neither_skips_nor_repeats_while_others_come_and_go(rig: Rig) {
    for job in ["report", "digest"] {
        rig.on_demand(job);
        (0..12).for_each(|n| rig.set_trigger(hourly(job, format!("{n}-stays"))).unwrap());
    }
    let list =
        |query: &Query| Ok(named(rig.triggers(query)?, |it| format!("{} {}", it.job, it.key)));
    let mut serial = 0;
    let seen = walk(&Query::all().limit(3), list, |page| {
        for (job, key) in page.iter().filter_map(|name| name.split_once(' ')) {
            if key.contains("stays") {
                rig.set_trigger(Trigger::new(job, key, Schedule::fixed_rate(2 * HOUR))).unwrap();
            } else {
                assert!(rig.remove_trigger(job, key).unwrap());
            }
        }
        serial += 1;
        rig.set_trigger(hourly("report", format!("{serial}-visits"))).unwrap();
    });

    assert_each_stayer_once(&seen, 24);
    assert!(seen.is_sorted(), "by job and key: {seen:?}");
}

fn a_page_ends_at_sixteen_mebibytes(rig: Rig) {
    rig.on_demand("mail");
    let payload = vec![7; 1 << 20];
    for n in 0..18 {
        rig.enqueue(OneShot::new("mail").payload(&*payload).after(HOUR)).unwrap();
        rig.set_trigger(hourly("mail", n.to_string()).payload(&*payload)).unwrap();
    }
    let one_shots = |query: &Query| Ok(named(rig.one_shots(query)?, |it| it.key));
    let triggers = |query: &Query| Ok(named(rig.triggers(query)?, |it| it.key));

    for list in [&one_shots as &dyn Fn(&Query) -> _, &triggers] {
        let mut sizes = Vec::new();
        let seen = walk(&Query::job("mail"), list, |page| sizes.push(page.len()));
        assert!(matches!(sizes[..], [15..=16, _]), "{sizes:?}");
        assert_eq!((seen.len(), BTreeSet::from_iter(&seen).len()), (18, 18));
    }
}

fn a_limit_out_of_range_or_a_filter_that_cannot_apply_is_refused(rig: Rig) {
    rig.on_demand("mail");
    let mail = || Query::job("mail");
    let queries = [
        (mail().limit(0), "limit"),
        (mail().limit(1001), "1,000"),
        (mail().limit(usize::MAX), "1,000"),
        (Query::job(""), "name"),
        (mail().key("a\0"), "NUL"),
        (mail().key_prefix("a\0"), "NUL"),
        (mail().key_prefix("a".repeat(256)), "255"),
    ];
    for (query, words) in queries {
        assert_invalid(rig.one_shots(&query), words);
        assert_invalid(rig.history(&query), words);
        assert_invalid(rig.triggers(&query), words);
    }
    let by_state = mail().state(OneShotState::Waiting);
    assert_invalid(rig.history(&by_state), "one-shots");
    assert_invalid(rig.triggers(&by_state), "one-shots");
}

fn a_cursor_of_another_query_is_refused(rig: Rig) {
    rig.on_demand("mail");
    rig.on_demand("sms");
    rig.enqueue_all((0..3).map(|_| OneShot::new("mail").after(HOUR))).unwrap();
    let cursor = rig.one_shots(&Query::job("mail").limit(1)).unwrap().next.unwrap();

    let mail = || Query::job("mail").after(cursor.clone());
    let others = [
        Query::all().after(cursor.clone()),
        Query::job("sms").after(cursor.clone()),
        mail().failed(),
        mail().key_prefix("a"),
        mail().state(OneShotState::Waiting),
        mail().since(rig.now()),
    ];
    for query in others {
        assert_invalid(rig.one_shots(&query), "another query");
    }
    assert_invalid(rig.history(&mail()), "another query");
    assert_invalid(rig.triggers(&mail()), "another query");
    assert_eq!(rig.one_shots(&mail().limit(9)).unwrap().items.len(), 2);
}

#[test]
fn a_cursor_is_safe_in_a_url_and_refused_if_damaged() {
    let rig = Rig::memory();
    let job = "é".repeat(127);
    rig.on_demand(&job);
    for key in ["a&b=/ %?".repeat(31), "z".into()] {
        rig.set_trigger(hourly(&job, key)).unwrap();
    }
    let text = rig.triggers(&Query::all().limit(1)).unwrap().next.unwrap().to_string();
    assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte)));
    assert_eq!(rig.trigger_keys(&Query::all().after(text.parse().unwrap())), ["z"]);

    let cut_short = (0..text.len()).map(|end| text[..end].to_owned());
    let mistyped = (0..text.len()).map(|at| {
        let other = if &text[at..=at] == "1" { "2" } else { "1" };
        format!("{}{other}{}", &text[..at], &text[at + 1..])
    });
    let junk = ["é", "' OR 1=1", "\0"].map(String::from).into_iter().chain(["0".repeat(1 << 20)]);
    for bad in cut_short.chain(mistyped).chain(junk) {
        assert_invalid(bad.parse::<Cursor>(), "cursor");
    }
}
