//! Keeping one's place and settings, and layouts that stay readable.

use punctual::{Job, Trigger};
use serde_json::json;

use super::serve_app;
use super::webdriver::Browser;
use crate::site::{ERROR, Site, TOKEN};

/// Opens the overview of many jobs and triggers, and gives the dashboard's URL.
fn visit(browser: &Browser) -> (impl Sized + use<>, String) {
    let site = Site::empty();
    site.add_breakable("mail", ERROR);
    for number in 0..22 {
        let schedule = || "0 3 * * * Asia/Tokyo".parse().unwrap();
        site.jobs.add(Job::recurring(format!("job-{number:02}"), schedule(), |_| Ok(()))).unwrap();
        site.jobs.set_trigger(Trigger::new("mail", format!("t{number:02}"), schedule())).unwrap();
    }
    let (server, port) = serve_app(site.app.clone());
    let url = format!("http://127.0.0.1:{port}/jobs");
    browser.open(&format!("{url}/?token={TOKEN}"));
    ((server, site), url)
}

/// Pauses a trigger far down the list. Gives where the page was scrolled to.
fn pause_a_late_trigger(browser: &Browser, url: &str) -> serde_json::Value {
    browser.open(&format!("{url}/triggers"));
    browser.eval("document.getElementById('row-18').scrollIntoView({block: 'end'})");
    let scrolled = browser.eval("scrollY");
    browser.click_labelled("Pause t18");
    browser.see("Paused the trigger “t18”");
    browser.settle();
    scrolled
}

#[test]
#[ignore = "needs Chromium"]
fn without_javascript_an_action_returns_to_its_row() {
    let browser = Browser::start(false);
    let (_server, url) = visit(&browser);
    pause_a_late_trigger(&browser, &url);
    let row = "document.activeElement";
    assert_eq!(browser.eval(&format!("{row}.id")), "row-18");
    assert_eq!(browser.eval(&format!("{row}.getBoundingClientRect().bottom < innerHeight")), true);
}

#[test]
#[ignore = "needs Chromium"]
fn the_place_and_the_settings_are_kept_and_narrow_pages_fit() {
    let browser = Browser::start(true);
    browser.devtools("Emulation.setTimezoneOverride", json!({"timezoneId": "Asia/Kolkata"}));
    let (_server, url) = visit(&browser);
    let scrolled = pause_a_late_trigger(&browser, &url);
    let place = browser.eval("[scrollY, document.activeElement.ariaLabel]");
    assert_eq!(place, json!([scrolled, "Resume t18"]));

    browser.eval("(live.click(), exact.click())");
    browser.set_width(960);
    browser.open(&format!("{url}/triggers"));
    assert_eq!(browser.eval("[live.checked, exact.checked]"), json!([false, true]));
    assert_eq!(browser.eval("document.querySelector('td.main').offsetWidth > 300"), true);

    browser.open(&format!("{url}/"));
    browser.see("in Asia/");
    browser.see("23:30 · next at 03:00 JST");
    browser.eval("scrollTo(0, document.body.scrollHeight)");
    assert_eq!(browser.eval("document.querySelector('.axis').getBoundingClientRect().top"), 0);

    browser.set_width(390);
    let [now, first_label] = [".axis > span", ".axis text"]
        .map(|it| format!("document.querySelector('{it}').getBoundingClientRect()"));
    assert_eq!(browser.eval(&format!("{now}.right <= {first_label}.left")), true);
    browser.eval("document.querySelectorAll('.top *').forEach((it) => it.style.fontSize = '26px')");
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
}
