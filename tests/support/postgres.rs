//! A throwaway PostgreSQL cluster on loopback, for tests and benchmarks. Unix only.
#![allow(dead_code, reason = "each test binary uses a different part")]

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

use tempfile::TempDir;

pub const USER: &str = "tester";
pub const PASSWORD: &str = "open-sesame";
/// The variable that names the folder of another version's programs.
const OTHER_SERVER: &str = "PUNCTUAL_TEST_POSTGRES";

/// A running server, with `fsync` off: only a crash of the whole machine could tell.
///
/// It is stopped and deleted when this value is dropped or this process ends, however it ends.
pub struct Cluster {
    janitor: Child,
    folder: TempDir,
    port: Port,
    databases: AtomicUsize,
}

impl Cluster {
    pub fn is_installed() -> bool {
        find_program("initdb").is_some()
    }

    /// One cluster for all the tests of this process that leave the server itself alone.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(Cluster::start);
        &SHARED
    }

    pub fn start() -> Self {
        Self::start_with(|_| String::new())
    }

    /// `configure` may add files to the data folder, and returns more lines for `postgresql.conf`.
    pub fn start_with(configure: impl FnOnce(&Path) -> String) -> Self {
        let initialize = |data: &Path| {
            let password_file = data.with_file_name("password");
            fs::write(&password_file, PASSWORD).unwrap();
            give_to_server(&password_file);
            run(server_command(program("initdb"))
                .args(["--no-sync", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"])
                .args(["--username", USER, "--pwfile"])
                .args([&password_file, data]));
        };
        Self::launch(initialize, configure)
    }

    /// An asynchronous standby of this cluster.
    pub fn start_standby(&self) -> Self {
        let copy = |data: &Path| {
            run(server_command(program("pg_basebackup"))
                .args(["--no-sync", "--checkpoint=fast", "--write-recovery-conf"])
                .args(["--dbname", &self.url(), "--pgdata"])
                .arg(data));
        };
        Self::launch(copy, |_| String::new())
    }

    fn launch(make_data: impl FnOnce(&Path), configure: impl FnOnce(&Path) -> String) -> Self {
        let folder = tempfile::Builder::new().prefix("punctual-pg-").tempdir().unwrap();
        let data = folder.path().join("data");
        give_to_server(folder.path());
        make_data(&data);

        let port = Port::reserve();
        let settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {}\nunix_socket_directories = '{}'\n\
             max_connections = 300\nfsync = off\npassword_encryption = scram-sha-256\n{}\n",
            port.number(),
            folder.path().display(),
            configure(&data),
        );
        fs::write(data.join("postgresql.conf"), settings).unwrap();

        // `read` returns when our end of the pipe closes, which needs no destructor to run.
        let janitor = server_command("sh")
            .args(["-c", r#"read _; "$0" stop -m immediate -D "$1/data"; rm -rf "$1""#])
            .args([&program("pg_ctl"), folder.path()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        let cluster = Self { janitor, folder, port, databases: AtomicUsize::new(0) };
        cluster.restart();
        cluster
    }

    /// Ends the server with no checkpoint and no goodbye, so that the next start runs recovery.
    pub fn crash(&self) {
        run(self.pg_ctl().args(["stop", "--mode=immediate"]));
    }

    /// Starts a server that is not running, and returns once it accepts connections.
    pub fn restart(&self) {
        run(self.pg_ctl().args(["start", "--log"]).arg(self.folder.path().join("log")));
    }

    /// Changes a setting of the running server, and returns once new connections have it.
    pub fn set(&self, name: &str, value: &str) {
        psql(&self.url(), &format!("ALTER SYSTEM SET {name} = '{value}'"));
        psql(&self.url(), "SELECT pg_reload_conf()");
        while psql(&self.url(), &format!("SHOW {name}")) != value {}
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// Holds the server's Unix socket, and is deleted with the cluster.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The URL of the database that every cluster starts with.
    pub fn url(&self) -> String {
        self.url_of("postgres")
    }

    /// The URL of a new, empty database.
    pub fn fresh_database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        psql(&self.url(), &format!("CREATE DATABASE {name} TEMPLATE template0"));
        self.url_of(&name)
    }

    fn url_of(&self, database: &str) -> String {
        format!("postgres://{USER}:{PASSWORD}@127.0.0.1:{}/{database}", self.port())
    }

    fn pg_ctl(&self) -> Command {
        let mut command = server_command(program("pg_ctl"));
        command.arg("--pgdata").arg(self.folder.path().join("data"));
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the janitor's standard input first.
        let _ = self.janitor.wait();
    }
}

/// A loopback TCP port that no other test will pick while this value lives, even if nothing listens.
pub struct Port(UdpSocket);

impl Port {
    pub fn reserve() -> Self {
        // Holding the UDP port of the same number is the reservation. The range is below the
        // one from which the system gives ports to outgoing connections.
        std::iter::repeat_with(|| (Ipv4Addr::LOCALHOST, fastrand::u16(20_000..32_000)))
            .find_map(|address| TcpListener::bind(address).and(UdpSocket::bind(address)).ok())
            .map(Self)
            .unwrap()
    }

    pub fn number(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }
}

/// A connection such as an application's own.
#[cfg(feature = "postgres")]
pub struct Session {
    pub client: tokio_postgres::Client,
    runtime: tokio::runtime::Runtime,
}

#[cfg(feature = "postgres")]
impl Session {
    pub fn open(url: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let connecting = tokio_postgres::connect(url, tokio_postgres::NoTls);
        let (client, driver) = runtime.block_on(connecting).unwrap();
        runtime.spawn(driver);
        Self { client, runtime }
    }

    pub fn wait<F: Future>(&self, call: F) -> F::Output {
        self.runtime.block_on(call)
    }
}

/// Runs `sql` and returns its rows, one a line, with `|` between the columns.
pub fn psql(url: &str, sql: &str) -> String {
    run(Command::new(program("psql")).args([
        "--no-psqlrc",
        "--quiet",
        "--tuples-only",
        "--no-align",
        "--command",
        sql,
        url,
    ]))
}

/// Runs a command that must succeed, and returns what it printed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// A command that runs as the `postgres` user when we are root, which the servers refuse to be.
pub fn server_command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    if let Some((user, group)) = *SERVER_ACCOUNT {
        command.uid(user).gid(group).current_dir("/");
    }
    command
}

/// Lets a [`server_command`] read and write `path`.
pub fn give_to_server(path: &Path) {
    if let Some((user, group)) = *SERVER_ACCOUNT {
        std::os::unix::fs::chown(path, Some(user), Some(group)).unwrap();
    }
}

static SERVER_ACCOUNT: LazyLock<Option<(u32, u32)>> = LazyLock::new(|| {
    let id = |flag| run(Command::new("id").args([flag, "postgres"])).parse().unwrap();
    rustix::process::geteuid().is_root().then(|| (id("-u"), id("-g")))
});

pub fn program(name: &str) -> PathBuf {
    find_program(name).unwrap_or_else(|| panic!("`{name}` is not installed"))
}

/// Debian keeps the server's programs, and PgBouncer, off an ordinary user's `PATH`.
fn find_program(name: &str) -> Option<PathBuf> {
    // `psql` shows what a recent libpq does with a URL, so it does not follow the server's version.
    let is_of_the_server = name == "initdb" || name.starts_with("pg_");
    if is_of_the_server && let Some(folder) = env::var_os(OTHER_SERVER) {
        return Some(Path::new(&folder).join(name));
    }
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    env::split_paths(&env::var_os("PATH")?)
        .chain(versions.map(|version| version.path().join("bin")))
        .chain([PathBuf::from("/usr/sbin")])
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}
