//! Behind nginx with Debian's `proxy_params`, which leave the port out of `Host`.

use std::fs;
use std::net::TcpStream;
use std::process::{Child, Command};

use axum::response::Html;
use axum::routing::get;
use punctual::{Access, Dashboard};
use tempfile::TempDir;

use super::serve_app;
use super::webdriver::{Browser, HOST};
use crate::postgres::{Port, program, run};
use crate::site::{Site, TOKEN, wait_until};

struct Nginx {
    process: Child,
    http: Port,
    https: Port,
    _folder: TempDir,
}

impl Nginx {
    /// It passes everything to this loopback port, and strips `/api` from paths that have it.
    fn start(upstream: u16) -> Self {
        let (folder, http, https) = (TempDir::new().unwrap(), Port::reserve(), Port::reserve());
        let request = format!(
            "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={HOST} \
             -out site.crt -keyout site.key"
        );
        run(Command::new("openssl").current_dir(&folder).args(request.split(' ')));
        let settings = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
            http {{
                access_log off;
                client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
                uwsgi_temp_path uwsgi; scgi_temp_path scgi;
                server {{
                    listen 127.0.0.1:{}; listen 127.0.0.1:{} ssl;
                    ssl_certificate site.crt; ssl_certificate_key site.key;
                    include /etc/nginx/proxy_params;
                    location / {{ proxy_pass http://127.0.0.1:{upstream}; }}
                    location /api/ {{ proxy_pass http://127.0.0.1:{upstream}/; }}
                }}
            }}",
            http.number(),
            https.number(),
        );
        fs::write(folder.path().join("nginx.conf"), settings).unwrap();
        let mut command = Command::new(program("nginx"));
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        let nginx = Self { process: command.spawn().unwrap(), http, https, _folder: folder };
        wait_until(|| TcpStream::connect(("127.0.0.1", nginx.https.number())).is_ok());
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs Chromium and nginx"]
fn signing_in_and_acting_work_over_http_and_https_under_either_access() {
    let site = Site::busy();
    let own_login = Dashboard::new(&site.jobs, Access::checked_by_app());
    let (_server, upstream) = serve_app(site.app.clone().nest_service("/inner", own_login));
    let nginx = Nginx::start(upstream);
    let browser = Browser::start(true);
    let is_paused = || site.jobs.status("backup").unwrap().paused;
    let http = format!("http://{HOST}:{}", nginx.http.number());
    let https = format!("https://{HOST}:{}", nginx.https.number());

    for origin in [&http, &https] {
        for prefix in ["/jobs/", "/api/jobs", "/inner"] {
            browser.open(&format!("{origin}{prefix}"));
            let has_token = prefix.contains("jobs");
            if has_token {
                browser.type_into("token", TOKEN);
                browser.click("Sign in");
            }
            browser.click_labelled("Pause backup");
            browser.see("Paused “backup”.");
            assert!(is_paused(), "{origin}{prefix}");
            site.jobs.resume("backup").unwrap();
            if has_token {
                browser.eval("document.querySelector('.tools button').click()");
                browser.see("Access token");
            }
        }
    }

    // A page of another server on the same host is still refused.
    let form =
        format!("<form method=post action='{http}/inner/pause?job=backup'><button>Go</button>");
    let (_other, port) = serve_app(axum::Router::new().route("/", get(Html(form))));
    browser.open(&format!("http://{HOST}:{port}/"));
    browser.click("Go");
    browser.see("The request was refused");
    assert!(!is_paused());
}
