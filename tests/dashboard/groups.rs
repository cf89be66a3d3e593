//! The list of a job's groups, a group's one-shots, and the actions on one group.

use punctual::{Access, Dashboard, Failure, GroupStatus, Job, OneShot, Query, Retry};

use crate::backing::Backing;
use crate::site::{DAY, Site, TOKEN, assert_has, assert_lacks, encode, mount, wait_until};

on_every_store!(
    the_list_says_what_holds_each_group,
    the_list_is_paged_and_filtered,
    a_group_is_paused_before_it_has_one_shots,
    one_shots_show_their_groups_and_are_filtered_by_one,
    retry_and_cancel_take_what_was_shown_of_one_group,
    any_text_can_name_a_group,
    a_read_only_dashboard_offers_nothing,
);

/// Adds `hook`, in order. A key that starts with `dead` fails for good, and one with `retry` waits
/// a day for its next attempt.
fn start(backing: &Backing) -> Site {
    let site = backing.site();
    let hook = Job::on_demand("hook", |run| match run.key() {
        key if key.starts_with("dead") => Err(Failure::permanent("410 Gone").into()),
        key if key.starts_with("retry") => Err("503 Busy".into()),
        _ => Ok(()),
    });
    site.jobs.add(hook.in_order().retry(Retry::fixed(3, DAY))).unwrap();
    site
}

fn status(site: &Site, group: &str) -> Option<GroupStatus> {
    site.jobs.groups(&Query::job("hook").group(group)).unwrap().items.pop()
}

/// Enqueues the keys, and waits until the first has failed and holds the rest.
fn hold(site: &Site, group: &str, keys: &[&str]) {
    let one_shots = keys.iter().map(|key| OneShot::new("hook").group(group).key(*key));
    site.jobs.enqueue_all(one_shots).unwrap();
    wait_until(|| status(site, group).is_some_and(|it| it.held_by.is_some()));
}

fn for_later(group: &str) -> OneShot {
    OneShot::new("hook").group(group).after(DAY)
}

fn the_list_says_what_holds_each_group(backing: &Backing) {
    let mut site = start(backing);
    assert_lacks(&site.get("job?job=hook").body, &["./groups"]);
    hold(&site, "acme", &["dead-1", "next"]);
    hold(&site, "bolt", &["retry-1"]);
    site.jobs.enqueue(for_later("cora").key("later")).unwrap();
    site.jobs.pause_group("hook", "dune").unwrap();

    let link = site.get("job?job=hook").link("groups");
    assert_has(
        &site.read(&link),
        &[
            "Held acme Held until the dead letter “dead-1” is retried or cancelled. 410 Gone 1 0 1",
            "Retrying bolt Held by the retry of “retry-1”, due in ",
            "503 Busy 1 0 0 Retry Cancel Pause",
            "Waiting cora Its first one-shot, “later”, is due in ",
            "Paused dune The group is paused. 0 0 0 Resume",
        ],
    );

    let slow = Job::on_demand("slow", site.hanging());
    site.jobs.add(slow.max_running(1)).unwrap();
    site.jobs.enqueue(OneShot::new("slow").group("echo")).unwrap();
    site.await_text("groups?job=slow", "Running echo 1 run is in progress. 0 1 0");
    site.jobs.enqueue(OneShot::new("slow").group("fern")).unwrap();
    assert_has(&site.read("groups?job=slow"), &["Waiting fern It waits for its turn or a worker."]);

    site.jobs.pause_all().unwrap();
    assert_has(&site.read(&link), &["All paused acme All jobs are paused. Held until"]);
    site.jobs.pause("hook").unwrap();
    assert_has(&site.read(&link), &["Paused dune The group is paused. Its job is paused."]);
}

fn the_list_is_paged_and_filtered(backing: &Backing) {
    let site = start(backing);
    assert_eq!((site.get("groups").status, site.get("groups?job=hok").status), (400, 404));
    hold(&site, "eu/dead", &["dead-1"]);
    site.jobs.enqueue_all((0..1001).map(|_| for_later("eu/large"))).unwrap();
    site.jobs.enqueue_all((10..34).map(|number| for_later(&format!("us/{number}")))).unwrap();

    let first = site.get("groups?job=hook");
    assert_has(&first.text(), &["eu/dead", "1,000+ 0 0", "us/32"]);
    let second = first.next_page().unwrap();
    assert_has(&site.read(&second), &["us/33"]);
    assert_lacks(&site.read(&second), &["us/32"]);
    site.jobs.cancel_all(&Query::job("hook").group("us/33")).unwrap();
    assert_eq!(site.get(&second).header("location"), "./groups?job=hook");

    assert_lacks(&site.read("groups?job=hook&prefix=eu/"), &["us/"]);
    assert_lacks(&site.read("groups?job=hook&failed=1"), &["us/", "eu/large"]);
    let none = "There are no groups with dead letters whose names start with “us/”.";
    assert_has(&site.read("groups?job=hook&failed=1&prefix=us/"), &[none]);
    let large = site.read("one-shots?job=hook&group=eu/large");
    assert_has(&large, &["All 1,000+ Failed 0 Retrying Running 0 Waiting", "Too many"]);
}

fn a_group_is_paused_before_it_has_one_shots(backing: &Backing) {
    let site = start(backing);
    let form = site.get("groups?job=hook").form("pause-group");
    assert_eq!(site.submit(&form, &[("group", "")]).status, 400);
    assert_eq!(site.submit(&form, &[("group", &"x".repeat(256))]).status, 400);
    assert_eq!(site.post("pause-group?job=hok&group=acme", &[]).status, 404);
    let paused = site.submit(&form, &[("group", "acme")]);
    assert_has(&paused.body, &["Paused the group “acme”. It has no one-shots now"]);
    assert_eq!(paused.header("location"), "./groups?job=hook");

    site.jobs.enqueue(OneShot::new("hook").group("acme").key("a")).unwrap();
    assert_has(&site.read("one-shots?job=hook&key=a"), &["Next attempt Group paused"]);
    let resume = site.get("groups?job=hook").form("resume-group");
    assert_has(&site.submit(&resume, &[]).body, &["Resumed the group “acme”."]);
    site.await_attempts("hook", |status| status.successes == 1);
    assert_has(&site.act(&resume.action), &["is not paused"]);

    hold(&site, "bolt", &["dead-1"]);
    assert_has(&site.act("pause-group?job=hook&group=bolt"), &["Runs in progress will finish."]);
    assert_has(&site.act("resume-group?job=hook&group=bolt"), &["waits for “dead-1”"]);
}

fn one_shots_show_their_groups_and_are_filtered_by_one(backing: &Backing) {
    let site = start(backing);
    hold(&site, "acme", &["retry-1", "a2", "a3"]);
    hold(&site, "bolt", &["dead-1"]);
    site.jobs.enqueue(OneShot::new("hook").key("sum").after_group("hook", "acme")).unwrap();

    let all = site.read("one-shots");
    assert_has(&all, &["a2 hook Group acme", "sum hook After group acme of hook"]);
    let member = site.read("one-shots?job=hook&key=a2");
    assert_has(&member, &["Next attempt Group held", "Group acme"]);
    assert_lacks(&site.read("one-shots?job=hook&key=retry-1"), &["Group held"]);
    let waiter = site.read("one-shots?job=hook&key=sum");
    assert_has(&waiter, &["Next attempt After a group", "After group acme of hook"]);

    let acme = site.get("one-shots?job=hook&group=acme");
    assert_has(
        &acme.text(),
        &["Held by the retry", "All 3 Failed 0 Retrying 1 Running 0 Waiting 2"],
    );
    assert_lacks(&acme.text(), &["dead-1", "sum hook"]);
    site.read(&acme.link("history?"));
    assert_has(&site.read("one-shots?job=hook&group=acme&prefix=a"), &["All 2 Failed 0"]);
    let none = "There are no failed one-shots of “hook” in the group “acme”.";
    assert_has(&site.read("one-shots?job=hook&group=acme&state=failed"), &[none]);
    assert_has(&site.read("one-shots?job=hook&group=new"), &["and is not paused. Pause"]);
    assert_eq!(site.get("one-shots?group=acme").header("location"), "./one-shots");
}

fn retry_and_cancel_take_what_was_shown_of_one_group(backing: &Backing) {
    let site = start(backing);
    hold(&site, "acme", &["dead-1", "a2"]);
    hold(&site, "bolt", &["dead-2"]);
    site.jobs.pause_group("hook", "acme").unwrap();

    let question = site.get(&site.get("groups?job=hook").link("retry-all"));
    assert_has(&question.text(), &["Retry 1 one-shot?", "in the group “acme”", "group is paused"]);
    let retried = site.submit(&question.form("retry-all"), &[]);
    assert_has(&retried.body, &["Retrying 1 one-shot", "The group is paused"]);
    assert_eq!(site.keys(Query::job("hook").failed()), ["dead-2"]);

    let question = site.get(&site.get("groups?job=hook").link("cancel-all"));
    assert_has(&question.text(), &["Cancel 2 one-shots?", "in the group “acme”"]);
    site.jobs.enqueue(for_later("acme").key("a3")).unwrap();
    assert_has(&site.submit(&question.form("cancel-all"), &[]).body, &["Cancelled 2 one-shots"]);
    assert_eq!(site.keys(Query::job("hook")), ["a3", "dead-2"]);

    site.jobs.pause_group("hook", "bolt").unwrap();
    assert_has(&site.act("retry?job=hook&key=dead-2"), &["The group is paused"]);
}

fn any_text_can_name_a_group(backing: &Backing) {
    let site = start(backing);
    site.jobs.enqueue(for_later("other").key("kept")).unwrap();
    for name in ["a/b", "..", "<script>", "%", " ", " a b ", "-x", "a\r\n\u{1b}[31m\u{202e}"] {
        site.jobs.enqueue(for_later(name)).unwrap();
        let link = format!("groups?{}", encode(&[("job", "hook"), ("prefix", name)]));
        let members = site.get(&site.get(&link).link("one-shots?"));
        assert_has(&members.text(), &["All 1 "]);
        for page in [&site.get(&link), &members] {
            assert_lacks(&page.body, &["<script>", "\r", "\u{1b}", "\u{202e}"]);
        }
        if name.contains('\n') {
            let kept = members.values_after("name=\"with\" value=\"");
            assert_eq!(kept, [encode(&[("group", name)])]);
        }

        site.submit(&members.form("pause-group"), &[]);
        assert!(status(&site, name).unwrap().paused, "{name:?}");
        let question = site.get(&site.get(&link).link("cancel-all"));
        assert_has(&site.submit(&question.form("cancel-all"), &[]).body, &["Cancelled 1 "]);
        site.submit(&site.get(&link).form("resume-group"), &[]);
        assert_eq!(status(&site, name), None);
    }
    assert_eq!(site.keys(Query::job("hook")), ["kept"]);
}

fn a_read_only_dashboard_offers_nothing(backing: &Backing) {
    let mut site = start(backing);
    hold(&site, "acme", &["dead-1"]);
    site.app = mount(Dashboard::new(&site.jobs, Access::token(TOKEN).unwrap()).read_only());
    for link in ["groups?job=hook", "one-shots?job=hook&group=acme"] {
        assert_has(&site.read(link), &["Held until"]);
        assert_lacks(&site.get(link).body, &["./pause", "./retry", "./cancel"]);
    }
}
