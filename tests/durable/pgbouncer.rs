//! Through a pooler that gives each transaction another server connection.

use std::collections::HashSet;
use std::fs;
use std::net::TcpStream;
use std::process::Stdio;
use std::thread;

use punctual::Schedule;

use crate::harness::fleet::Process;
use crate::harness::postgres::{Cluster, PASSWORD, Port, USER, program, psql, server_command};
use crate::harness::{Database, POLL, Replica, eventually};

/// In transaction mode, in front of a cluster. It stops when dropped.
pub struct PgBouncer {
    _process: Process,
    port: Port,
    server_port: u16,
}

impl PgBouncer {
    /// `settings` are more lines for its configuration.
    pub fn start(cluster: &Cluster, settings: &str) -> Self {
        let (port, server_port) = (Port::reserve(), cluster.port());
        let file = |kind| cluster.folder().join(format!("pgbouncer-{}.{kind}", port.number()));
        fs::write(file("users"), format!("\"{USER}\" \"{PASSWORD}\"\n")).unwrap();
        let text = format!(
            "[databases]\n* = host=127.0.0.1 port={server_port}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = {}\npool_mode = transaction\n{settings}\n",
            port.number(),
            file("users").display(),
        );
        fs::write(file("ini"), text).unwrap();
        let mut command = server_command(program("pgbouncer"));
        let process = Process::spawn(command.arg(file("ini")).stderr(Stdio::null()));
        eventually("PgBouncer listens", || {
            TcpStream::connect(("127.0.0.1", port.number())).is_ok()
        });
        Self { _process: process, port, server_port }
    }

    /// The way through it to the database that `direct` names.
    pub fn url(&self, direct: &str) -> String {
        direct.replace(&format!(":{}/", self.server_port), &format!(":{}/", self.port.number()))
    }
}

/// Two server connections, each used in turn.
pub const ROUND_ROBIN: &str = "default_pool_size = 2\nserver_round_robin = 1";

/// What earlier clients have left in the session that serves this one.
pub fn session_state(url: &str) -> String {
    let leftovers = "SELECT name FROM pg_prepared_statements
        UNION ALL SELECT pg_listening_channels()
        UNION ALL SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'";
    psql(url, leftovers) + &psql(url, leftovers)
}

#[test]
#[ignore = "starts a PostgreSQL cluster and PgBouncer"]
fn replicas_work_through_transaction_pooling_and_leave_no_session_state() {
    let pgbouncer = PgBouncer::start(Cluster::shared(), ROUND_ROBIN);
    let url = pgbouncer.url(&Database::postgres().url);

    // Each replica creates the tables, enqueues and runs, all at once, over two server connections.
    let replicas = thread::scope(|scope| {
        let start = |index| {
            let replica = Replica::start(&url);
            let runs = replica.on_demand("mail");
            replica.recurring("tick", Schedule::fixed_rate(POLL));
            (0..200).for_each(|key| replica.submit("mail", &format!("{index}-{key}")));
            (replica, runs)
        };
        [0, 1, 2]
            .map(|index| scope.spawn(move || start(index)))
            .map(|thread| thread.join().unwrap())
    });
    replicas[0].0.await_status("mail", |status| status.successes == 600);
    replicas[0].0.await_status("tick", |status| status.successes >= 10);

    let runs: Vec<_> = replicas.iter().flat_map(|(_, runs)| runs.so_far()).collect();
    assert_eq!(runs.len(), 600);
    assert_eq!(runs.iter().map(|run| run.key()).collect::<HashSet<_>>().len(), 600);
    assert_eq!(session_state(&url), "");
}
