//! The sizes and durations of the workloads.

use std::num::NonZeroU64;
use std::time::Duration;

use crate::queue::Fallible;

/// Declares `Settings`, and the lists through which the command line reaches its fields.
macro_rules! settings {
    (
        sizes { $($size:ident = $rows:literal, $size_help:literal;)* }
        times { $($time:ident = $seconds:literal, $time_help:literal;)* }
    ) => {
        #[derive(Clone)]
        pub struct Settings {
            $(#[doc = $size_help] pub $size: u64,)*
            $(#[doc = $time_help] pub $time: Duration,)*
        }

        impl Settings {
            pub const DEFAULT: Self =
                Self { $($size: $rows,)* $($time: Duration::from_secs($seconds),)* };

            fn sizes(&mut self) -> Vec<(&'static str, &mut u64)> {
                vec![$((stringify!($size), &mut self.$size)),*]
            }

            fn times(&mut self) -> Vec<(&'static str, &mut Duration)> {
                vec![$((stringify!($time), &mut self.$time)),*]
            }

            /// Each setting as `NAME=VALUE`, with its meaning.
            pub fn list(&self) -> Vec<(String, &'static str)> {
                let text = humantime::format_duration;
                vec![
                    $((format!("{}={}", stringify!($size), self.$size), $size_help),)*
                    $((format!("{}={}", stringify!($time), text(self.$time)), $time_help),)*
                ]
            }
        }
    };
}

settings! {
    sizes {
        drain = 100_000, "due one-shots in each drain";
        samples = 40, "one-shots whose start, cancel or end is timed";
        batch = 100_000, "one-shots in one `enqueue_all`";
        together = 10_000, "recurring jobs or triggers that fall due together";
        future = 300_000, "future high-priority one-shots beside a drain";
        backlog = 1_000_000, "rate-limited one-shots beside a drain";
        kept = 1_000_000, "kept successes beside a drain";
        groups = 1_000, "groups that share a drain or a batch";
        in_order = 2_000, "one-shots that run one at a time";
        noisy = 1_000_000, "one-shots of one group beside the others, blocked or draining";
        replicas = 1, "replicas that share the drains of groups";
        idle_jobs = 100_000, "recurring jobs that wait";
        idle_triggers = 1_000_000, "triggers that wait";
        every_second = 5_000, "jobs that are due every second";
        async_runs = 50_000, "async runs in progress at once, against a tenth as many";
        burst = 10_000, "`enqueue_async` calls in a burst";
        service = 5_000_000, "one-shots under the lists, against a hundredth as many";
        bulk = 1_000_000, "one-shots to retry and cancel";
        history = 1_000_000, "runs whose history is pruned";
        steady_rate = 3_000, "enqueues a second under the long snapshot";
        memory_runs = 200_000, "runs that are timed on the memory store";
        memory_jobs = 100_000, "the most recurring jobs that share those runs";
        memory_waiting = 1_000_000, "the most one-shots that wait beside them";
    }
    times {
        enqueue = 1, "how long to keep enqueueing, or saving checkpoints";
        transactions = 5, "how long an application keeps committing, which must span several polls";
        idle = 20, "how long to watch an idle process";
        overload = 4, "how long to watch an overloaded process";
        settle = 120, "the longest wait for history to be pruned";
        soak = 600, "how long to enqueue and drain at once";
        steady = 300, "how long to enqueue under the long snapshot";
        timeout = 300, "a trial fails if it is silent for this long";
    }
}

impl Settings {
    /// Applies `NAME=VALUE,NAME=VALUE`.
    pub fn set(&mut self, assignments: &str) -> Fallible {
        for assignment in assignments.split(',') {
            self.assign(assignment).map_err(|error| format!("--set {assignment}: {error}"))?;
        }
        Ok(())
    }

    fn assign(&mut self, assignment: &str) -> Fallible {
        let (name, value) = assignment.split_once('=').ok_or("expected NAME=VALUE")?;
        let (name, value) = (name.trim(), value.trim());
        if let Some((_, size)) = self.sizes().into_iter().find(|size| size.0 == name) {
            *size = value.parse::<NonZeroU64>()?.get();
            return Ok(());
        }
        let time = self.times().into_iter().find(|time| time.0 == name);
        *time.ok_or("no such setting; --help lists them")?.1 = humantime::parse_duration(value)?;
        Ok(())
    }

    pub fn scale(&mut self, factor: f64) {
        for (_, size) in self.sizes() {
            *size = (*size as f64 * factor).round().max(1.0) as u64;
        }
    }

    /// The text that `set` reads.
    pub fn text(&self) -> String {
        self.list().into_iter().map(|(assignment, _)| assignment).collect::<Vec<_>>().join(",")
    }
}
