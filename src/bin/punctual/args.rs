//! The commands and their options. The doc comments here are the text of `--help`.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;

use crate::input::{address, header, time};

const EXAMPLES: &str = "\
Examples:
  export PUNCTUAL_STORE=postgres://ops@db.example.com/app
  punctual health                          Is anything wrong?
  punctual history --since 12h             What ran last night?
  punctual history mail --failed           Why did it fail?
  punctual one-shots mail --key user-7     What waits for this key?
  punctual groups mail                     What holds this tenant's work?
  punctual running                         Which replica is stuck?
  punctual retry mail --failed             Run its dead letters again

Exit status: 0 for success, 1 for a failure, 2 for wrong usage, 3 if the store cannot be used.";

/// See and repair the jobs in a punctual store
#[derive(Parser)]
#[command(name = "punctual", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// The store: sqlite:PATH or postgres://USER@HOST/DATABASE
    #[arg(long, global = true, value_name = "URL", help_heading = "Global options")]
    #[arg(env = "PUNCTUAL_STORE", hide_env_values = true)]
    pub store: Option<String>,

    /// Print JSON: an array for a list, and otherwise an object
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,

    /// Delete without asking first
    #[arg(long, short, global = true, help_heading = "Global options")]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the jobs, worst first. Exits 1 unless all are healthy or paused
    Health,
    /// Show the schedule and counters of every job, or all about one
    Status {
        /// The job's name
        job: Option<String>,
    },
    /// List the runs in progress, with the process and the progress of each
    Running,
    /// List the live processes that run jobs
    Instances,
    /// List past runs with their errors, newest first
    History {
        /// The job's name [default: every job]
        job: Option<String>,
        #[command(flatten)]
        list: ListOptions,
    },
    /// List a job's waiting, running and failed one-shots, or its kept successes
    OneShots {
        /// The job's name
        job: String,
        #[command(flatten)]
        list: ListOptions,
        #[command(flatten)]
        only: OneShotFilters,
    },
    /// List a job's groups by name, with what holds each
    Groups(GroupOptions),
    /// List a job's triggers, by key
    Triggers {
        /// The job's name
        job: String,
        #[command(flatten)]
        list: ListOptions,
    },
    /// Start no more runs of a job, a trigger, a group or all jobs until resumed
    Pause(PauseTarget),
    /// End the pause of a job, a trigger, a group or all jobs
    Resume(PauseTarget),
    /// Run a recurring job or a trigger once now, and leave its schedule alone
    Run(Target),
    /// Run a recurring job or a trigger for each of its times in a past range
    #[command(after_help = "They run oldest first and one at a time, whether or not they ran \
                            before. Regular runs go first, and the schedule does not move.")]
    Backfill(BackfillOptions),
    /// Give up a stuck run
    #[command(
        after_help = "The attempt counts as failed. Its code is not killed and may still be \
                            running; whatever it returns is ignored. Until it returns, its process \
                            cannot run the same recurring job again."
    )]
    Abandon {
        /// The job's name
        job: String,
        /// The run's key, as `punctual running` shows it. A recurring job has none
        key: Option<String>,
    },
    /// Put a recurring job on another schedule
    #[command(after_help = "The change lasts until the code declares a different schedule.")]
    Reschedule {
        /// The job's name
        job: String,
        #[command(flatten)]
        schedule: ScheduleText,
    },
    /// Delete a trigger, or a job with its one-shots, triggers and history
    Remove(Target),
    /// Make a job's failed and retrying one-shots due now, with fresh attempts
    Retry(Selection),
    /// Delete a job's one-shots, and ask those that are running to stop
    Cancel(Selection),
    /// Add a one-shot: one run of an on-demand job
    Enqueue(EnqueueOptions),
    /// Wait for a one-shot to end, and print its output
    #[command(after_help = "Exit status: 0 if it succeeded, 1 if it failed for good, 4 if the \
                            timeout passed, and 5 if there is no such one-shot. A success leaves \
                            none unless its job keeps successes.")]
    Wait {
        /// The job's name
        job: String,
        /// The one-shot's key
        key: String,
        /// Give up after this long: 90s, 10m or 2d [default: never]
        #[arg(long, value_name = "DURATION", value_parser = time::parse_duration)]
        timeout: Option<Duration>,
    },
    /// Create or change a trigger: a stored schedule for an on-demand job
    #[command(after_help = "An existing trigger keeps its pause, and its payload unless you give \
                            another.")]
    SetTrigger {
        /// The job's name
        job: String,
        /// The trigger's key, such as a tenant's id
        key: String,
        #[command(flatten)]
        schedule: ScheduleText,
        #[command(flatten)]
        payload: PayloadOptions,
    },
    /// Say a schedule in words, with its next runs. Needs no store
    Explain(ScheduleText),
    /// Create or upgrade the store's tables. No other command does
    Migrate,
    /// Serve the web dashboard, and print a URL with a fresh token
    Dashboard {
        /// An IP address and port, or a port on loopback. Port 0 takes any that is free
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
        #[arg(value_parser = address::parse)]
        listen: SocketAddr,
        /// Show everything, and refuse every action
        #[arg(long)]
        read_only: bool,
    },
    /// Print the script that completes commands and options in a shell. Needs no store
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Args)]
pub struct Target {
    /// The job's name
    pub job: String,
    /// A trigger's key, to act on that trigger and not on the whole job
    pub key: Option<String>,
}

#[derive(Args)]
pub struct PauseTarget {
    /// The job's name
    #[arg(required_unless_present = "all")]
    job: Option<String>,
    /// A trigger's key, to act on that trigger and not on the whole job
    key: Option<String>,
    /// A group's name, to act on that group and not on the whole job. It may have no one-shots yet
    #[arg(long, value_name = "NAME", conflicts_with_all = ["key", "all"])]
    group: Option<String>,
    /// The pause of all jobs, which is apart from each job's own and covers those added later
    #[arg(long, conflicts_with = "job")]
    all: bool,
}

pub enum Pausable {
    AllJobs,
    JobOrTrigger(Target),
    Group { job: String, name: String },
}

impl PauseTarget {
    pub fn chosen(self) -> Pausable {
        match (self.job, self.group) {
            (None, _) => Pausable::AllJobs,
            (Some(job), None) => Pausable::JobOrTrigger(Target { job, key: self.key }),
            (Some(job), Some(name)) => Pausable::Group { job, name },
        }
    }
}

#[derive(Args)]
pub struct BackfillOptions {
    #[command(flatten)]
    pub target: Target,
    /// The start of the range: 12h, 3d or 2027-03-01T09:00Z
    #[arg(long, value_name = "WHEN", value_parser = time::parse_time_or_age)]
    #[arg(required_unless_present = "cancel")]
    pub since: Option<SystemTime>,
    /// Its end, which is left out. A duration is that long ago
    #[arg(long, value_name = "WHEN", default_value = "now")]
    #[arg(value_parser = time::parse_end_or_now)]
    pub until: SystemTime,
    /// End the backfill that is under way
    #[arg(long, conflicts_with_all = ["since", "until"])]
    pub cancel: bool,
}

#[derive(Args)]
pub struct ScheduleText {
    /// The schedule, such as 'every 5m', 'weekdays at 9:30 Europe/Berlin' or '30 3 * * *'
    #[arg(value_name = "TEXT", required = true)]
    pub words: Vec<String>,
}

#[derive(Args, Default)]
pub struct Filters {
    /// Only this key
    #[arg(long)]
    pub key: Option<String>,
    /// Only keys that start with this text, which is not a pattern
    #[arg(long, value_name = "TEXT")]
    pub prefix: Option<String>,
    /// Only failures: failed runs, one-shots that failed for good, or failing triggers
    #[arg(long)]
    pub failed: bool,
    /// Only runs started, or work due, since then: 12h, 3d or 2027-03-01T09:00Z
    #[arg(long, value_name = "WHEN", value_parser = time::parse_time_or_age)]
    pub since: Option<SystemTime>,
    /// Only runs started, or work due, before then. A duration is that long ago
    #[arg(long, value_name = "WHEN", value_parser = time::parse_time_or_age)]
    pub until: Option<SystemTime>,
}

#[derive(Args)]
pub struct ListOptions {
    #[command(flatten)]
    pub filters: Filters,
    /// The most to list [default: 25 on a terminal, all under --json, and otherwise 100]
    #[arg(long, value_name = "COUNT")]
    pub limit: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct GroupOptions {
    /// The job's name
    pub job: String,
    /// Only this group
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,
    /// Only names that start with this text, which is not a pattern
    #[arg(long, value_name = "TEXT")]
    pub prefix: Option<String>,
    /// Only groups that have dead letters
    #[arg(long)]
    pub failed: bool,
    /// The most to list [default: 25 on a terminal, all under --json, and otherwise 100]
    #[arg(long, value_name = "COUNT")]
    pub limit: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct Selection {
    /// The job's name
    pub job: String,
    /// One one-shot's key, which is the same as --key
    #[arg(value_name = "KEY", conflicts_with = "key")]
    pub only_key: Option<String>,
    #[command(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    pub only: OneShotFilters,
}

#[derive(Args)]
pub struct OneShotFilters {
    /// Only one-shots in this state
    #[arg(long, conflicts_with = "failed")]
    pub state: Option<State>,
    /// Only the one-shots of this group
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,
}

impl OneShotFilters {
    pub fn is_any_set(&self) -> bool {
        self.state.is_some() || self.group.is_some()
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum State {
    Waiting,
    Running,
    Retrying,
    Failed,
    Succeeded,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Priority {
    High,
    Normal,
    Low,
}

#[derive(Args)]
pub struct EnqueueOptions {
    /// The job's name
    pub job: String,
    /// Its key. It replaces a one-shot that has the same key [default: a fresh key]
    #[arg(long)]
    pub key: Option<String>,
    /// Run it after this long: 90s, 10m or 2d [default: now]
    #[arg(long, value_name = "DURATION", value_parser = time::parse_delay)]
    pub after: Option<Duration>,
    /// Run it at this time: 2027-03-01T09:00Z or '2027-03-01 09:00 Europe/Berlin'
    #[arg(long, value_name = "TIME", value_parser = time::parse_time, conflicts_with = "after")]
    pub at: Option<SystemTime>,
    /// Run it no later than this long after the first enqueue of its key that has not yet run
    #[arg(long, value_name = "DURATION", value_parser = time::parse_delay, requires = "key")]
    pub max_wait: Option<Duration>,
    /// Put it in this group, such as a tenant
    #[arg(long, value_name = "NAME", conflicts_with_all = ["after_group", "after_job"])]
    pub group: Option<String>,
    /// Start it only when this group has nothing left that waits, retries or runs
    #[arg(long, value_name = "NAME")]
    pub after_group: Option<String>,
    /// The job that has the group of --after-group [default: its own]
    #[arg(long, value_name = "JOB", requires = "after_group")]
    pub after_job: Option<String>,
    /// Which of the job's due one-shots start first
    #[arg(long, default_value = "normal")]
    pub priority: Priority,
    /// Text that travels beside the payload, such as a traceparent. Repeat it for each header
    #[arg(long = "header", value_name = "NAME=VALUE", value_parser = header::parse_header)]
    pub headers: Vec<(String, String)>,
    #[command(flatten)]
    pub payload: PayloadOptions,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct PayloadOptions {
    /// The payload, exactly as given
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    pub payload: Option<OsString>,
    /// A file of up to 1 MiB whose bytes are the payload, or - for standard input
    #[arg(long, value_name = "PATH")]
    pub payload_file: Option<PathBuf>,
}
