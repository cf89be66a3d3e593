//! Delivers webhooks to a flaky server of its own, on loopback, and checks what arrived.
//!
//! ```text
//! cargo run --example webhooks --features json
//! ```
//!
//! | The customer | The sender |
//! |---|---|
//! | answers 500 | retries with exponential backoff and jitter |
//! | answers 429 | waits as long as `Retry-After` says |
//! | answers 410 | gives up at once, and keeps a dead letter |
//! | has asked for a break | snoozes, which uses up no attempt |
//! | needs its events in order | gives its endpoint a group, so that a retry holds back the rest |
//! | has a huge backlog | lets the groups take turns, so that a quiet customer is not delayed |

use std::error::Error;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use punctual::prelude::*;
use punctual::{
    Failure, Job, JobResult, Jobs, OneShot, Outcome, Priority, Query, Retry, Run,
    ScheduledThreadPoolExecutor, TypedJob,
};
use serde::{Deserialize, Serialize};

use self::receiver::Receiver;

const CUSTOMERS: [&str; 5] = ["steady", "flaky", "busy", "gone", "on-a-break"];
const ORDERS: usize = 4;
const NOISY_EVENTS: u32 = 200;
const QUIET_EVENTS: u32 = 5;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Webhook {
    customer: String,
    event: String,
}

const DELIVER: TypedJob<Webhook> = TypedJob::new("deliver");

struct Sender {
    http: ureq::Agent,
    base_url: String,
    break_ends: SystemTime,
}

impl Sender {
    fn deliver(&self, run: &Run, Webhook { customer, event }: Webhook) -> JobResult {
        if let ("on-a-break", Ok(left)) = (&*customer, self.break_ends.duration_since(run.now())) {
            return Err(Failure::snooze(left).into());
        }
        // Delivery is at least once, so the key lets the customer drop a repeat.
        let request = self.http.post(format!("{}/{customer}", self.base_url));
        let response = request.header("Idempotency-Key", run.key()).send(event)?;
        let retry_after = response.headers().get("Retry-After");
        let seconds = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
        let answer = format!("{customer} answered {}", response.status());

        match (response.status().as_u16(), seconds) {
            // The charge commits with the success: a crash leaves both or neither.
            (200..300, _) => Ok(run.then(OneShot::new("charge").key(run.key()))?),
            (410, _) => Err(Failure::permanent(answer).into()),
            (429 | 503, Some(seconds)) => {
                // The customer chooses this number, so cap it.
                let wait = Duration::from_secs(u64::min(seconds, 3600));
                Err(Failure::retry_after(wait, answer).into())
            }
            _ => Err(answer.into()),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    tracing_subscriber::fmt().with_max_level(tracing::Level::ERROR).init();
    let receiver = Receiver::start()?;
    let http = ureq::Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(Duration::from_secs(10)))
        .build()
        .new_agent();
    deliver_despite_failures(&receiver, http.clone())?;
    deliver_in_order_and_in_turns(&receiver, http)
}

fn deliver_despite_failures(receiver: &Receiver, http: ureq::Agent) -> Result<(), Box<dyn Error>> {
    let executor = ScheduledThreadPoolExecutor::new(4)?;
    // With `Jobs::with_store` and a database, the limits below hold across all replicas.
    let jobs = Jobs::new(&executor);

    let sender = Sender {
        http,
        base_url: receiver.url.clone(),
        break_ends: SystemTime::now() + Duration::from_secs(1),
    };
    let backoff = Retry::exponential(8, Duration::from_millis(50), Duration::from_secs(5));
    jobs.add(
        DELIVER
            .job(move |run, webhook| sender.deliver(run, webhook))
            .retry(backoff.jitter(0.2))
            .max_running(3)
            .rate_limit(20, Duration::from_millis(500)),
    )?;
    jobs.add(Job::on_demand("charge", |_| Ok(())))?;

    let (settle, settled) = mpsc::channel();
    jobs.on_run(move |record| {
        let error = record.error.as_deref().unwrap_or_default();
        println!(
            "{:<8} {:<20} #{} {:?} {error}",
            record.job, record.key, record.attempt, record.outcome
        );
        let is_dead_letter = record.outcome != Outcome::Success && !record.will_retry;
        if record.job == "charge" || is_dead_letter {
            _ = settle.send(());
        }
    });

    let mut batch = Vec::new();
    for order in 1..=ORDERS {
        for customer in CUSTOMERS {
            let webhook =
                Webhook { customer: customer.into(), event: format!("order {order} paid") };
            // The last order is an express one, and goes first.
            let priority = if order == ORDERS { Priority::High } else { Priority::Normal };
            let key = format!("{customer}/order-{order}");
            batch.push(DELIVER.one_shot(&webhook)?.key(key).priority(priority).if_absent());
        }
    }
    for _ in jobs.enqueue_all(batch)? {
        settled.recv_timeout(PATIENCE)?;
    }

    let dead_letters = Query::job("deliver").failed();
    println!("\nDead letters:");
    for dead in jobs.one_shots(&dead_letters)?.items {
        println!("  {}: {}", dead.key, dead.error.unwrap_or_default());
        assert!(dead.key.starts_with("gone/") && dead.attempts == 1);
    }

    println!("\nThe customer is back, so they are sent again:");
    receiver.bring_back_gone();
    for _ in 0..jobs.retry(&dead_letters.key_prefix("gone/"))? {
        settled.recv_timeout(PATIENCE)?;
    }
    executor.shutdown();
    assert!(executor.await_termination(PATIENCE));

    let (sent, charged) = (CUSTOMERS.len() * ORDERS, jobs.status("charge")?.successes);
    println!("\n{sent} sent, {} received, {charged} charged", receiver.accepted());
    assert_eq!((receiver.accepted(), charged), (sent, sent as u64));
    Ok(())
}

/// A noisy tenant's whole backlog is enqueued ahead of a quiet tenant's few events.
fn deliver_in_order_and_in_turns(
    receiver: &Receiver,
    http: ureq::Agent,
) -> Result<(), Box<dyn Error>> {
    // With one worker, it can only be the turns that let the quiet tenant through.
    let executor = ScheduledThreadPoolExecutor::new(1)?;
    let jobs = Jobs::new(&executor);

    let (base_url, (deliver, delivered)) = (receiver.url.clone(), mpsc::channel());
    let stream = Job::on_demand("stream", move |run| {
        let tenant = run.group().ok_or("an event needs a tenant")?;
        let request = http.post(format!("{base_url}/{tenant}/events"));
        let status = request.header("Idempotency-Key", run.key()).send(run.payload())?.status();
        if !status.is_success() {
            return Err(format!("{tenant} answered {status}").into());
        }
        Ok(deliver.send(())?)
    });
    jobs.add(stream.in_order().retry(Retry::fixed(5, Duration::from_millis(50))))?;

    let tenants = [("noisy", NOISY_EVENTS), ("quiet", QUIET_EVENTS)];
    let mut batch = Vec::new();
    for (tenant, events) in tenants {
        for event in 1..=events {
            batch.push(OneShot::new("stream").group(tenant).payload(event.to_string()));
        }
    }
    for _ in jobs.enqueue_all(batch)? {
        delivered.recv_timeout(PATIENCE)?;
    }
    executor.shutdown();
    assert!(executor.await_termination(PATIENCE));

    let arrivals = receiver.arrivals();
    let retries = jobs.status("stream")?.failures;
    println!("\n{} events arrived, after {retries} retries:", arrivals.len());
    for (tenant, events) in tenants {
        let of_tenant = arrivals.iter().filter(|it| it.tenant == tenant);
        assert!(of_tenant.map(|it| it.event).eq(1..=events));
        println!("  {events} for {tenant}, in order");
    }
    let before_last_quiet = arrivals.iter().rposition(|it| it.tenant == "quiet").unwrap_or(0);
    let noisy_ahead =
        arrivals[..before_last_quiet].iter().filter(|it| it.tenant == "noisy").count();
    println!("The quiet tenant was done after only {noisy_ahead} of the noisy one's.");
    assert!(noisy_ahead <= 2 * QUIET_EVENTS as usize);
    Ok(())
}

/// The customers' endpoints, each unreliable in its own way.
mod receiver {
    use std::collections::HashMap;
    use std::io;
    use std::net::Ipv4Addr;
    use std::sync::{Arc, Mutex};

    use axum::Router;
    use axum::extract::{Path, State};
    use axum::http::{HeaderMap, HeaderValue, StatusCode};
    use axum::response::{IntoResponse, Response};
    use axum::routing::post;
    use tokio::net::TcpListener;
    use tokio::runtime::Runtime;

    pub struct Receiver {
        pub url: String,
        endpoints: Arc<Mutex<Endpoints>>,
        _runtime: Runtime,
    }

    #[derive(Default)]
    struct Endpoints {
        /// How often each idempotency key has been seen.
        requests: HashMap<Option<HeaderValue>, u32>,
        accepted: usize,
        is_gone_back: bool,
        arrivals: Vec<Arrival>,
    }

    /// An event that a tenant has accepted.
    #[derive(Clone)]
    pub struct Arrival {
        pub tenant: String,
        pub event: u32,
    }

    impl Endpoints {
        /// Gives how many requests have had this one's idempotency key, counting itself.
        fn count_request(&mut self, headers: &HeaderMap) -> u32 {
            let seen = self.requests.entry(headers.get("Idempotency-Key").cloned()).or_default();
            *seen += 1;
            *seen
        }
    }

    impl Receiver {
        pub fn start() -> io::Result<Self> {
            let (runtime, endpoints) = (Runtime::new()?, Arc::default());
            let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
            let url = format!("http://{}", listener.local_addr()?);
            let routes = Router::new()
                .route("/{customer}", post(receive))
                .route("/{tenant}/events", post(receive_event));
            runtime.spawn(
                axum::serve(listener, routes.with_state(Arc::clone(&endpoints))).into_future(),
            );
            Ok(Self { url, endpoints, _runtime: runtime })
        }

        pub fn bring_back_gone(&self) {
            self.endpoints.lock().unwrap().is_gone_back = true;
        }

        pub fn accepted(&self) -> usize {
            self.endpoints.lock().unwrap().accepted
        }

        pub fn arrivals(&self) -> Vec<Arrival> {
            self.endpoints.lock().unwrap().arrivals.clone()
        }
    }

    async fn receive(
        State(endpoints): State<Arc<Mutex<Endpoints>>>,
        Path(customer): Path<String>,
        headers: HeaderMap,
        _event: String,
    ) -> Response {
        let mut endpoints = endpoints.lock().unwrap();
        match (customer.as_str(), endpoints.count_request(&headers)) {
            ("flaky", 1..=2) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            ("busy", 1) => (StatusCode::TOO_MANY_REQUESTS, [("Retry-After", "1")]).into_response(),
            ("gone", _) if !endpoints.is_gone_back => StatusCode::GONE.into_response(),
            _ => {
                endpoints.accepted += 1;
                StatusCode::NO_CONTENT.into_response()
            }
        }
    }

    /// It refuses every fortieth event once, which lets later ones overtake unless they are held.
    async fn receive_event(
        State(endpoints): State<Arc<Mutex<Endpoints>>>,
        Path(tenant): Path<String>,
        headers: HeaderMap,
        event: String,
    ) -> StatusCode {
        let Ok(event) = event.parse() else { return StatusCode::BAD_REQUEST };
        let mut endpoints = endpoints.lock().unwrap();
        if endpoints.count_request(&headers) == 1 && event % 40 == 0 {
            return StatusCode::INTERNAL_SERVER_ERROR;
        }
        endpoints.arrivals.push(Arrival { tenant, event });
        StatusCode::NO_CONTENT
    }
}
