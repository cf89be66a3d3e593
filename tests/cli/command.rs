//! Runs the binary, and checks what it printed.

use std::process::{Child, Command, Output, Stdio};

use punctual::{Job, JobResult, Jobs, OneShot, OneShotState, Query, Run};
use serde_json::Value;

use crate::harness::{Database, HOUR, Replica, eventually};

/// The binary with piped output, and nothing from this process's environment.
pub fn punctual(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_punctual"));
    command.args(args).env_clear().current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

impl Database {
    pub fn punctual(&self, args: &[&str]) -> Command {
        let mut command = punctual(args);
        command.env("PUNCTUAL_STORE", &self.url);
        command
    }

    pub fn cli(&self, args: &[&str]) -> Printed {
        run(&mut self.punctual(args))
    }

    /// What a command that must succeed prints under `--json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        run(self.punctual(args).arg("--json")).exits(0).json()
    }
}

pub fn run(command: &mut Command) -> Printed {
    command.output().unwrap().into()
}

#[derive(Debug)]
pub struct Printed {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Printed {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}

impl Printed {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// It succeeded, and its output has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self.exits(0)
    }

    #[track_caller]
    pub fn notes(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// It exited with `code`, named `cause` on standard error, and printed no result.
    #[track_caller]
    pub fn fails(self, code: i32, cause: &str) -> Self {
        assert_eq!(self.stdout, "", "{self:#?}");
        self.notes(cause).exits(code)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The line that has `key`, with single spaces between its words.
    #[track_caller]
    pub fn line(&self, key: &str) -> String {
        let line = self.stdout.lines().find(|line| line.contains(key));
        let line = line.unwrap_or_else(|| panic!("no {key:?} in {self:#?}"));
        Vec::from_iter(line.split_whitespace()).join(" ")
    }
}

/// One text field of each object in an array.
#[track_caller]
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// A process that is ended with the test, however that ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Adds an on-demand job that always fails with `error`, and leaves a dead letter for each key.
pub fn add_dead_letters(app: &Replica, job: &str, error: &'static str, keys: &[&str]) {
    app.add(Job::on_demand(job, move |_: &Run| -> JobResult { Err(error.into()) })).unwrap();
    for (earlier, key) in keys.iter().enumerate() {
        app.submit(job, key);
        let failed = Query::job(job).state(OneShotState::Failed);
        eventually("it fails", || app.count_one_shots(&failed, 1000).unwrap() > earlier as u64);
    }
}

/// Enqueues one-shots that no test lasts long enough to run.
pub fn enqueue_for_later(jobs: &Jobs, job: &str, keys: &[&str]) {
    jobs.enqueue_all(keys.iter().map(|key| OneShot::new(job).key(*key).after(HOUR))).unwrap();
}

/// The keys of a job's one-shots, in order.
pub fn stored_keys(jobs: &Jobs, job: &str) -> Vec<String> {
    let page = jobs.one_shots(&Query::job(job).key_prefix("")).unwrap();
    page.items.into_iter().map(|one_shot| one_shot.key).collect()
}
