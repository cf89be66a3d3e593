//! An operator's tasks in headless Chromium.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use punctual::{Access, Dashboard, Job, OneShot, Query};
use serde_json::json;
use tokio::runtime::Runtime;

use super::serve_app;
use super::webdriver::Browser;
use crate::site::{Site, TOKEN, mount, wait_until};

const ERROR: &str = "the upload failed\ncaused by: <b>the disk is full</b>";

/// Serves a failed one-shot until the runtime is dropped. The URL has no final slash.
fn serve() -> (Site, Runtime, String) {
    let site = Site::empty();
    site.add_breakable("upload", ERROR);
    site.jobs.enqueue(OneShot::new("upload").key("photos/7")).unwrap();
    wait_until(|| site.jobs.status("upload").unwrap().failed == 1);

    let (runtime, port) = serve_app(site.app.clone());
    (site, runtime, format!("http://127.0.0.1:{port}/jobs"))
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

    go_back_to_a_refused_form(&browser);
    save_a_form_after_signing_out(&browser, &site, with_script);
    assert_eq!(browser.errors(), [json!(null); 0]);

    browser.click("Sign out");
    browser.see("Access token");
}

fn go_back_to_a_refused_form(browser: &Browser) {
    browser.click("Edit");
    browser.type_into("schedule", " or so");
    browser.click("Save trigger");
    wait_until(|| browser.status() == Some(400));
    browser.click("Go back");
    browser.see("Last success");
    browser.back();
    browser.see("Invalid schedule");
    assert_eq!(browser.eval("schedule.value.endsWith(' or so')"), true);
    browser.click("Go back");
}

fn save_a_form_after_signing_out(browser: &Browser, site: &Site, with_script: bool) {
    let payload = || site.trigger("upload", "tenant/9").unwrap().payload;
    browser.click("Edit");
    browser.type_into("payload", " and more");
    browser.forget_cookies();
    browser.type_into("schedule", "; except 12-25");
    if with_script {
        browser.see("You are signed out, so there is no preview.");
    }
    browser.click("Save trigger");
    browser.see("You are signed out, so nothing was saved.");
    browser.type_into("token", TOKEN);
    browser.click("Sign in");
    browser.see("Save it now.");
    assert_eq!(payload(), b"two\nlines");
    browser.click("Save trigger");
    browser.see("Saved the trigger");
    browser.see("except 12-25");
    assert_eq!(payload(), b"two\nlines and more");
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

#[test]
#[ignore = "needs Chromium"]
fn a_form_keeps_its_text_when_the_applications_own_session_has_ended() {
    let (site, is_signed_in) = (Site::busy(), Arc::new(AtomicBool::new(true)));
    let session = Arc::clone(&is_signed_in);
    let require_login = from_fn(move |request: Request, next: Next| {
        let is_signed_in = session.load(Ordering::SeqCst);
        async move {
            if is_signed_in {
                next.run(request).await
            } else {
                Redirect::to("/login").into_response()
            }
        }
    });
    let app = mount(Dashboard::new(&site.jobs, Access::checked_by_app())).layer(require_login);
    let (_server, port) = serve_app(app.route("/login", get("Log in")));
    let browser = Browser::start(true);
    browser.open(&format!("http://127.0.0.1:{port}/jobs/new-trigger?job=mail"));
    browser.eval("document.getElementById('key').value = 'a\\tb'");
    browser.type_into("schedule", "every 1h");
    browser.click("Preview");
    wait_until(|| {
        browser.try_eval("document.getElementById('key').defaultValue") == Ok(json!("a\tb"))
    });

    is_signed_in.store(false, Ordering::SeqCst);
    browser.click("Save trigger");
    browser.see("You are signed out, so nothing was saved.");
    is_signed_in.store(true, Ordering::SeqCst);
    browser.click("Save trigger");
    browser.see("Created the trigger");
    assert!(site.trigger("mail", "a\tb").is_some());
}
