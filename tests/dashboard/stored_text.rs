//! Markup, quotes, slashes and control characters in every stored field, on every store.

use std::collections::BTreeSet;

use punctual::{Job, OneShot, Query, Store, Trigger};

use crate::site::{BEARER, Site, assert_has, encode, wait_until};

const MARKUP: &str = "<x-ss a=\"b\" c='d'>&amp;</textarea>/../\\?#%2F+\r\n\t\u{1b}[31m\u{202e}é";
const NAMES: [&str; 5] = [MARKUP, "a/b", "..", "%", " "];

/// Uses each name for a job, a group, a one-shot and a trigger, and the markup for everything else.
fn fill(store: Store) -> Site {
    let mut site = Site::on(store.instance_name(MARKUP));
    let jobs = &site.jobs;
    for name in NAMES {
        site.add_breakable(name, MARKUP);
        let one_shot = OneShot::new(name).key(name).group(name).header(name, MARKUP);
        jobs.enqueue(one_shot.payload(MARKUP)).unwrap();
        let trigger = Trigger::new(name, name, "every 1h".parse().unwrap());
        jobs.set_trigger(trigger.payload(MARKUP.replace(['\r', '\u{1b}', '\u{202e}'], "")))
            .unwrap();
        jobs.run_trigger_now(name, name).unwrap();
    }
    let schedule = "0 3 * * * # <x-ss a=\"b\">".parse().unwrap();
    jobs.add(Job::recurring(format!("{MARKUP}2"), schedule, |_| Ok(()))).unwrap();
    wait_until(|| jobs.history(&Query::all()).unwrap().items.len() == 2 * NAMES.len());
    site.add_stuck(&format!("{MARKUP}3"), MARKUP);
    site
}

#[track_caller]
fn assert_is_text(link: &str, html: &str) {
    for raw in ["<x-ss", "a=\"b\"", "c='d'", "\r", "\u{1b}", "\u{202e}"] {
        assert!(!html.contains(raw), "{link} has {raw:?}");
    }
}

/// Follows every link from the overview. Gives the routes that it saw, and the actions on offer.
fn crawl(site: &Site) -> (BTreeSet<String>, BTreeSet<String>) {
    let plain =
        |link: &String| link.split(['#']).next().unwrap().split("back=").next().unwrap().to_owned();
    let (mut seen, mut actions) = (BTreeSet::new(), BTreeSet::new());
    let mut unread = vec!["./".to_owned()];
    while let Some(link) = unread.pop() {
        if link.contains("?v=") || !seen.insert(plain(&link)) {
            continue;
        }
        let page = site.get(&link);
        assert_eq!(page.status, 200, "{link}: {}", page.text());
        assert_is_text(&link, &page.body);
        unread.extend(page.values_after("href=\"").iter().map(plain));
        actions.extend(page.values_after("method=\"post\" action=\"").iter().map(plain));
    }
    (seen.iter().map(|link| link.split('?').next().unwrap().to_owned()).collect(), actions)
}

fn stored_text_stays_text(store: Store) {
    let site = fill(store);
    let (routes, actions) = crawl(&site);
    assert_eq!(routes.len(), 19, "every route that has a page: {routes:?}");
    assert_has(
        &site.read("instances"),
        &[r#"<x-ss a="b" c='d'>&amp;"#, r"\r\n\t\u{1b}[31m\u{202e}é"],
    );

    for name in NAMES {
        // A filter form must name the same job, though a browser rewrites line breaks.
        let page = site.get(&format!("job?{}", encode(&[("job", name)])));
        let kept = &page.values_after("name=\"with\" value=\"")[0];
        let filtered = site.get(&format!("job?{}", encode(&[("with", kept), ("failed", "1")])));
        assert_has(&site.read(filtered.header("location")), &["Last 2 runs"]);
    }

    // Each action finds its subject, so those that delete go last.
    let order = [
        "pause?",
        "pause-trigger",
        "run",
        "reschedule",
        "edit",
        "retry?",
        "abandon",
        "cancel?",
        "remove-",
        "remove?",
    ];
    for kind in order {
        let chosen: Vec<_> = actions.iter().filter(|it| it[2..].starts_with(kind)).collect();
        assert!(!chosen.is_empty(), "{kind}");
        for action in chosen {
            let answer = site.post(action, &[("schedule", "every 2h")]);
            assert_eq!(answer.status, 303, "{action}: {}", answer.text());
            assert_has(answer.cookie().1, &["punctual_notice=done"]);
            let page = site.send("GET", answer.header("location"), &[BEARER, answer.cookie()], "");
            assert_eq!(page.status, 200, "after {action}");
            assert_is_text(action, &page.body);
        }
    }
    assert_eq!(site.jobs.health().unwrap(), []);
}

#[test]
fn in_memory() {
    stored_text_stays_text(Store::open("memory:").unwrap());
}

#[cfg(feature = "sqlite")]
#[test]
fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite:{}", folder.path().join("jobs.db").display());
    stored_text_stays_text(Store::open(&url).unwrap());
}

#[cfg(all(unix, feature = "postgres"))]
#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres() {
    stored_text_stays_text(Store::open(&crate::postgres::Cluster::start().url()).unwrap());
}

#[test]
fn text_from_the_address_stays_text() {
    let site = Site::busy();
    for page in [
        "",
        "job",
        "history",
        "one-shots",
        "groups",
        "triggers",
        "trigger",
        "cancel-all",
        "abandon",
    ] {
        for field in
            ["job", "group", "key", "prefix", "search", "state", "hours", "after", "back", "with"]
        {
            let link = format!("{page}?{}&job=mail", encode(&[(field, MARKUP)]));
            assert_is_text(&link, &site.get(&link).body);
            assert_is_text(&link, &site.send("GET", &link, &[], "").body);
        }
    }
}
