//! `dashboard`, as far as the command goes. The pages have their own tests.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use ureq::Agent;

use crate::command::Running;
use crate::harness::{Database, Replica};

on_each_database!(the_dashboard_is_served_on_loopback_behind_a_fresh_token);

struct Served {
    process: Running,
    origin: String,
    token: String,
}

impl Served {
    fn start(database: &Database, options: &[&str]) -> Self {
        let mut process = Running(database.punctual(&["dashboard"]).args(options).spawn().unwrap());
        let url = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (origin, token) = url.split_once("/?token=").unwrap();
        Self { process, origin: origin.into(), token: token.into() }
    }

    fn overview(&self, token: &str) -> (u16, String) {
        let request = agent().get(&self.origin).header("Authorization", format!("Bearer {token}"));
        let mut response = request.call().unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    fn pause(&self, job: &str) -> u16 {
        let request = agent().post(format!("{}/pause?job={job}", self.origin));
        let request = request.header("Authorization", format!("Bearer {}", self.token));
        request.send_empty().unwrap().status().as_u16()
    }
}

fn agent() -> Agent {
    Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None).build().into()
}

fn the_dashboard_is_served_on_loopback_behind_a_fresh_token(database: &Database) {
    let app = Replica::start(&database.url);
    app.on_demand("send-mail");
    let mut full = Served::start(database, &[]);
    let read_only = Served::start(database, &["--read-only", "--listen", "0"]);

    for (served, other) in [(&full, &read_only), (&read_only, &full)] {
        assert!(served.origin.starts_with("http://127.0.0.1:"), "{}", served.origin);
        let (status, page) = served.overview(&served.token);
        assert!(status == 200 && page.contains("send-mail"), "{status}: {page}");
        let (status, page) = served.overview(&other.token);
        assert!(status == 401 && !page.contains("send-mail"), "{status}: {page}");
    }

    assert_eq!(read_only.pause("send-mail"), 403);
    assert!(!app.status("send-mail").unwrap().paused);
    assert_eq!(full.pause("send-mail"), 303);
    assert!(app.status("send-mail").unwrap().paused);

    full.process.0.kill().unwrap();
    let log = std::io::read_to_string(full.process.0.stderr.take().unwrap()).unwrap();
    assert!(log.contains("send-mail") && !log.contains(&full.token), "{log}");
}

#[test]
fn an_address_in_use_is_named() {
    let database = Database::sqlite();
    database.cli(&["migrate"]).exits(0);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    database.cli(&["dashboard", "--listen", &address]).fails(1, &address).notes("in use");
}
