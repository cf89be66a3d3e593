//! A dashboard over real jobs, mounted under `/jobs` and called without a socket.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use http::{HeaderMap, Request};
use punctual::{
    Access, Dashboard, Job, JobResult, JobStatus, Jobs, OneShot, Query, Run,
    ScheduledThreadPoolExecutor, Store, Trigger, TriggerStatus,
};
use tower_service::Service;

pub const TOKEN: &str = "correct+horse/battery=";
pub const BEARER: (&str, &str) = ("authorization", "Bearer correct+horse/battery=");
pub const ERROR: &str = "the mail server refused the connection";
pub const DAY: Duration = Duration::from_secs(86_400);

pub struct Site {
    pub jobs: Jobs,
    pub app: Router,
    /// While it is set, `mail` fails.
    pub is_broken: Arc<AtomicBool>,
    /// Dropping these ends the runs that hang, so it comes before the executor.
    releases: Vec<mpsc::Sender<()>>,
    _executor: ScheduledThreadPoolExecutor,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Form {
    pub action: String,
    pub hidden: Vec<(String, String)>,
}

impl Form {
    pub fn body(&self, typed: &[(&str, &str)]) -> String {
        let hidden = self.hidden.iter().map(|(name, value)| (&**name, &**value));
        encode(&Vec::from_iter(hidden.chain(typed.iter().copied())))
    }
}

impl Site {
    pub fn on(store: Store) -> Self {
        let executor = ScheduledThreadPoolExecutor::new(4).unwrap();
        let jobs = Jobs::with_store(&executor, store).unwrap();
        let app = mount(Dashboard::new(&jobs, Access::token(TOKEN).unwrap()));
        let is_broken = Arc::new(AtomicBool::new(true));
        Self { jobs, app, is_broken, releases: Vec::new(), _executor: executor }
    }

    pub fn empty() -> Self {
        Self::on(Store::open("memory:").unwrap())
    }

    /// The recurring `backup`, the stuck `export`, and `mail` with the trigger `tenant`, the
    /// failed one-shots `eu/1`, `eu/2` and `us/1`, and the waiting one-shot `later`.
    pub fn busy() -> Self {
        let mut site = Self::empty();
        let jobs = &site.jobs;
        jobs.add(Job::recurring("backup", "every 6h".parse().unwrap(), |_| Ok(()))).unwrap();
        site.add_breakable("mail", ERROR);
        for key in ["eu/1", "eu/2", "us/1"] {
            jobs.enqueue(OneShot::new("mail").key(key).payload("to: ops")).unwrap();
        }
        jobs.enqueue(OneShot::new("mail").key("later").after(2 * DAY)).unwrap();
        jobs.set_trigger(Trigger::new("mail", "tenant", "every 12h".parse().unwrap())).unwrap();
        wait_until(|| jobs.status("mail").unwrap().failed == 3);
        site.add_stuck("export", "file");
        site
    }

    pub fn add_breakable(&self, job: &str, error: &'static str) {
        let is_broken = Arc::clone(&self.is_broken);
        let body = move |_: &_| match is_broken.load(Ordering::SeqCst) {
            true => Err(error.into()),
            false => Ok(()),
        };
        self.jobs.add(Job::on_demand(job, body)).unwrap();
    }

    /// Leaves a dead letter of the breakable `job` under each key.
    pub fn fail(&self, job: &str, keys: impl IntoIterator<Item = impl Into<String>>) {
        let before = self.jobs.status(job).unwrap().failures;
        let one_shots = keys.into_iter().map(|key| OneShot::new(job).key(key));
        let count = self.jobs.enqueue_all(one_shots).unwrap().len() as u64;
        self.await_attempts(job, |status| status.failures == before + count);
    }

    #[track_caller]
    pub fn await_attempts(&self, job: &str, has_happened: impl Fn(&JobStatus) -> bool) {
        wait_until(|| has_happened(&self.jobs.status(job).unwrap()));
    }

    /// A body that ignores its timeout. Each run lasts until a call of `let_one_run_end`.
    pub fn hanging(&mut self) -> impl Fn(&Run) -> JobResult + Send + Sync + use<> {
        let (release, released) = mpsc::channel();
        self.releases.push(release);
        let released = Mutex::new(released);
        move |_| Ok(released.lock().unwrap().recv()?)
    }

    pub fn let_one_run_end(&self) {
        self.releases[0].send(()).unwrap();
    }

    pub fn add_stuck(&mut self, job: &str, key: &str) {
        let hang = Job::on_demand(job, self.hanging());
        self.jobs.add(hang.timeout(Duration::from_millis(1))).unwrap();
        self.jobs.enqueue(OneShot::new(job).key(key)).unwrap();
        wait_until(|| self.jobs.running().unwrap().iter().any(|it| it.job == job && it.timed_out));
    }

    /// `link` is relative to the dashboard.
    pub fn send(&self, method: &str, link: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let url = format!("/jobs/{}", link.trim_start_matches("./"));
        send(&self.app, method, &url, headers, body)
    }

    pub fn get(&self, link: &str) -> Answer {
        self.send("GET", link, &[BEARER], "")
    }

    /// The text of a page that must be there.
    #[track_caller]
    pub fn read(&self, link: &str) -> String {
        let answer = self.get(link);
        assert_eq!(answer.status, 200, "{link}: {}", answer.text());
        answer.text()
    }

    pub fn post(&self, link: &str, form: &[(&str, &str)]) -> Answer {
        self.send("POST", link, &[BEARER], &encode(form))
    }

    /// The result of an action that must be accepted.
    #[track_caller]
    pub fn act(&self, link: &str) -> String {
        let answer = self.post(link, &[]);
        assert_eq!(answer.status, 303, "{link}: {}", answer.text());
        answer.body.trim_end().to_owned()
    }

    /// Sends a page's form, with its hidden fields and these typed ones.
    pub fn submit(&self, form: &Form, typed: &[(&str, &str)]) -> Answer {
        self.send("POST", &form.action, &[BEARER], &form.body(typed))
    }

    /// Waits until a page has `text`, and gives all its text.
    #[track_caller]
    pub fn await_text(&self, link: &str, text: &str) -> String {
        let mut page = String::new();
        wait_until(|| {
            page = self.read(link);
            page.contains(text)
        });
        page
    }

    pub fn trigger(&self, job: &str, key: &str) -> Option<TriggerStatus> {
        self.jobs.triggers(&Query::job(job).key(key)).unwrap().items.pop()
    }

    pub fn keys(&self, query: Query) -> Vec<String> {
        let one_shots = self.jobs.one_shots(&query).unwrap().items;
        let mut keys: Vec<_> = one_shots.into_iter().map(|it| it.key).collect();
        keys.sort();
        keys
    }

    /// Everything that an action could change.
    pub fn snapshot(&self) -> String {
        let jobs = self.jobs.statuses().unwrap().into_iter();
        let jobs: Vec<_> = jobs
            .map(|it| (it.name, it.schedule, it.paused, it.running, it.successes, it.failures))
            .collect();
        let triggers = self.jobs.triggers(&Query::all()).unwrap().items.into_iter();
        let triggers: Vec<_> = triggers.map(|it| (it.key, it.schedule, it.paused)).collect();
        let groups_of = |job: &str| self.jobs.groups(&Query::job(job)).unwrap().items;
        let groups: Vec<_> = jobs.iter().flat_map(|job| groups_of(&job.0)).collect();
        format!("{jobs:?} {triggers:?} {groups:?} {:?}", self.keys(Query::all()))
    }
}

pub fn mount(dashboard: Dashboard) -> Router {
    Router::new().nest_service("/jobs", dashboard)
}

pub fn send(app: &Router, method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    let request = Request::builder().method(method).uri(url).header("host", "ops.example.com");
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    futures_executor::block_on(async {
        let response = app.clone().call(request.body(Body::from(body.to_owned())).unwrap()).await;
        let (head, body) = response.unwrap().into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let body = String::from_utf8(body.into()).unwrap();
        Answer { status: head.status.as_u16(), headers: head.headers, body }
    })
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The cookie that it set, as a browser would send it back.
    pub fn cookie(&self) -> (&'static str, &str) {
        ("cookie", self.header("set-cookie").split(';').next().unwrap())
    }

    /// What a reader sees, with single spaces.
    pub fn text(&self) -> String {
        let pieces = self.body.split('<').map(|it| it.split_once('>').map_or(it, |(_, text)| text));
        unescape(&pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
    }

    /// The value of each attribute that follows `start`, such as `href="`.
    pub fn values_after(&self, start: &str) -> Vec<String> {
        self.body.split(start).skip(1).map(|it| unescape(it.split('"').next().unwrap())).collect()
    }

    /// The first form that posts to an address with this start.
    #[track_caller]
    pub fn form(&self, start: &str) -> Form {
        let (_, rest) =
            self.body.split_once(&format!(r#"method="post" action="./{start}"#)).expect(start);
        let (action, rest) = rest.split_once('"').unwrap();
        let fields = rest.split("</form>").next().unwrap().split(r#"type="hidden" name=""#).skip(1);
        let field = |html: &str| {
            let parts: Vec<_> = html.split('"').collect();
            (parts[0].to_owned(), unescape(parts[2]))
        };
        Form {
            action: unescape(&format!("./{start}{action}")),
            hidden: fields.map(field).collect(),
        }
    }

    /// The first link to an address with this start.
    #[track_caller]
    pub fn link(&self, start: &str) -> String {
        format!(
            "./{start}{}",
            self.values_after(&format!("href=\"./{start}")).first().expect(start)
        )
    }

    pub fn next_page(&self) -> Option<String> {
        self.values_after(r#"rel="next" href=""#).pop()
    }
}

/// The dashboard writes only numeric references.
fn unescape(html: &str) -> String {
    let mut pieces = html.split("&#");
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (number, rest) = piece.split_once(';').unwrap();
        text.push(char::from_u32(number.parse().unwrap()).unwrap());
        text.push_str(rest);
    }
    text
}

pub fn encode(fields: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it did not happen within a minute");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in: {text}");
    }
}
