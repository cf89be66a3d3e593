//! A one-shot's headers, on its page.

use std::time::Duration;

use punctual::{Job, OneShot};

use crate::backing::Backing;
use crate::site::{assert_has, assert_lacks};

on_every_store!(a_one_shot_shows_its_headers_as_text);

fn a_one_shot_shows_its_headers_as_text(backing: &Backing) {
    let site = backing.site();
    site.jobs.add(Job::on_demand("mail", |_| Ok(()))).unwrap();
    let one_shot = |key: &str| OneShot::new("mail").key(key).after(Duration::from_secs(3600));
    let long = "v".repeat(5000) + "end";
    let with_headers = one_shot("with")
        .header("tenant", "acme")
        .header("<b>\n", "<i>\u{1b}\nforged=1\u{202e}")
        .header("long", &long);
    site.jobs.enqueue_all([with_headers, one_shot("without")]).unwrap();

    let page = site.get("one-shots?job=mail&key=with");
    let odd = r"<b>\n=<i>\u{1b}\nforged=1\u{202e}";
    assert_has(&page.text(), &[&format!("Headers tenant=acme {odd} long="), &long]);
    assert_lacks(&page.body, &["<b>", "<i>", "\u{1b}", "\u{202e}"]);
    assert_lacks(&site.read("one-shots?job=mail&key=without"), &["Headers"]);
    assert_lacks(&site.read("one-shots?job=mail"), &["acme"]);
}
