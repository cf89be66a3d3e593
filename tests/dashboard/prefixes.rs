//! Mounting under a prefix, behind layers and proxies that rewrite the path.

use axum::Router;
use punctual::{Access, Dashboard};

use crate::backing::Backing;
use crate::site::{Answer, BEARER, Site, TOKEN, assert_has, encode, mount, send};

on_every_store!(it_works_under_any_prefix_however_the_path_is_rewritten);

/// Resolves links, follows redirects and scopes cookies as a browser does.
struct Client<'a> {
    app: &'a Router,
    /// What happens to a path between the browser and the router.
    rewrite: fn(&str) -> &str,
    path: String,
    /// The path and the `name=value` of each.
    cookies: Vec<(String, String)>,
}

impl Client<'_> {
    fn go(&mut self, method: &str, link: &str, body: &str) -> Answer {
        let link = link.split('#').next().unwrap();
        let (path, query) = link.split_once('?').unwrap_or((link, ""));
        self.path = resolve(&self.path, path);
        let in_scope = self.cookies.iter().filter(|(scope, _)| self.path.starts_with(scope));
        let cookies = Vec::from_iter(in_scope.map(|(_, cookie)| cookie.as_str())).join("; ");
        let url = format!("{}?{query}", (self.rewrite)(&self.path));
        let answer = send(self.app, method, &url, &[("cookie", &cookies)], body);
        for header in answer.headers.get_all("set-cookie") {
            self.store_cookie(header.to_str().unwrap());
        }
        if answer.status == 303 { self.go("GET", answer.header("location"), "") } else { answer }
    }

    fn store_cookie(&mut self, header: &str) {
        assert!(!header.contains("Path="), "only the browser knows the path: {header}");
        let (scope, cookie) = (resolve(&self.path, "./"), header.split(';').next().unwrap());
        let name = cookie.split_inclusive('=').next().unwrap();
        self.cookies.retain(|(path, other)| *path != scope || !other.starts_with(name));
        if !header.contains("Max-Age=0") {
            self.cookies.push((scope, cookie.to_owned()));
        }
    }
}

fn resolve(base: &str, link: &str) -> String {
    if link.starts_with('/') {
        return link.to_owned();
    }
    let mut segments: Vec<_> = base.split('/').collect();
    segments.pop();
    for segment in link.split('/') {
        match segment {
            "." => {}
            ".." => _ = segments.pop(),
            name => segments.push(name),
        }
    }
    segments.join("/")
}

fn it_works_under_any_prefix_however_the_path_is_rewritten(backing: &Backing) {
    let site = backing.site();
    site.add_breakable("mail", "550");
    let app = mount(Dashboard::new(&site.jobs, Access::token(TOKEN).unwrap()));
    let nested = Router::new().nest("/a/b", app.clone());
    type Rewrite = fn(&str) -> &str;
    let setups: [(&Router, &str, Rewrite); 6] = [
        (&app, "/jobs", |path| path),
        (&nested, "/a/b/jobs", |path| path),
        (&app, "/jobs", |path| path.trim_end_matches('/')),
        (&nested, "/a/b/jobs", |path| path.trim_end_matches('/')),
        (&app, "/api/jobs", |path| path.strip_prefix("/api").unwrap()),
        (&app, "/api/jobs", |path| path.strip_prefix("/api").unwrap().trim_end_matches('/')),
    ];
    let token = encode(&[("token", TOKEN)]);
    for (app, prefix, rewrite) in setups {
        for (slash, by_link) in [("", false), ("", true), ("/", false), ("/", true)] {
            let mut client = Client { app, rewrite, path: String::new(), cookies: Vec::new() };
            let page = if by_link {
                client.go("GET", &format!("{prefix}{slash}?{token}"), "")
            } else {
                let form = client.go("GET", &format!("{prefix}{slash}"), "").form("sign-in");
                client.go("POST", &form.action, &token)
            };
            let root = format!("{prefix}/");
            assert_eq!((page.status, resolve(&client.path, "./")), (200, root.clone()));
            assert_eq!(client.cookies[0].0, root);
            let style = client.go("GET", &page.link("dashboard.css"), "");
            assert_has(style.header("content-type"), &["text/css"]);

            let pause = page.form("pause");
            assert_has(
                &client.go("POST", &pause.action, &pause.body(&[])).text(),
                &["Paused “mail”"],
            );
            site.jobs.resume("mail").unwrap();
            assert_eq!(client.go("POST", "./sign-out", "").status, 401);
        }
    }
}

#[test]
fn it_works_at_the_root_and_a_page_below_it_keeps_its_links() {
    let site = Site::busy();
    let root = Router::new().fallback_service(Dashboard::new(&site.jobs, Access::checked_by_app()));
    let base = |answer: Answer| answer.values_after("<base href=\"").pop();
    assert_eq!(send(&root, "GET", "/job?job=backup", &[BEARER], "").status, 200);
    assert_eq!(base(send(&root, "GET", "/", &[], "")), None);
    assert_eq!(base(site.get("")), None);
    assert_eq!(base(site.get("no/such/page")).unwrap(), "../../");
}
