//! A double click acts once, however long the first click's answer takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use punctual::{Query, Trigger};
use serde_json::json;

use super::serve_app;
use super::webdriver::Browser;
use crate::site::{ERROR, Site, TOKEN};

/// A slow link's answer comes after the second click, and a fast one's before it.
const BETWEEN_CLICKS: Duration = Duration::from_millis(200);
const SLOW_LINK_MILLIS: u64 = 300;

/// Clicks twice where the first button that `selector` matches is, whatever is there by then.
fn double_click(browser: &Browser, selector: &str) {
    browser.settle();
    let button = format!("document.querySelector({})", json!(selector));
    browser.eval(&format!("{button}.scrollIntoView({{block: 'nearest'}})"));
    let area = browser.eval(&format!("{button}.getBoundingClientRect()"));
    let [x, y] = ["x", "y"].map(|side| area[side].as_f64().unwrap() as u64 + 10);
    let (down, up) =
        (json!({"type": "pointerDown", "button": 0}), json!({"type": "pointerUp", "button": 0}));
    let pause = json!({"type": "pause", "duration": BETWEEN_CLICKS.as_millis() as u64});
    let steps = json!([{"type": "pointerMove", "x": x, "y": y}, down, up, pause, down, up]);
    // A page ignores clicks for the length of an animation. Slowing that down keeps a busy machine
    // from making one double click into two single ones.
    browser.set_animation_speed(0.02);
    browser.use_mouse(steps);
    browser.set_animation_speed(1.0);
    browser.settle();
}

fn each_double_click_acts_once(with_script: bool) {
    let (site, delay) = (Site::empty(), Arc::new(AtomicU64::new(0)));
    site.add_breakable("mail", ERROR);
    site.jobs.set_trigger(Trigger::new("mail", "acme", "1d".parse().unwrap())).unwrap();
    let millis = Arc::clone(&delay);
    let link = from_fn(move |request: Request, next: Next| {
        let delay = if request.method() == "POST" { millis.load(SeqCst) } else { 0 };
        async move {
            let response = next.run(request).await;
            tokio::time::sleep(Duration::from_millis(delay)).await;
            response
        }
    });
    let (_server, port) = serve_app(site.app.clone().layer(link));
    let browser = Browser::start(with_script);
    let open = |link: &str| browser.open(&format!("http://127.0.0.1:{port}/jobs/{link}"));
    open(&format!("?token={TOKEN}"));

    for millis in [SLOW_LINK_MILLIS, 0] {
        delay.store(millis, SeqCst);
        site.fail("mail", (0..12).map(|number| format!("k{number:02}")));
        site.jobs.pause("mail").unwrap();
        open("one-shots?job=mail&state=failed");
        double_click(&browser, "[aria-label^='Retry k']");
        browser.see("to run again");
        assert_eq!(site.keys(Query::job("mail").failed()).len(), 11);

        open("cancel-all?job=mail&state=failed");
        double_click(&browser, ".question .primary");
        browser.see("Cancelled 11 one-shots");
        site.jobs.cancel_all(&Query::job("mail")).unwrap();
        site.jobs.resume("mail").unwrap();

        open("triggers");
        double_click(&browser, "[aria-label='Pause acme']");
        browser.see("Paused the trigger");
        assert!(site.trigger("mail", "acme").unwrap().paused);
        site.jobs.resume_trigger("mail", "acme").unwrap();

        open("new-trigger?job=mail");
        browser.eval("(schedule.value = 'every 1d', key.value = 'bolt')");
        double_click(&browser, ".primary");
        browser.see("Created the trigger “bolt”");
        site.jobs.remove_trigger("mail", "bolt").unwrap();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn with_javascript() {
    each_double_click_acts_once(true);
}

#[test]
#[ignore = "needs Chromium"]
fn without_javascript() {
    each_double_click_acts_once(false);
}
