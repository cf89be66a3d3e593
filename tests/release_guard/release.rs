//! Release 0.1.0: its source, and a replica that is built from it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

use crate::harness::fleet::{Fleet, Process};
use crate::harness::postgres::run;

const COMMIT: &str = "dfa978e";
const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// It stays in the target folder, so that a second run builds nothing.
pub static SOURCE: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("release-{COMMIT}"));
    fs::create_dir_all(&source).unwrap();
    let archive = source.with_extension("tar");
    run(Command::new("git").args(["-C", REPOSITORY, "archive", COMMIT, "--output"]).arg(&archive));
    // The files get the commit's time again, so Cargo sees no change.
    run(Command::new("tar").arg("-xf").arg(&archive).current_dir(&source));

    let manifest = source.join("Cargo.toml");
    let replica = Value::from(format!("{REPOSITORY}/tests/release_guard/old_replica.rs"));
    let more = format!("[workspace]\n[[example]]\nname = \"old_replica\"\npath = {replica}\n");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap() + &more).unwrap();
    source
});

static REPLICA: LazyLock<PathBuf> = LazyLock::new(|| {
    let artifacts = build(&SOURCE, ["--example", "old_replica"]);
    artifacts.iter().find_map(|artifact| artifact["executable"].as_str()).unwrap().into()
});

/// Starts a replica of the release, and waits until it has added its jobs.
pub fn start_old(fleet: &Fleet, url: &str) -> Process {
    let process = Process::spawn(&mut fleet.command_of(&REPLICA, url));
    fleet.await_ready(&process);
    process
}

/// Builds a target in this test's own target folder, where most dependencies are built already.
/// Returns Cargo's description of each artifact.
pub fn build(package: &Path, target: [&str; 2]) -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--all-features", "--locked", "--message-format=json-render-diagnostics"]);
    cargo
        .args(target)
        .arg("--target-dir")
        .arg(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    // Cargo sets these for a test, and build scripts that watch them would all run again.
    let is_for_this_test = |name: &String| {
        ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|prefix| name.starts_with(prefix))
    };
    for name in
        env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_for_this_test)
    {
        cargo.env_remove(name);
    }
    let messages = run(cargo.current_dir(package));
    let messages = messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages.filter(|message| message["reason"] == "compiler-artifact").collect()
}
