//! An operator's tasks in headless Chromium.

use std::sync::atomic::Ordering;

use punctual::{Job, OneShot, Query};
use serde_json::json;
use tokio::runtime::Runtime;

use crate::site::{Site, TOKEN, wait_until};
use crate::webdriver::Browser;

const ERROR: &str = "the upload failed\ncaused by: <b>the disk is full</b>";

/// Serves a failed one-shot until the runtime is dropped. The URL has no final slash.
fn serve() -> (Site, Runtime, String) {
    let site = Site::empty();
    site.add_breakable("upload", ERROR);
    site.jobs.enqueue(OneShot::new("upload").key("photos/7")).unwrap();
    wait_until(|| site.jobs.status("upload").unwrap().failed == 1);

    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/jobs", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, site.app.clone()).into_future());
    (site, runtime, url)
}

fn repair_a_failure_and_create_a_trigger(with_script: bool) {
    let (site, _server, url) = serve();
    let browser = Browser::start(with_script);
    browser.open(&url);
    browser.type_into("token", TOKEN);
    browser.click("Sign in");
    browser.see("1 job needs attention");
    assert_eq!(browser.eval("document.getElementById('live-switch').hidden"), !with_script);

    browser.click("See failures");
    browser.click("photos/7");
    browser.see("The last attempt failed.");
    browser.click("the upload failed");
    browser.see("caused by: <b>the disk is full</b>");

    site.is_broken.store(false, Ordering::SeqCst);
    browser.click("Retry");
    browser.see("Queued “photos/7” to run again.");
    if !with_script {
        wait_until(|| site.jobs.status("upload").unwrap().successes == 1);
        browser.open(browser.eval("location.href").as_str().unwrap());
    }
    browser.see("Succeeded");

    browser.click("Triggers");
    browser.click("New trigger");
    browser.click("upload");
    browser.type_into("key", "tenant/9");
    browser.type_into("payload", "two\nlines");
    browser.type_into("schedule", "weekdays at 9:30 Asia/Tokyo");
    if !with_script {
        browser.click("Preview");
    }
    browser.see("09:30:00 JST");
    assert_eq!(site.jobs.triggers(&Query::all()).unwrap().items, []);
    browser.click("Save trigger");
    browser.see("Created the trigger “tenant/9” of “upload”.");

    let trigger = site.jobs.triggers(&Query::all()).unwrap().items.remove(0);
    assert_eq!(trigger.schedule.unwrap().zone(), Some("Asia/Tokyo"));
    assert_eq!(trigger.payload, b"two\nlines");
    assert_eq!(browser.errors(), [json!(null); 0]);

    browser.click("Sign out");
    browser.see("Access token");
}

#[test]
#[ignore = "needs Chromium"]
fn an_operator_repairs_a_failure_and_creates_a_trigger() {
    repair_a_failure_and_create_a_trigger(true);
}

#[test]
#[ignore = "needs Chromium"]
fn the_same_works_without_javascript() {
    repair_a_failure_and_create_a_trigger(false);
}

#[test]
#[ignore = "needs Chromium"]
fn a_refresh_keeps_focus_scroll_and_typed_text_and_tells_when_it_fails() {
    let (site, server, url) = serve();
    let add = |name: &str| {
        site.jobs.add(Job::recurring(name, "every 1h".parse().unwrap(), |_| Ok(()))).unwrap();
    };
    (0..20).for_each(|n| add(&format!("job-{n}")));
    let browser = Browser::start(true);
    browser.open(&format!("{url}?token={TOKEN}"));
    browser.click("the upload failed");
    browser.type_into("search", "half a wor");
    browser.eval("scrollTo(0, 150)");

    add("newcomer");
    browser.see("newcomer");
    let state = "[document.activeElement.value, scrollY, document.querySelector('details').open]";
    assert_eq!(browser.eval(state), json!(["half a wor", 150, true]));

    // The focus stays with its job when that job's row moves.
    browser.eval("document.querySelector('[aria-label=\"Run now job-9\"]').focus()");
    site.jobs.pause("job-9").unwrap();
    browser.see("1 paused");
    assert_eq!(browser.eval("document.activeElement.ariaLabel"), "Run now job-9");

    drop(server);
    browser.see("The dashboard cannot be reached.");
    assert_eq!(browser.errors(), [json!(null); 0]);
}
