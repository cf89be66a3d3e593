//! What a trial does.

use std::ffi::OsString;

use punctual::{Job, Store};

use crate::contender::Contender;
use crate::fixture::Fixture;
use crate::program::{Figures, Program};
use crate::queue::Fallible;
use crate::settings::Settings;
use crate::subject::{MEMORY, NOTHING, Subject};

pub struct Workload {
    pub name: &'static str,
    pub contenders: &'static [Contender],
    pub fixture: fn(&Settings) -> Fixture,
    pub method: Method,
    pub runs: Runs,
}

pub enum Method {
    /// Starts the contender's programs, and returns their figures.
    Programs(fn(&Trial<'_>) -> Fallible<Figures>),
    /// Calls punctual, in a child process, and prints each figure as `NAME VALUE`.
    Calls(fn(&Setup) -> Fallible),
}

#[derive(PartialEq, Eq)]
pub enum Runs {
    /// As many as `--runs` says, of which the median counts.
    Several,
    /// One, since it is long or takes medians itself.
    One,
}

/// A trial as the parent process sees it.
pub struct Trial<'a> {
    pub contender: Contender,
    pub url: &'a str,
    pub settings: &'a Settings,
    pub wrapper: &'a [String],
}

/// A trial as its own process sees it.
pub struct Setup {
    pub url: String,
    pub settings: Settings,
    fixture: Fixture,
}

impl Workload {
    pub fn run(&self, trial: &Trial<'_>) -> Fallible<Figures> {
        if let Method::Programs(run) = self.method {
            return run(trial);
        }
        let mut words = vec![std::env::current_exe()?.into()];
        words.extend(["--child", self.name, trial.url, &trial.settings.text()].map(Into::into));
        trial.start(words)?.figures()
    }

    pub fn run_here(&self, url: String, settings: Settings) -> Fallible {
        let Method::Calls(run) = self.method else { return Err("not a child's workload".into()) };
        run(&Setup { url, fixture: (self.fixture)(&settings), settings })
    }
}

impl Trial<'_> {
    /// Starts one of the commands of `queue::run`.
    pub fn queue(&self, command: &str, number: u64) -> Fallible<Program> {
        self.start(self.contender.queue_command(command, self.url, number))
    }

    /// Starts one of the programs of `programs::run`.
    pub fn program(&self, name: &str) -> Fallible<Program> {
        let executable =
            self.contender.punctual_executable().ok_or("only punctual has programs")?;
        let mut words = vec![executable.into()];
        words.extend(["--program", name, self.url, &self.settings.text()].map(Into::into));
        self.start(words)
    }

    fn start(&self, words: Vec<OsString>) -> Fallible<Program> {
        let words: Vec<_> = self.wrapper.iter().map(Into::into).chain(words).collect();
        Program::start(&words, self.settings.timeout)
    }
}

impl Setup {
    /// punctual on its defaults, with the fixture in its store and the empty job held.
    pub fn open(&self) -> Fallible<Subject> {
        self.loaded(Subject::open(&self.url)?)
    }

    /// The same with other jobs held.
    pub fn open_holding<const N: usize>(
        &self,
        jobs: [(&'static str, Job); N],
    ) -> Fallible<Subject> {
        let subject = Subject::new(&self.url, Store::open(&self.url)?)?;
        self.loaded(jobs.into_iter().try_fold(subject, |it, (name, job)| it.holding(name, job))?)
    }

    /// The replicas of the settings, each with an executor, a store and this job held. The memory
    /// store cannot be shared, so it has one.
    pub fn open_replicas(&self, job: impl Fn() -> Job) -> Fallible<Vec<Subject>> {
        let count = if self.url == MEMORY { 1 } else { self.settings.replicas };
        (0..count).map(|_| self.open_holding([(NOTHING, job())])).collect()
    }

    /// A database has its fixture already, but the memory store starts empty.
    pub fn loaded(&self, subject: Subject) -> Fallible<Subject> {
        if subject.sql.is_none() {
            self.fixture.load(&subject)?;
        }
        Ok(subject)
    }
}
