//! Runs the service example in a process of its own, and uses it as an operator would.

#![cfg(all(unix, feature = "cron", feature = "json", feature = "metrics"))]
#![cfg(all(feature = "serde", feature = "sqlite", feature = "tokio"))]

#[expect(dead_code, reason = "its `main` reads arguments, which here belong to the test harness")]
#[path = "../examples/service/main.rs"]
mod service;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use punctual::{Jobs, Outcome, Query, Store};
use rusqlite::Connection;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

const DATABASE: &str = "PUNCTUAL_TEST_SERVICE_DATABASE";
const TRACE_ID: &str = "0123456789abcdef0123456789abcdef";
const TOKEN: &str = "only-for-this-test";
const PATIENCE: Duration = Duration::from_secs(30);

/// In the copy of this binary that [`Service::start`] makes, this never returns.
fn serve_if_copy() {
    if let Some(file) = env::var_os(DATABASE) {
        service::serve(file.as_ref()).unwrap();
        std::process::exit(0);
    }
}

fn client_of(database: &Path) -> Jobs {
    Jobs::client(Store::open(&format!("sqlite:{}", database.display())).unwrap()).unwrap()
}

struct Service {
    process: Child,
    log: Receiver<String>,
    address: String,
    database: PathBuf,
    /// A named pipe, so that the report's run lasts until the test reads it.
    report: PathBuf,
    _folder: TempDir,
}

impl Service {
    fn start() -> Self {
        Self::start_with(None, [], |_| ())
    }

    fn start_on(database: &Path) -> Self {
        Self::start_with(Some(database), [], |_| ())
    }

    /// Starts this binary again with the calling test alone, and that copy becomes the service.
    /// `prepare` gets the path of its report first. Without a database, it gets a new one.
    fn start_with<const N: usize>(
        database: Option<&Path>,
        settings: [(&str, &str); N],
        prepare: impl FnOnce(&Path),
    ) -> Self {
        serve_if_copy();
        let folder = TempDir::new().unwrap();
        let database = database.map_or_else(|| folder.path().join("app.db"), Path::to_owned);
        let report = folder.path().join("report");
        assert!(Command::new("mkfifo").arg(&report).status().unwrap().success());
        prepare(&report);
        let mut process = Command::new(env::current_exe().unwrap())
            .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
            .envs([
                (DATABASE, database.to_str().unwrap()),
                ("PORT", "0"),
                ("DASHBOARD_TOKEN", TOKEN),
                ("REPORT_FILE", report.to_str().unwrap()),
            ])
            .envs(settings)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (lines, log) = mpsc::channel();
        let output = BufReader::new(process.stdout.take().unwrap());
        thread::spawn(move || {
            output.lines().map_while(Result::ok).for_each(|it| _ = lines.send(it))
        });

        let mut service =
            Self { process, log, address: String::new(), database, report, _folder: folder };
        service.address = service.wait_for_line("listening on ");
        service
    }

    /// Returns the rest of the line.
    fn wait_for_line(&self, start: &str) -> String {
        loop {
            let line = self.log.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no {start:?}"));
            if let Some((_, rest)) = line.split_once(start) {
                return rest.to_owned();
            }
        }
    }

    fn request(&self, method: &str, path: &str, body: &str) -> (u16, String) {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let request =
            ureq::http::Request::builder().method(method).uri(self.address.clone() + path);
        let mut response = config.build().new_agent().run(request.body(body).unwrap()).unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    fn sign_up(&self, email: &str, traceparent: &str) -> u16 {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let request = config.build().new_agent().post(self.address.clone() + "/users");
        let request = request.content_type("application/json").header("traceparent", traceparent);
        let user = json!({ "email": email, "name": "Ada" });
        request.send(user.to_string()).unwrap().status().as_u16()
    }

    fn post(&self, path: &str) -> u16 {
        self.request("POST", path, "").0
    }

    fn json(&self, method: &str, path: &str, body: &str) -> (u16, Value) {
        let (code, text) = self.request(method, path, body);
        (code, serde_json::from_str(&text).unwrap_or_else(|_| panic!("{code}: {text}")))
    }

    fn status(&self, job: &str) -> Value {
        let statuses: Vec<Value> =
            serde_json::from_str(&self.request("GET", "/jobs", "").1).unwrap();
        statuses.into_iter().find(|status| status["name"] == job).unwrap()
    }

    fn wait_for_page(&self, path: &str, text: &str) {
        let began = Instant::now();
        while !self.request("GET", path, "").1.contains(text) {
            assert!(began.elapsed() < PATIENCE, "{path} never showed {text:?}");
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    fn assert_exits_cleanly(mut self) {
        self.wait_for_line("stopped");
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn a_user_and_their_welcome_mail_are_saved_together_or_not_at_all() {
    let service = Service::start();
    let database = Connection::open(&service.database).unwrap();
    let users = || -> u32 {
        database.query_row("SELECT count(*) FROM users", [], |row| row.get(0)).unwrap()
    };
    assert_eq!(service.post("/jobs/welcome/pause"), 200);

    // The user's row has been written by the time that the mail's is refused.
    let refuse = "CREATE TRIGGER refuse BEFORE INSERT ON punctual_one_shots
        BEGIN SELECT RAISE(ABORT, 'refused'); END";
    database.execute(refuse, []).unwrap();
    assert_eq!(service.sign_up("ada@example.com", ""), 503);
    assert_eq!((users(), &service.status("welcome")["waiting"]), (0, &json!(0)));
    database.execute("DROP TRIGGER refuse", []).unwrap();

    assert_eq!(service.sign_up(&"a".repeat(256), ""), 400);
    assert_eq!(service.sign_up("ada@example.com", ""), 201);
    assert_eq!((users(), &service.status("welcome")["waiting"]), (1, &json!(1)));
    assert_eq!(service.post("/jobs/welcome/resume"), 200);
    assert_eq!(service.wait_for_line("welcome mail for "), r#""Ada" at "ada@example.com""#);

    service.wait_for_page("/metrics", r#"{job_name="welcome",outcome="success"} 1"#);
    assert_eq!(service.post("/jobs/welcome/pause"), 200);
    assert_eq!(service.sign_up("ada@example.com", ""), 409);
    assert_eq!((users(), &service.status("welcome")["waiting"]), (1, &json!(0)));
}

#[test]
fn the_trace_of_a_request_reaches_its_run_and_what_that_enqueues() {
    let service = Service::start();
    let traceparent = format!("00-{TRACE_ID}-0123456789abcdef-01");
    assert_eq!(service.sign_up("ada@example.com", &traceparent), 201);
    assert!(service.wait_for_line(TRACE_ID).contains("welcome mail for"));

    service.wait_for_page("/metrics", r#"{job_name="welcome",outcome="success"} 1"#);
    let reminders = client_of(&service.database).one_shots(&Query::job("reminder")).unwrap();
    assert_eq!(reminders.items[0].headers, [("traceparent".to_owned(), traceparent)]);
}

#[test]
fn a_request_without_a_valid_trace_starts_a_new_one() {
    let service = Service::start();
    let jobs = client_of(&service.database);
    jobs.pause("welcome").unwrap();
    let zero_span = format!("00-{TRACE_ID}-0000000000000000-01");
    for (email, invalid) in [("a@example.com", ""), ("b@example.com", &zero_span)] {
        assert_eq!(service.sign_up(email, invalid), 201);
        let mail = jobs.one_shots(&Query::job("welcome").key(email)).unwrap().items.remove(0);
        let (_, traceparent) = &mail.headers[0];
        assert_eq!(Vec::from_iter(traceparent.split('-').map(str::len)), [2, 32, 16, 2]);
        assert!(!traceparent.contains(TRACE_ID), "{traceparent}");
    }
}

#[test]
fn ready_answers_503_once_the_store_is_gone() {
    let service = Service::start();
    assert_eq!(service.request("GET", "/ready", "").0, 200);
    fs::remove_file(&service.database).unwrap();
    assert_eq!(service.request("GET", "/ready", "").0, 503);
}

#[test]
fn the_routes_show_and_control_the_jobs() {
    let service = Service::start();
    assert!(
        service.status("nightly-report")["schedule"].as_str().unwrap().contains("Europe/Berlin")
    );

    assert_eq!(service.post("/jobs/cache-refresh/pause"), 200);
    assert_eq!(service.status("cache-refresh")["paused"], true);
    assert_eq!(service.post("/sessions/ada"), 200);
    assert_eq!(service.post("/jobs/cache-refresh/run"), 200);
    service.wait_for_page("/", "1 signed in");

    assert_eq!(service.post("/reminders/ada?in=1h"), 202);
    assert_eq!(service.status("reminder")["waiting"], 1);
    assert_eq!(service.request("DELETE", "/reminders/ada", "").0, 204);
    assert_eq!(service.request("POST", "/reminders/ada?in=10ms", "water the plants").0, 202);
    assert_eq!(service.wait_for_line("reminder for ada: "), "water the plants");
    service.wait_for_page(
        "/metrics",
        r#"punctual_job_runs_total{job_name="reminder",outcome="success"} 1"#,
    );

    assert_eq!(service.post("/jobs/ghost/run"), 404);
    assert_eq!(service.post("/jobs/reminder/run"), 400);
    assert_eq!(service.post("/reminders/ada?in=soon"), 400);
    service.signal(Signal::INT);
    service.assert_exits_cleanly();
}

#[test]
fn both_histograms_have_the_buckets_that_histogram_quantile_needs() {
    let service = Service::start();
    assert_eq!(service.post("/reminders/ada?in=1ms"), 202);
    for name in ["punctual_job_duration_seconds", "punctual_job_lateness_seconds"] {
        service.wait_for_page("/metrics", &format!(r#"{name}_count{{job_name="reminder"}} 1"#));
        let (_, page) = service.request("GET", "/metrics", "");
        assert!(page.contains(&format!("# TYPE {name} histogram")), "{page}");
        assert!(page.contains(&format!(r#"{name}_bucket{{job_name="reminder",le="60"}} 1"#)));
    }
}

#[test]
fn health_answers_503_once_a_job_is_failing() {
    let service = Service::start();
    assert_eq!(service.post("/jobs/session-clean-up/pause"), 200);
    let (code, jobs) = service.json("GET", "/health", "");
    assert_eq!((code, &jobs[0]["name"]), (200, &"cache-refresh".into()));

    // The nightly report cannot be written over a folder.
    fs::remove_file(&service.report).unwrap();
    fs::create_dir(&service.report).unwrap();
    assert_eq!(service.post("/jobs/nightly-report/run"), 200);
    service.wait_for_page("/health", "failing");
    let (code, jobs) = service.json("GET", "/health", "");
    assert_eq!((code, &jobs[1]["name"]), (503, &"nightly-report".into()));
    assert!(jobs[1]["last_error"].as_str().unwrap().contains("directory"));
}

#[test]
fn health_answers_503_while_a_paused_job_is_stuck() {
    let service = Service::start();
    assert_eq!(service.post("/jobs/nightly-report/run"), 200);
    service.wait_for_line("writing the report");
    assert_eq!(service.post("/jobs/nightly-report/pause"), 200);
    assert_eq!(service.json("GET", "/health", "").0, 200);

    // The service would write this itself after the report's timeout of ten minutes.
    let mark = "UPDATE punctual_jobs SET lease_phase = 'timed out' WHERE name = 'nightly-report'";
    Connection::open(&service.database).unwrap().execute(mark, []).unwrap();
    let (code, jobs) = service.json("GET", "/health", "");
    assert_eq!((code, &jobs[1]["state"]), (503, &"paused".into()));
}

#[test]
fn a_tenant_previews_creates_changes_and_deletes_a_schedule() {
    let (service, report) = (Service::start(), "/tenants/acme/report");
    let text = "weekdays at 9:00 Asia/Tokyo; from 2099-01-01";
    let (_, preview) = service.json("POST", "/schedule-preview", text);
    assert!(preview["description"].as_str().unwrap().contains("Monday to Friday, Asia/Tokyo"));
    let runs = ["01", "02", "05", "06", "07"].map(|day| format!("2099-01-{day}T00:00:00Z"));
    assert_eq!(preview["next_runs"], Value::from(&runs[..]));
    assert_eq!(service.request("GET", report, "").0, 404);

    let (code, created) = service.json("PUT", report, text);
    assert_eq!((code, &created["description"]), (200, &preview["description"]));
    assert_eq!(created["next_run"], runs[0]);
    for bad in ["every day at 3", "every 10ms", ""] {
        assert_eq!(service.request("PUT", report, bad).0, 400, "{bad}");
    }
    assert_eq!(service.json("GET", report, "").1, created);

    assert_eq!(service.request("PUT", report, "every 1s").0, 200);
    assert_eq!(service.wait_for_line("report for tenant "), r#""acme""#);
    assert_eq!([(); 2].map(|()| service.request("DELETE", report, "").0), [204, 404]);
    assert_eq!(service.status("tenant-report")["triggers"], 0);
}

#[cfg(feature = "dashboard")]
#[test]
fn the_dashboard_is_mounted_behind_its_token() {
    let service = Service::start();
    assert_eq!(service.request("GET", "/dashboard", "").0, 401);

    // The prefix redirects to the overview, and a browser would send its credentials there too.
    let same_host = ureq::config::RedirectAuthHeaders::SameHost;
    let config = ureq::Agent::config_builder().proxy(None).redirect_auth_headers(same_host);
    let request = config.build().new_agent().get(service.address.clone() + "/dashboard");
    let mut page = request.header("Authorization", format!("Bearer {TOKEN}")).call().unwrap();
    assert!(page.body_mut().read_to_string().unwrap().contains("nightly-report"));
}

#[test]
fn sigterm_in_mid_run_lets_the_run_finish() {
    let service = Service::start();
    assert_eq!(service.post("/jobs/nightly-report/run"), 200);
    service.wait_for_line("writing the report");

    service.signal(Signal::TERM);
    service.wait_for_line("waiting for running jobs");
    assert!(fs::read_to_string(&service.report).unwrap().contains("session-clean-up"));
    service.wait_for_line("wrote the report");
    service.assert_exits_cleanly();
}

#[test]
fn reminders_schedules_and_pauses_survive_a_restart() {
    serve_if_copy();
    let folder = TempDir::new().unwrap();
    let database = folder.path().join("app.db");
    let service = Service::start_on(&database);
    assert_eq!(service.post("/reminders/ada?in=1h"), 202);
    assert_eq!(service.post("/jobs/nightly-report/pause"), 200);
    let report = service.json("PUT", "/tenants/acme/report", "every 7d");
    service.signal(Signal::TERM);
    service.assert_exits_cleanly();

    let service = Service::start_on(&database);
    assert_eq!(service.status("reminder")["waiting"], 1);
    assert_eq!(service.status("nightly-report")["paused"], true);
    assert_eq!(service.json("GET", "/tenants/acme/report", ""), report);
}

#[test]
fn sigterm_gives_back_a_run_that_outlasts_the_grace() {
    serve_if_copy();
    let folder = TempDir::new().unwrap();
    let database = folder.path().join("app.db");
    let jobs = client_of(&database);
    for deploys in 1..=3 {
        let service = Service::start_with(Some(&database), [("GRACE", "1ms")], |report| {
            fs::write(report.with_extension("lock"), "").unwrap();
        });
        if deploys == 1 {
            assert_eq!(service.post("/jobs/nightly-report/run"), 200);
        }
        let began = Instant::now();
        while jobs.running().unwrap().is_empty() {
            assert!(began.elapsed() < PATIENCE, "the report never started");
            thread::sleep(Duration::from_millis(5));
        }
        service.signal(Signal::TERM);
        service.assert_exits_cleanly();

        let history = jobs.history(&Query::job("nightly-report")).unwrap().items;
        let outcomes = Vec::from_iter(history.iter().map(|record| record.outcome));
        assert_eq!(outcomes, vec![Outcome::Interrupted; deploys]);
        assert_eq!(jobs.status("nightly-report").unwrap().running, 0);
    }
}
