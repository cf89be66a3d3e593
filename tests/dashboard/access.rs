//! Every route with no token, a wrong token, a foreign origin and read-only access.

use std::io::Write;
use std::sync::{Arc, Mutex};

use punctual::{Access, Dashboard, ErrorKind};

use crate::site::{BEARER, Site, TOKEN, assert_has, encode, mount};

const PAGES: [&str; 11] = [
    "",
    "overview",
    "job?job=backup",
    "history",
    "one-shots",
    "one-shots?job=mail&key=eu/1",
    "one-shots?job=mail&group=acme",
    "groups?job=mail",
    "triggers",
    "trigger?job=mail&key=tenant",
    "instances",
];
/// These only take a `POST`.
const ACTIONS: [&str; 9] = [
    "pause?job=backup",
    "resume?job=backup",
    "run?job=backup",
    "retry?job=mail&key=eu/1",
    "pause-group?job=mail&group=acme",
    "resume-group?job=mail&group=acme",
    "pause-trigger?job=mail&key=tenant",
    "resume-trigger?job=mail&key=tenant",
    "run-trigger?job=mail&key=tenant",
];
/// These have a page too.
const FORMS: [&str; 13] = [
    "pause-all",
    "resume-all",
    "backfill?job=backup&since=2020-01-01T00:00Z&until=2020-01-01T00:00Z",
    "cancel-backfill?job=backup",
    "reschedule?job=backup",
    "abandon?job=export&key=file",
    "retry-all?job=mail",
    "cancel?job=mail&key=later",
    "cancel-all?job=mail",
    "new-trigger?job=mail",
    "edit-trigger?job=mail&key=tenant",
    "remove-trigger?job=mail&key=tenant",
    "remove?job=backup",
];
const FORM: &str = "schedule=every+1h&key=new";

fn changes() -> impl Iterator<Item = &'static str> {
    ACTIONS.into_iter().chain(FORMS)
}

fn routes() -> impl Iterator<Item = &'static str> {
    PAGES.into_iter().chain(changes()).chain(["sign-out", "no/such/page"])
}

#[test]
fn the_tables_here_have_every_route() {
    let source = include_str!("../../src/dashboard/routes.rs");
    let declared = source.lines().filter_map(|line| line.trim().split_once("\" => Endpoint::"));
    let declared: Vec<_> = declared.map(|(name, _)| &name[1..]).collect();
    assert!(declared.len() > 20);
    for name in declared {
        assert!(routes().any(|route| route.split('?').next() == Some(name)), "{name}");
    }
}

#[test]
fn every_route_works_with_the_token() {
    let site = Site::busy();
    let before = site.snapshot();
    for route in PAGES.into_iter().chain(FORMS) {
        site.read(route);
        let head = site.send("HEAD", route, &[BEARER], "");
        assert_eq!((head.status, head.body.as_str()), (200, ""));
    }
    for route in ACTIONS {
        let answer = site.get(route);
        assert_eq!((answer.status, answer.header("allow")), (405, "POST"), "{route}");
    }
    for route in PAGES.into_iter().chain(changes()) {
        assert_eq!(site.send("DELETE", route, &[BEARER], "").status, 405, "{route}");
    }
    assert_eq!(site.snapshot(), before, "only a POST changes anything");
    for route in changes() {
        assert_eq!(site.send("POST", route, &[BEARER], FORM).status, 303, "{route}");
    }
}

#[test]
fn no_route_is_served_without_the_right_token() {
    let site = Site::busy();
    let before = site.snapshot();
    let signed_in = site.send("POST", "sign-in", &[], &encode(&[("token", TOKEN)]));
    let (cookie_name, cookie_value) = signed_in.cookie().1.split_once('=').unwrap();
    let wrong = [
        ("accept", "text/html".to_owned()),
        ("authorization", "Bearer ".to_owned()),
        ("authorization", format!("Bearer {}", &TOKEN[1..])),
        ("authorization", format!("Bearer {TOKEN}x")),
        ("authorization", format!("Basic {TOKEN}")),
        ("authorization", format!("Bearer {cookie_value}")),
        ("cookie", format!("{cookie_name}=")),
        ("cookie", format!("{cookie_name}={}", &cookie_value[1..])),
    ];
    for (route, method) in routes().flat_map(|route| [(route, "GET"), (route, "POST")]) {
        let separator = if route.contains('?') { '&' } else { '?' };
        let by_link = site.send(method, &format!("{route}{separator}token=guess"), &[], FORM);
        let by_header =
            wrong.iter().map(|(name, it)| site.send(method, route, &[(name, it)], FORM));
        for answer in by_header.chain([by_link]) {
            assert_eq!(answer.status, 401, "{method} {route}");
            assert_eq!(answer.header("set-cookie"), "");
            assert_has(&answer.text(), &["Access token"]);
            assert!(!answer.text().contains("backup") && !answer.body.contains("guess"));
        }
    }
    assert_eq!(site.snapshot(), before);
}

#[test]
fn the_assets_need_no_token() {
    let site = Site::empty();
    let page = site.send("GET", "", &[], "");
    let assets = [page.values_after("href=\""), page.values_after("src=\"")].concat();
    assert_eq!(assets.len(), 4);
    for asset in assets {
        let answer = site.send("GET", &asset, &[], "");
        assert!(answer.status == 200 && !answer.body.is_empty(), "{asset}");
    }
}

#[test]
fn signing_in_leads_to_the_page_that_was_asked_for() {
    let site = Site::busy();
    let action = &site.send("GET", "job?job=backup", &[], "").values_after("action=\"")[0];
    let refused = site.send("POST", action, &[], "token=guess");
    assert_eq!(refused.status, 401);
    assert_has(&refused.text(), &["not this dashboard’s token"]);
    assert_eq!(&refused.values_after("action=\"")[0], action);

    let answer = site.send("POST", action, &[], &encode(&[("token", &format!(" {TOKEN}\n"))]));
    assert_eq!((answer.status, answer.header("location")), (303, "./job?job=backup"));
    assert_eq!(site.send("GET", "", &[answer.cookie()], "").status, 200);

    assert_eq!(site.send("GET", "sign-out", &[answer.cookie()], "").header("set-cookie"), "");
    let out = site.send("POST", "sign-out", &[answer.cookie()], "");
    assert_has(out.header("set-cookie"), &["Max-Age=0"]);
}

#[test]
fn a_token_in_a_link_becomes_a_cookie_and_leaves_the_address() {
    let site = Site::busy();
    for token in [encode(&[("token", TOKEN)]), format!("token={TOKEN}")] {
        let answer = site.send("GET", &format!("job?{token}&job=backup"), &[], "");
        assert_eq!((answer.status, answer.header("location")), (303, "./job?job=backup"));
        let cookie = answer.header("set-cookie");
        assert_has(cookie, &["HttpOnly", "SameSite=Lax"]);
        assert!(!cookie.contains("horse") && !cookie.contains("Secure"));
        assert_eq!(site.send("GET", "", &[answer.cookie()], "").status, 200);
    }
    let https = site.send("GET", &format!("?token={TOKEN}"), &[("x-forwarded-proto", "https")], "");
    assert_has(https.header("set-cookie"), &["Secure"]);
}

#[test]
fn a_post_from_another_site_is_refused_under_either_access() {
    let mut site = Site::busy();
    let before = site.snapshot();
    let foreign = [
        ("origin", "https://other.example"),
        ("origin", "https://ops.example.com.other.example"),
        ("origin", "https://ops.example.com:8443"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ];
    for access in [Access::token(TOKEN).unwrap(), Access::checked_by_app()] {
        site.app = mount(Dashboard::new(&site.jobs, access));
        for header in foreign {
            for route in routes().chain(["sign-in"]) {
                assert_eq!(
                    site.send("POST", route, &[BEARER, header], FORM).status,
                    403,
                    "{route}"
                );
            }
            assert_eq!(site.send("GET", "", &[BEARER, header], "").status, 200);
        }
    }
    assert_eq!(site.snapshot(), before);

    let proxied = ("origin", "https://public.example.com");
    for headers in [
        &[("origin", "https://ops.example.com")][..],
        &[proxied, ("sec-fetch-site", "same-origin")],
        &[proxied, ("x-forwarded-host", "public.example.com")],
    ] {
        assert_eq!(site.send("POST", "pause?job=backup", headers, "").status, 303);
    }
}

#[test]
fn behind_a_proxy_that_drops_the_port_only_its_own_forms_act() {
    let mut site = Site::busy();
    let from = |origin| [BEARER, ("x-forwarded-proto", "http"), ("origin", origin)];
    let same_host = from("http://ops.example.com:8080");
    let signed_in = site.send("POST", "sign-in", &same_host[1..], &encode(&[("token", TOKEN)]));
    assert_eq!(signed_in.status, 303);

    for access in [Access::token(TOKEN).unwrap(), Access::checked_by_app()] {
        site.app = mount(Dashboard::new(&site.jobs, access));
        let form = site.get("job?job=backup").form("pause");
        let (id, before) = (&form.hidden[0].1, site.snapshot());
        // Another server on the same host can send all but the id, which it cannot read.
        for body in ["", "form_id=.", "form_id=guess.1"] {
            let answer = site.send("POST", &form.action, &same_host, body);
            assert_eq!(answer.status, 403);
            assert!(!answer.body.contains(&id[..16]));
        }
        let foreign = from("http://other.example:8080");
        assert_eq!(site.send("POST", &form.action, &foreign, &form.body(&[])).status, 403);
        assert_eq!(site.snapshot(), before);

        assert_eq!(site.send("POST", &form.action, &same_host, &form.body(&[])).status, 303);
        assert!(site.jobs.status("backup").unwrap().paused);
        site.jobs.resume("backup").unwrap();
    }
}

#[test]
fn read_only_access_shows_no_action_and_refuses_each() {
    let mut site = Site::busy();
    let before = site.snapshot();
    for access in [Access::token(TOKEN).unwrap(), Access::checked_by_app()] {
        site.app = mount(Dashboard::new(&site.jobs, access).read_only());
        for route in PAGES {
            let page = site.get(route);
            assert_eq!(page.status, 200);
            for change in changes().map(|it| it.split('?').next().unwrap()) {
                assert!(!page.body.contains(&format!("\"./{change}?")), "{route} offers {change}");
            }
        }
        for (route, method) in changes().flat_map(|route| [(route, "GET"), (route, "POST")]) {
            let answer = site.send(method, route, &[BEARER], FORM);
            assert_eq!(answer.status, 403, "{method} {route}");
            assert_has(&answer.text(), &["This dashboard is read-only"]);
        }
    }
    assert_eq!(site.snapshot(), before);
}

#[test]
fn every_answer_forbids_inline_script_and_framing() {
    let site = Site::busy();
    for answer in routes().flat_map(|route| [site.get(route), site.send("GET", route, &[], "")]) {
        let policy = answer.header("content-security-policy");
        assert_has(policy, &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"]);
        assert_eq!(answer.header("cache-control"), "no-store");
        assert!(!answer.body.contains("style=") && !answer.body.contains("<script>"));
    }
}

#[test]
fn no_redirect_leaves_the_dashboard() {
    let site = Site::busy();
    for back in
        ["https://other.example/", "//other.example", "../admin", "./../x", "\\\\x", "a\r\nb: c"]
    {
        let back = encode(&[("back", back)]);
        assert_eq!(site.post(&format!("resume?job=backup&{back}"), &[]).header("location"), "./");
        let signed_in = site.post(&format!("sign-in?{back}"), &[("token", TOKEN)]);
        assert_eq!(signed_in.header("location"), "./");
    }
}

#[test]
fn a_weak_token_is_refused_and_no_token_is_printed() {
    for weak in ["", "fifteen-letters", "short           \n", "two lines of\na long secret"] {
        assert_eq!(Access::token(weak).unwrap_err().kind(), ErrorKind::InvalidConfig);
    }
    let access = Access::token("sixteen--letters").unwrap();
    assert!(!format!("{:?}", Dashboard::new(&Site::empty().jobs, access)).contains("sixteen"));
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn each_action_is_logged_and_the_token_never_is() {
    let log = Log::default();
    let writer = log.clone();
    // Actions run on other threads, so the subscriber is global.
    tracing_subscriber::fmt().with_writer(move || writer.clone()).init();
    let site = Site::busy();
    site.send("GET", &format!("?token={TOKEN}"), &[], "");
    site.send("GET", &format!("?token={TOKEN}x"), &[], "");
    for route in changes() {
        site.send("POST", route, &[BEARER], FORM);
    }
    site.post("pause?job=no%0Asuch", &[]);
    site.post("new-trigger", &[("with", "job=mail"), ("key", "typed"), ("schedule", "every 1h")]);

    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    for action in changes().map(|it| it.split('?').next().unwrap()) {
        let subject = if matches!(action, "pause-all" | "resume-all") { "" } else { "job=" };
        assert_has(&log, &[&format!("dashboard action action=\"{action}\" {subject}")]);
    }
    assert_has(&log, &["refused a wrong token", r#"action failed action="pause" job="no\nsuch""#]);
    assert_has(&log, &[r#"action="new-trigger" job="mail" key="typed""#]);
    assert!(!log.contains("horse"));
}
