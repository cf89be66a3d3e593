//! Finds a JDK, compiles `Peers.java` and starts its runs.

use std::{env, path::PathBuf, process::Command, time::Duration};

use crate::{
    Fallible,
    cases::{Case, Churn, Lengths, PoolWorkload, TimerWorkload, Workload},
    contender::Contender,
};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/executors/Peers.java");
const CLASSES: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/java");
/// The first release whose `ForkJoinPool` can schedule.
const OLDEST: u32 = 25;
/// Java at its best: a heap that is touched beforehand, on huge pages, and so large that a run needs no
/// collection. Rust pays for its page faults and its frees as it goes.
const FLAGS: [&str; 5] =
    ["-Xms1g", "-Xmx1g", "-Xmn640m", "-XX:+AlwaysPreTouch", "-XX:+UseTransparentHugePages"];

pub struct Java {
    /// Empty for the JDK on `PATH`.
    bin: PathBuf,
}

impl Java {
    /// `None`, with a note, if there is no JDK that is new enough.
    pub fn prepare() -> Fallible<Option<Self>> {
        let home = env::var_os("JAVA_HOME").map(|home| PathBuf::from(home).join("bin"));
        let mut candidates = home.into_iter().chain([PathBuf::new()]).map(|bin| Self { bin });
        let Some(java) = candidates.find(|java| java.release() >= Some(OLDEST)) else {
            eprintln!(
                "Java is left out: neither JAVA_HOME nor PATH leads to JDK {OLDEST} or later"
            );
            return Ok(None);
        };
        if !java.tool("javac").args(["-d", CLASSES, SOURCE]).status()?.success() {
            return Err(format!("{SOURCE} does not compile").into());
        }
        Ok(Some(java))
    }

    pub fn command(&self, case: &Case, contender: Contender, lead: Duration) -> Fallible<Command> {
        let (workload, parameters) = match case.workload {
            Workload::Timer(TimerWorkload::Schedule { threads }) => ("schedule", vec![threads]),
            Workload::Timer(TimerWorkload::Churn(Churn {
                threads,
                in_flight,
                lengths: Lengths::One,
            })) => ("churn", vec![threads, in_flight]),
            Workload::Timer(TimerWorkload::Fire { window }) => {
                ("fire", vec![lead.as_millis() as u64, window.as_millis() as u64])
            }
            Workload::Timer(TimerWorkload::Lateness { pending }) => ("lateness", vec![pending]),
            Workload::Pool(PoolWorkload::Execute { threads }) => ("execute", vec![threads]),
            _ => return Err(format!("{} has no Java run", case.name).into()),
        };
        let mut command = self.tool("java");
        command.args(FLAGS).args(["-Xlog:disable", "-cp", CLASSES, "Peers", contender.key()]);
        command
            .arg(case.workers.to_string())
            .arg(workload)
            .args(parameters.iter().map(u64::to_string));
        Ok(command)
    }

    /// Reads the 25 in `javac 25.0.2`.
    fn release(&self) -> Option<u32> {
        let version =
            String::from_utf8(self.tool("javac").arg("--version").output().ok()?.stdout).ok()?;
        version.strip_prefix("javac ")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    fn tool(&self, name: &str) -> Command {
        Command::new(self.bin.join(name))
    }
}
