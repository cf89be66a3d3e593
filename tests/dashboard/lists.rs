//! What lists and charts have, and what they say they leave out.

use std::sync::atomic::Ordering;

use punctual::{OneShot, Query, Trigger};

use crate::backing::Backing;
use crate::site::{DAY, ERROR, Site, assert_has, assert_lacks, wait_until};

on_every_store!(
    pruned_successes_do_not_look_like_an_outage,
    a_page_with_no_rows_left_leads_to_the_page_before,
    a_one_shot_and_a_trigger_with_one_key_each_have_their_own_runs,
    a_prefix_is_taken_as_typed_and_keeps_the_counts,
);

fn pruned_successes_do_not_look_like_an_outage(backing: &Backing) {
    let site = Site::on(backing.store("web-1").keep_history(DAY, 5));
    site.add_breakable("mail", ERROR);
    let succeed = |count| {
        let before = site.jobs.status("mail").unwrap().successes;
        site.is_broken.store(false, Ordering::SeqCst);
        site.jobs.enqueue_all((0..count).map(|_| OneShot::new("mail"))).unwrap();
        site.await_attempts("mail", |status| status.successes == before + count);
        site.is_broken.store(true, Ordering::SeqCst);
    };
    for key in ["a", "b", "c"] {
        site.fail("mail", [key]);
        succeed(1);
    }
    let whole = site.read("job?job=mail");
    assert_has(&whole, &["Last 6 runs"]);
    assert_lacks(&whole, &["pruned"]);

    succeed(4);
    site.fail("mail", ["d"]);
    succeed(1);
    wait_until(|| site.jobs.history(&Query::all()).unwrap().items.len() == 9);
    let page = site.get("job?job=mail");
    assert_has(
        &page.text(),
        &["Last 6 runs", "are not drawn, since some of them have been pruned"],
    );
    assert_eq!(page.body.matches("class=\"stem bad\"").count(), 1);
    let (complete, pruned) = page.body.split_once("<tr class=\"pruned\">").unwrap();
    assert_eq!([complete, pruned].map(|part| part.matches("<tr data-key").count()), [6, 3]);

    assert_has(&site.get("").body, &["1 of 6 recent runs failed"]);
    assert_has(&site.read("history"), &["Some runs of “mail” have been pruned."]);
    assert_has(&site.read("job?job=mail&failed=1"), &["Last 4 runs"]);
}

fn a_page_with_no_rows_left_leads_to_the_page_before(backing: &Backing) {
    let site = backing.site();
    site.add_breakable("mail", ERROR);
    site.fail("mail", (0..51).map(|number| format!("k{number}")));
    site.jobs.pause("mail").unwrap();
    let second = site.get(&site.get("one-shots?job=mail&state=failed").next_page().unwrap());
    let third = site.get(&second.next_page().unwrap());
    let rows = |page: &crate::site::Answer| page.values_after("<tr data-key=\"");
    assert_eq!(rows(&third).len(), 1);

    let retried = site.submit(&third.form("retry?"), &[]);
    let emptied = site.get(retried.header("location"));
    assert_eq!(rows(&site.get(emptied.header("location"))), rows(&second));

    for number in 0..26 {
        let trigger = Trigger::new("mail", format!("t{number:02}"), "every 1d".parse().unwrap());
        site.jobs.set_trigger(trigger).unwrap();
    }
    let last = site.get("triggers").next_page().unwrap();
    site.jobs.remove_trigger("mail", "t25").unwrap();
    assert_eq!(site.get(&last).header("location"), "./triggers");
}

fn a_one_shot_and_a_trigger_with_one_key_each_have_their_own_runs(backing: &Backing) {
    let site = backing.site();
    site.add_breakable("mail", ERROR);
    site.fail("mail", ["acme"]);
    site.is_broken.store(false, Ordering::SeqCst);
    let trigger = Trigger::new("mail", "acme", "1d; first after 0s".parse().unwrap());
    site.jobs.set_trigger(trigger).unwrap();
    site.await_attempts("mail", |status| status.successes == 1);

    let [one_shot, trigger] =
        ["one-shots", "trigger"].map(|page| site.read(&format!("{page}?job=mail&key=acme")));
    assert_has(&one_shot, &["Failed acme"]);
    assert_lacks(&one_shot, &["Succeeded acme"]);
    assert_has(&trigger, &["Succeeded acme"]);
    assert_lacks(&trigger, &["Failed acme"]);
}

fn a_prefix_is_taken_as_typed_and_keeps_the_counts(backing: &Backing) {
    let site = backing.site();
    site.add_breakable("mail", ERROR);
    site.fail("mail", ["acme-inc/1"]);
    site.jobs.enqueue(OneShot::new("mail").key("acme 1").after(DAY)).unwrap();

    let both = site.read("one-shots?job=mail&prefix=acme");
    assert_has(&both, &["All 2 Failed 1 Retrying 0 Running 0 Waiting 1", "Retry all"]);
    let one = site.read("one-shots?job=mail&prefix=acme+");
    assert_has(&one, &["All 1 Failed 0 Retrying 0 Running 0 Waiting 1"]);
    assert_lacks(&one, &["acme-inc/1", "Retry all"]);
    assert_eq!(site.act("cancel-all?job=mail&prefix=acme+"), "Cancelled 1 one-shot of “mail”.");
    assert_eq!(site.keys(Query::all()), ["acme-inc/1"]);
}

#[test]
fn states_that_are_too_slow_to_count_are_said_to_be_left_out() {
    let site = Site::busy();
    let keys = (0..5000).map(|number| format!("bulk/{number}"));
    site.jobs.enqueue_all(keys.map(|key| OneShot::new("mail").key(key).after(DAY))).unwrap();
    let text = site.read("one-shots?job=mail&prefix=bulk/");
    assert_has(&text, &["All 1,000+ Failed Retrying", "Too many one-shots match to count"]);
    assert_lacks(&text, &["Retry all"]);
}
