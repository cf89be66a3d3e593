//! Uses each of punctual's dependencies, whatever versions were chosen, beside a rustls of its own.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, fs, process, thread};

use punctual::{Job, Jobs, OneShot, Schedule, ScheduledThreadPoolExecutor, Store};
use rustls::crypto::CryptoProvider;

const PATIENCE: Duration = Duration::from_secs(60);

fn main() {
    schedules_are_read_and_written();
    a_stored_async_job_runs();
    tls_uses_the_provider_of_the_application_and_never_plain_text_for_lack_of_one();
}

fn schedules_are_read_and_written() {
    let every = |text: &str| text.parse::<Schedule>().unwrap();
    assert_eq!(every("every 1.5h"), every("every 90m"));
    assert_eq!(every("every 2 hrs 5 mins"), every("every 125m"));
    assert_eq!(every("every 500µs"), every("every 500us"));
    let cron = punctual::Cron::in_zone("30 2 * * MON-FRI".parse().unwrap(), "Europe/Berlin");
    let schedule = Schedule::cron(cron.unwrap());
    let json = serde_json::to_string(&schedule).unwrap();
    assert_eq!(serde_json::from_str::<Schedule>(&json).unwrap(), schedule);
}

fn a_stored_async_job_runs() {
    let path = env::temp_dir().join(format!("punctual-consumer-{}.db", process::id()));
    let executor = ScheduledThreadPoolExecutor::new(1).unwrap();
    let store = Store::open(&format!("sqlite:{}", path.display())).unwrap();
    let jobs = Jobs::with_store(&executor, store).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let (ran, runs) = mpsc::channel();
    let body = move |run: punctual::Run| {
        ran.send(run.key().to_owned()).unwrap();
        async { Ok(()) }
    };
    jobs.add(Job::on_demand_async("mail", runtime.handle().clone(), body)).unwrap();
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    let key = jobs.enqueue(OneShot::new("mail")).unwrap();
    assert_eq!(runs.recv_timeout(PATIENCE).unwrap(), key);
    drop((jobs, executor));
    fs::remove_file(path).unwrap();
}

/// A server that offers TLS. It reports the first byte after each offer, if any comes.
fn offer_tls() -> (String, Receiver<Option<u8>>) {
    const TLS_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://me:secret@{}/db", listener.local_addr().unwrap());
    let (report, first_bytes) = mpsc::channel();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut bytes = [0; 8];
            client.read_exact(&mut bytes).unwrap();
            if bytes == TLS_REQUEST {
                client.write_all(b"S").unwrap();
                let is_closed = client.read_exact(&mut bytes).is_err();
                report.send((!is_closed).then_some(bytes[0])).unwrap();
            } else {
                report.send(Some(bytes[0])).unwrap();
            }
        }
    });
    (url, first_bytes)
}

fn tls_uses_the_provider_of_the_application_and_never_plain_text_for_lack_of_one() {
    const TLS_HANDSHAKE: u8 = 22;

    let (url, first_bytes) = offer_tls();
    let required = format!("{url}?sslmode=require");
    for url in [&url, &required] {
        let error = Store::open(url).unwrap_err().to_string();
        assert!(error.contains("`postgres-ring`"), "{error}");
    }
    assert_eq!(first_bytes.recv_timeout(PATIENCE).unwrap(), None);
    assert!(CryptoProvider::get_default().is_none());

    // This installs the only provider that the build has, and panics if it has two.
    let _ = rustls::ClientConfig::builder();
    Store::open(&required).unwrap_err();
    assert_eq!(first_bytes.recv_timeout(PATIENCE).unwrap(), Some(TLS_HANDSHAKE));
}
