//! Replicas as real processes. Each is this test binary again, and they write one log between them.

use std::cell::{RefCell, RefMut};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use tempfile::TempDir;

use super::member::{FOLDER, LEASE, Member, TICK, URL, release_file};
use super::{eventually, service};

pub struct Fleet {
    folder: TempDir,
    lease: Duration,
    log: RefCell<Log>,
}

/// The log as far as it has been read, by event.
struct Log {
    reader: BufReader<File>,
    line: String,
    entries: HashMap<String, Vec<Entry>>,
}

/// One line of the log.
pub struct Entry {
    pub subject: String,
    pub pid: u32,
}

impl Fleet {
    pub fn new(lease: Duration) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let reader = BufReader::new(File::create_new(folder.path().join("log")).unwrap());
        let log = RefCell::new(Log { reader, line: String::new(), entries: HashMap::new() });
        Self { folder, lease, log }
    }

    /// Must be called on the thread of a test that starts with [`Member::run_if_child`].
    pub fn spawn(&self, url: &str) -> Process {
        Process::spawn(&mut self.command(url))
    }

    /// The same, and waits until the process has added its jobs.
    pub fn start(&self, url: &str) -> Process {
        let process = self.spawn(url);
        self.await_ready(&process);
        process
    }

    /// What [`Fleet::spawn`] runs.
    pub fn command(&self, url: &str) -> Command {
        let mut command = self.command_of(&env::current_exe().unwrap(), url);
        let test = thread::current();
        command.args(["--exact", "--include-ignored", "--nocapture", test.name().unwrap()]);
        command
    }

    /// Runs another program as a member of this fleet.
    pub fn command_of(&self, program: &Path, url: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env(URL, url)
            .env(FOLDER, self.folder.path())
            .env(LEASE, self.lease.as_millis().to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::null());
        command
    }

    /// What each entry of this event is about, in order.
    pub fn subjects(&self, event: &str) -> Vec<String> {
        self.entries(event).iter().map(|entry| entry.subject.clone()).collect()
    }

    pub fn entries(&self, event: &str) -> RefMut<'_, Vec<Entry>> {
        let mut log = self.log.borrow_mut();
        let Log { reader, line, entries } = &mut *log;
        while reader.read_line(line).unwrap() > 0 && line.ends_with('\n') {
            let parts: Vec<_> = line.trim_end_matches('\n').splitn(3, ' ').collect();
            let [event, pid, subject] = parts[..] else {
                panic!("a torn line: {line}");
            };
            let entry = Entry { subject: subject.into(), pid: pid.parse().unwrap() };
            entries.entry(event.into()).or_default().push(entry);
            line.clear();
        }
        RefMut::map(log, |log| log.entries.entry(event.into()).or_default())
    }

    /// Waits until `process` has added its jobs.
    pub fn await_ready(&self, process: &Process) {
        eventually("a replica is ready", || {
            self.entries("ready").iter().any(|entry| entry.pid == process.id())
        });
    }

    /// When each run of the recurring job `tick` was due, in microseconds and in order.
    pub fn ticks(&self) -> Vec<u128> {
        let mut ticks = Vec::from_iter(self.subjects("tick").iter().map(|it| it.parse().unwrap()));
        ticks.sort_unstable();
        ticks
    }

    #[track_caller]
    pub fn assert_each_tick_ran_once(&self) {
        let ticks = self.ticks();
        assert!(ticks.windows(2).all(|pair| pair[1] - pair[0] == TICK.as_micros()), "{ticks:?}");
    }

    /// Lets the runs that wait for `key` end, in one process or in any.
    pub fn release(&self, key: &str, pid: Option<u32>) {
        File::create(release_file(self.folder.path(), key, pid)).unwrap();
    }
}

/// Runs a process that ends by itself, and returns what it printed to standard error.
pub fn run_to_end(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{printed}");
    printed
}

/// Killed when dropped.
pub struct Process(Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    /// Returns once every one of its threads has stopped.
    pub fn stall(&self) {
        self.signal(Signal::STOP);
        waitpid(Some(Pid::from_child(&self.0)), WaitOptions::UNTRACED).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    /// Shuts it down gracefully, which writes every outcome that it still holds.
    pub fn stop(mut self) {
        drop(self.0.stdin.take());
        eventually("a replica has shut down", || self.has_ended());
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// In a process that a [`Fleet`] started, runs the usual service, and exits.
pub fn serve_if_child() {
    Member::run_if_child(service::run);
}
