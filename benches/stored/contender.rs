//! Who takes part, and where their programs are.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::sync::LazyLock;

use crate::release;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contender {
    /// This build of punctual, on each store.
    Postgres,
    Sqlite,
    Memory,
    /// The previous release, on each store.
    ReleasedPostgres,
    ReleasedSqlite,
    ReleasedMemory,
    GraphileWorker,
    GraphileWorkerRs,
    River,
    /// Statements alone, from pgbench.
    Sql,
}

use Contender::*;

pub const STORES: &[Contender] = &[Postgres, Sqlite, Memory];
pub const DATABASES: &[Contender] = &[Postgres, Sqlite];
// Trials run in the order of these lists, which puts each store next to the release's on that store.
pub const DATABASES_OF_BOTH: &[Contender] = &[Postgres, ReleasedPostgres, Sqlite, ReleasedSqlite];
pub const STORES_OF_BOTH_AND_RIVER: &[Contender] =
    &[River, Postgres, ReleasedPostgres, Sqlite, ReleasedSqlite, Memory, ReleasedMemory];
pub const QUEUES: &[Contender] = &[
    GraphileWorker,
    GraphileWorkerRs,
    River,
    Postgres,
    ReleasedPostgres,
    Sqlite,
    ReleasedSqlite,
    Memory,
    ReleasedMemory,
];

/// Where a contender keeps its jobs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Server,
    File,
    Process,
}

/// Building it on every invocation keeps its workloads the same as ours. Cargo does nothing if
/// they have not changed.
static RELEASED_PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    eprintln!("Building the workloads against punctual {}", release::VERSION);
    release::build_program("benches/stored/released.rs")
});

impl Contender {
    pub const ALL: [Self; 10] = [
        Postgres,
        Sqlite,
        Memory,
        ReleasedPostgres,
        ReleasedSqlite,
        ReleasedMemory,
        GraphileWorker,
        GraphileWorkerRs,
        River,
        Sql,
    ];

    /// For another project's queue, also its folder in `benches`.
    pub fn name(self) -> &'static str {
        match self {
            Postgres => "postgres",
            Sqlite => "sqlite",
            Memory => "memory",
            ReleasedPostgres => "punctual-0.2",
            ReleasedSqlite => "punctual-0.2-sqlite",
            ReleasedMemory => "punctual-0.2-memory",
            GraphileWorker => "graphile-worker",
            GraphileWorkerRs => "graphile-worker-rs",
            River => "riverqueue",
            Sql => "pgbench",
        }
    }

    pub fn storage(self) -> Storage {
        match self {
            Postgres | ReleasedPostgres | GraphileWorker | GraphileWorkerRs | River | Sql => {
                Storage::Server
            }
            Sqlite | ReleasedSqlite => Storage::File,
            Memory | ReleasedMemory => Storage::Process,
        }
    }

    /// For this build, the previous release on the same store.
    pub fn released(self) -> Option<Self> {
        match self {
            Postgres => Some(ReleasedPostgres),
            Sqlite => Some(ReleasedSqlite),
            Memory => Some(ReleasedMemory),
            _ => None,
        }
    }

    /// The executable that takes `--queue` and `--program`, if the contender is a punctual.
    pub fn punctual_executable(self) -> Option<PathBuf> {
        match self {
            Postgres | Sqlite | Memory => Some(env::current_exe().unwrap()),
            ReleasedPostgres | ReleasedSqlite | ReleasedMemory => Some(RELEASED_PROGRAM.clone()),
            GraphileWorker | GraphileWorkerRs | River | Sql => None,
        }
    }

    /// The start of a command line that takes the commands of `queue::run`.
    pub fn queue_command(self, command: &str, url: &str, number: u64) -> Vec<OsString> {
        let mut words: Vec<OsString> = match (self, self.punctual_executable()) {
            (_, Some(executable)) => vec![executable.into(), "--queue".into()],
            (GraphileWorker, _) => vec!["node".into(), self.folder().join("peer.js").into()],
            (GraphileWorkerRs | River, _) => vec![self.binary().into()],
            _ => unreachable!("pgbench has workloads of its own"),
        };
        words.extend([command, url, &number.to_string()].map(Into::into));
        words
    }

    /// How to get it, if it is not installed. The previous release is built here, before any trial.
    pub fn missing(self) -> Option<String> {
        let name = self.name();
        match self {
            Postgres | Sqlite | Memory => None,
            ReleasedPostgres | ReleasedSqlite | ReleasedMemory => {
                if !release::is_in_history() {
                    return Some(format!("use a clone that has the commit {}", release::COMMIT));
                }
                LazyLock::force(&RELEASED_PROGRAM);
                None
            }
            Sql => (!succeeds("pgbench", &["--version"])).then(|| "put pgbench on PATH".into()),
            GraphileWorker => {
                let is_recent = "process.exit(+(parseInt(process.versions.node) < 22))";
                let is_ready = self.folder().join("node_modules").exists()
                    && succeeds("node", &["--eval", is_recent]);
                let how = format!("put Node.js 22 on PATH, and run `npm ci` in benches/{name}");
                (!is_ready).then_some(how)
            }
            GraphileWorkerRs | River if self.binary().exists() => None,
            GraphileWorkerRs | River => {
                Some(format!("run `cargo build --release` in benches/{name}"))
            }
        }
    }

    fn folder(self) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("benches").join(self.name())
    }

    fn binary(self) -> PathBuf {
        let shared = env::var_os("PUNCTUAL_BENCH_PEERS");
        let target = shared.map_or_else(|| self.folder().join("target"), PathBuf::from);
        target.join(format!("release/peer-{}", self.name()))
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
