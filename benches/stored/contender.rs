//! Who takes part, and where their programs are.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contender {
    /// This build of punctual, on each store.
    Postgres,
    Sqlite,
    Memory,
    Released,
    GraphileWorker,
    GraphileWorkerRs,
    Awa,
    Apalis,
    /// Statements alone, from pgbench.
    Sql,
}

use Contender::*;

pub const STORES: &[Contender] = &[Postgres, Sqlite, Memory];
pub const DATABASES: &[Contender] = &[Postgres, Sqlite];
pub const QUEUES: &[Contender] =
    &[Postgres, Sqlite, Memory, Released, GraphileWorker, GraphileWorkerRs, Awa, Apalis];

impl Contender {
    pub const ALL: [Self; 9] =
        [Postgres, Sqlite, Memory, Released, GraphileWorker, GraphileWorkerRs, Awa, Apalis, Sql];

    /// For a peer, also its folder in `benches`.
    pub fn name(self) -> &'static str {
        match self {
            Postgres => "postgres",
            Sqlite => "sqlite",
            Memory => "memory",
            Released => "punctual-0.1",
            GraphileWorker => "graphile-worker",
            GraphileWorkerRs => "graphile-worker-rs",
            Awa => "awa",
            Apalis => "apalis",
            Sql => "pgbench",
        }
    }

    pub fn needs_server(self) -> bool {
        !matches!(self, Sqlite | Memory)
    }

    /// The start of a command line that takes the commands of `queue::run`.
    pub fn queue_command(self, command: &str, url: &str, number: u64) -> Vec<OsString> {
        let mut words: Vec<OsString> = match self {
            Postgres | Sqlite | Memory => {
                vec![env::current_exe().unwrap().into(), "--queue".into()]
            }
            GraphileWorker => vec!["node".into(), self.folder().join("peer.js").into()],
            Released | GraphileWorkerRs | Awa | Apalis => vec![self.binary().into()],
            Sql => unreachable!("pgbench has workloads of its own"),
        };
        words.extend([command, url, &number.to_string()].map(Into::into));
        words
    }

    /// How to get it, if it is not installed.
    pub fn missing(self) -> Option<String> {
        let name = self.name();
        let build = format!("run `cargo build --release` in benches/{name}");
        match self {
            Postgres | Sqlite | Memory => None,
            Sql => (!succeeds("pgbench", &["--version"])).then(|| "put pgbench on PATH".into()),
            GraphileWorker => {
                let is_recent = "process.exit(+(parseInt(process.versions.node) < 22))";
                let is_ready = self.folder().join("node_modules").exists()
                    && succeeds("node", &["--eval", is_recent]);
                let how = format!("put Node.js 22 on PATH, and run `npm ci` in benches/{name}");
                (!is_ready).then_some(how)
            }
            _ if self.binary().exists() => None,
            Released => Some(format!(
                "run `git archive --prefix=source/ dfa978e | tar -x -C benches/{name}`, then {build}"
            )),
            GraphileWorkerRs | Awa | Apalis => Some(build),
        }
    }

    fn folder(self) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("benches").join(self.name())
    }

    fn binary(self) -> PathBuf {
        let shared = env::var_os("PUNCTUAL_BENCH_PEERS");
        let target = shared.map_or_else(|| self.folder().join("target"), PathBuf::from);
        target.join(format!("release/peer-{}", self.name().replace('.', "-")))
    }
}

impl FromStr for Contender {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|contender| contender.name() == name);
        found.ok_or(format!("`{name}` is no contender; --help lists them"))
    }
}

fn succeeds(program: &str, arguments: &[&str]) -> bool {
    Command::new(program).args(arguments).output().is_ok_and(|output| output.status.success())
}
