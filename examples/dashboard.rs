//! The dashboard over a small shop's jobs, some of which go wrong on purpose.
//!
//! ```sh
//! cargo run --example dashboard --features dashboard
//! ```
//!
//! It serves on a free loopback port, or on the address in its first argument, until Ctrl-C.

use std::error::Error;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use punctual::{
    Access, Dashboard, Failure, Job, JobResult, Jobs, OneShot, Priority, Retry, Run,
    ScheduledThreadPoolExecutor, Trigger,
};

const SECOND: Duration = Duration::from_secs(1);

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    // With no subscriber, failures go to stderr, and these would scroll the URL away.
    tracing_subscriber::fmt().with_writer(std::io::sink).init();

    let executor = ScheduledThreadPoolExecutor::new(8)?;
    let jobs = Jobs::new(&executor);
    add_housekeeping(&jobs)?;
    add_orders(&jobs)?;
    add_stock_updates(&jobs)?;
    add_tenant_reports(&jobs)?;
    let _never_answered = add_stuck_export(&jobs)?;

    let token = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
    let dashboard = Dashboard::new(&jobs, Access::token(&token)?);
    let app = axum::Router::new().nest_service("/jobs", dashboard);

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:0".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("Open http://{}/jobs/?token={token}", listener.local_addr()?);
    tokio::select! {
        served = axum::serve(listener, app) => Ok(served?),
        stopped = tokio::signal::ctrl_c() => Ok(stopped?),
    }
}

/// Stands in for work that takes about this many milliseconds.
fn work(millis: u64) -> JobResult {
    thread::sleep(Duration::from_millis(fastrand::u64(millis * 3 / 4..=millis * 5 / 4)));
    Ok(())
}

/// Jobs that are healthy, slow, failing and paused.
fn add_housekeeping(jobs: &Jobs) -> Result<(), Box<dyn Error>> {
    for (name, schedule, millis) in [
        ("backup-database", "every day at 03:00 Europe/Berlin", 1500),
        ("expire-sessions", "every 2s", 40),
        ("rebuild-search-index", "0 */4 * * * UTC", 9000),
        ("send-newsletter", "every Monday at 09:00 America/New_York", 800),
    ] {
        jobs.add(Job::recurring(name, schedule.parse()?, move |_| work(millis)))?;
        jobs.run_now(name)?;
    }
    jobs.pause("send-newsletter")?;

    let mut calls = 0;
    jobs.add(Job::recurring("fetch-exchange-rates", "every 3s".parse()?, move |_| {
        calls += 1;
        if calls % 20 < 9 && calls > 1 {
            return work(150);
        }
        work(600)?;
        Err("GET https://rates.example.com/v2/latest: 503 Service Unavailable".into())
    }))?;
    Ok(jobs.run_now("fetch-exchange-rates")?)
}

/// A stream of one-shots, with retries, dead letters and work for later.
fn add_orders(jobs: &Jobs) -> Result<(), Box<dyn Error>> {
    let send = |run: &Run| {
        work(120)?;
        match fastrand::u8(..40) {
            0 => Err(Failure::permanent("550 5.1.1 The mailbox does not exist").into()),
            1..=4 => Err(format!("421 4.7.0 Try again later (attempt {})", run.attempt()).into()),
            _ => Ok(()),
        }
    };
    jobs.add(Job::on_demand("send-receipt", send).retry(Retry::fixed(3, 10 * SECOND)))?;

    // These fail the first time, so that retrying them from the dashboard succeeds.
    let (refuse, refusals) = mpsc::channel();
    let refusals = std::sync::Mutex::new(refusals);
    jobs.add(Job::on_demand("deliver-webhook", move |_| {
        work(200)?;
        match refusals.lock().map_err(|error| error.to_string())?.try_recv() {
            Ok(()) => Err("POST https://erp.example.com/hooks: certificate has expired".into()),
            Err(_) => Ok(()),
        }
    }))?;
    for order in 1001..1008 {
        refuse.send(())?;
        let payload = format!(r#"{{"event": "order.paid", "order": {order}}}"#);
        jobs.enqueue(
            OneShot::new("deliver-webhook").key(format!("order/{order}")).payload(payload),
        )?;
    }

    jobs.add(Job::on_demand("remind-about-cart", |_| work(100)))?;
    for cart in 1..=18 {
        let reminder = OneShot::new("remind-about-cart").key(format!("cart/{}", 500 + cart));
        jobs.enqueue(reminder.priority(Priority::Low).after(cart * cart * 200 * SECOND))?;
    }

    let mut order = 1007;
    Ok(jobs.add(Job::recurring("import-orders", "every 1s".parse()?, move |run| {
        order += 1;
        let receipt = OneShot::new("send-receipt").key(format!("order/{order}"));
        run.then(receipt.payload(format!(r#"{{"to": "customer-{order}@example.com"}}"#)))?;
        work(60)
    }))?)
}

/// A group for each shop, in order: busy, held by a dead letter or a retry, paused, and not yet due.
fn add_stock_updates(jobs: &Jobs) -> Result<(), Box<dyn Error>> {
    let update = Job::on_demand("update-stock", |run| {
        work(900)?;
        match run.key() {
            "lisbon/2" => Err(Failure::permanent("422 The article 7731 is unknown").into()),
            "oslo/1" => Err("The shop's server did not answer within 10s".into()),
            _ => Ok(()),
        }
    });
    jobs.add(update.in_order().retry(Retry::fixed(10, 300 * SECOND)))?;
    jobs.pause_group("update-stock", "paris")?;

    let mut batch =
        vec![OneShot::new("update-stock").group("tokyo").key("tokyo/1").after(7200 * SECOND)];
    for (shop, updates) in [("berlin", 1500), ("lisbon", 12), ("oslo", 4), ("paris", 30)] {
        for number in 1..=updates {
            batch.push(OneShot::new("update-stock").group(shop).key(format!("{shop}/{number}")));
        }
    }
    batch.push(OneShot::new("update-stock").key("recount").after_group("update-stock", "berlin"));
    jobs.enqueue_all(batch)?;
    Ok(())
}

/// A trigger for each tenant.
fn add_tenant_reports(jobs: &Jobs) -> Result<(), Box<dyn Error>> {
    jobs.add(Job::on_demand("tenant-report", |_| work(400)))?;
    for (tenant, schedule) in [
        ("tenant/101", "weekdays at 8:30 Europe/London"),
        ("tenant/102", "every day at 18:00 Asia/Tokyo"),
        ("tenant/103", "every 6h"),
        ("tenant/104", "every month on the 1st at noon America/Chicago"),
        ("tenant/105", "0 9-17 * * * Australia/Sydney"),
    ] {
        let trigger = Trigger::new("tenant-report", tenant, schedule.parse()?);
        jobs.set_trigger(trigger.payload(r#"{"format": "pdf"}"#))?;
        jobs.run_trigger_now("tenant-report", tenant)?;
    }
    jobs.pause_trigger("tenant-report", "tenant/104")?;
    Ok(())
}

/// Its run ignores its timeout, and waits until the result of this function is dropped.
fn add_stuck_export(jobs: &Jobs) -> Result<mpsc::Sender<()>, Box<dyn Error>> {
    let (answer, answers) = mpsc::channel();
    let export = Job::recurring("export-ledger", "every 2h".parse()?, move |_| Ok(answers.recv()?));
    jobs.add(export.timeout(2 * SECOND))?;
    jobs.run_now("export-ledger")?;
    Ok(answer)
}
