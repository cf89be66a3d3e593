//! The application's jobs in each of its releases, and the one-shots that it enqueues.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::checks::ledger::ledger;
use super::groups::{Role, with_limit};
use super::random::{chance, millis, pick, up_to};
use super::world::world;
use crate::jobs::model::job::{Job, RunLimits};
use crate::jobs::model::one_shot::{OneShot, Priority};
use crate::jobs::model::retry::Retry;
use crate::schedule::Schedule;

pub const LEASE: Duration = Duration::from_secs(3);
pub const POLL_INTERVAL: Duration = Duration::from_secs(1);
pub const TIMEOUT: Duration = millis(800);
pub const ATTEMPTS: u32 = 3;
pub const RELEASES: usize = 4;
pub const LONGEST_RATE_WINDOW: Duration = Duration::from_secs(5);

/// One release declares `report` on demand.
pub const RECURRING: [&str; 3] = ["billing", "sweep", "report"];
/// The first has no limits, the second has a `max_running`, and the third mostly a rate limit.
pub const ON_DEMAND: [&str; 3] = ["mail", "export", "webhook"];

/// There are few, so that requests meet work that is in progress.
pub const KEYS: [&str; 3] = ["a", "b", "c"];
/// Many follow-ups name this key, and the application's transactions often hold it.
pub const HOT_KEY: &str = KEYS[0];

/// A one-shot's payload begins with a number that no other has, which tells it from its replacements.
/// The state of a checkpoint is such a number too.
pub type Serial = u64;

/// A one-shot as the application or a body asks for it.
#[derive(Clone, Debug)]
pub struct Enqueue {
    pub serial: Serial,
    pub job: &'static str,
    /// With `None`, the library makes one up.
    pub key: Option<Arc<str>>,
    pub delay: Duration,
    pub priority: Priority,
    pub if_absent: bool,
    pub bytes: usize,
    pub role: Option<Role>,
    pub max_wait: Option<Duration>,
}

impl Enqueue {
    pub fn fresh(job: &'static str) -> Self {
        Self {
            serial: ledger().next_serial(),
            job,
            key: None,
            delay: Duration::ZERO,
            priority: Priority::Normal,
            if_absent: false,
            bytes: size_of::<Serial>(),
            role: None,
            max_wait: None,
        }
    }

    pub fn random(job: &'static str) -> Self {
        let grouped = world().mix.grouped;
        Self {
            role: chance(grouped).then(|| Role::random(job)),
            key: chance(0.3).then(|| pick(&KEYS).into()),
            delay: if chance(0.7) { Duration::ZERO } else { up_to(LEASE) },
            priority: pick(&Priority::ALL),
            if_absent: chance(0.3),
            ..Self::fresh(job)
        }
    }

    pub fn one_shot(&self) -> OneShot {
        let mut payload = vec![0; self.bytes];
        payload[..size_of::<Serial>()].copy_from_slice(&self.serial.to_le_bytes());
        let mut one_shot =
            OneShot::new(self.job).payload(payload).after(self.delay).priority(self.priority);
        if let Some(key) = &self.key {
            one_shot = one_shot.key(&**key);
        }
        one_shot = match self.role {
            Some(Role::Member(group)) => one_shot.group(group.name()),
            Some(Role::Waiter(group)) => one_shot.after_group(group.job, group.name()),
            None => one_shot,
        };
        if let Some(limit) = self.max_wait {
            one_shot = one_shot.max_wait(limit);
        }
        if self.if_absent { one_shot.if_absent() } else { one_shot }
    }
}

pub fn serial_of(payload: &[u8]) -> Serial {
    Serial::from_le_bytes(*payload.first_chunk().expect("a payload begins with its serial"))
}

/// The simulated runner plays the body itself, so the one given here is never called.
pub fn job(name: &str, release: usize) -> Job {
    let mut job = Job::on_demand(name, |_| unreachable!("the simulation has its own bodies"))
        .retry(Retry::exponential(ATTEMPTS, millis(200), millis(2000)).jitter(0.5));
    let spec = &mut job.spec;
    spec.schedule = declared_schedule(name, release);
    spec.limits = limits(name, release);
    spec.keep_successes = keeps_successes(name, release).then_some(LEASE);
    spec.is_async = name == "webhook";
    if matches!(name, "mail" | "sweep" | "export") {
        spec.timeout = Some(TIMEOUT);
        spec.abandon_after = [None, Some(TIMEOUT)][release % 2];
    }
    if name == "mail" && release == 2 {
        spec.concurrency = Some(1);
    }
    with_limit(job, world().mix.group_limits.of(name, release))
}

pub fn keeps_successes(job: &str, release: usize) -> bool {
    job == "export" && release < 2
}

/// Only `report` changes more than its modifiers.
pub fn declared_schedule(job: &str, release: usize) -> Option<Arc<Schedule>> {
    let text = match (job, release) {
        ("billing", _) => {
            format!("every 3s; missed catch-up{}", ["", "; jitter 1s", "", "; jitter 2s"][release])
        }
        ("sweep", _) => {
            format!(
                "{}{}",
                every_fourth_second(),
                ["", "; missed skip", "; jitter 1s", ""][release]
            )
        }
        ("report", 0) => "every 3s".to_owned(),
        ("report", 1) => "every 5s".to_owned(),
        ("report", 3) => Schedule::fixed_delay(Duration::from_secs(3)).to_string(),
        _ => return None,
    };
    Some(parsed_schedule(&text))
}

pub fn limits(job: &str, release: usize) -> RunLimits {
    let (max_running, rate) = match (job, release) {
        ("export", 3) => (Some(1), None),
        ("export", _) => (Some(2), None),
        ("webhook", 1) => (None, Some((6, LONGEST_RATE_WINDOW))),
        ("webhook", 3) => (Some(4), None),
        ("webhook", _) => (None, Some((3, millis(700)))),
        _ => (None, None),
    };
    RunLimits { max_running, rate }
}

fn every_fourth_second() -> &'static str {
    if world().mix.uses_cron { "*/4 * * * * * UTC" } else { "every 4s" }
}

/// A schedule for a trigger or for `reschedule`.
pub fn any_schedule() -> Schedule {
    let texts =
        ["every 4s", "every 4s; missed catch-up", "every 5s; missed skip", every_fourth_second()];
    Schedule::clone(&parsed_schedule(pick(&texts)))
}

/// Each text is parsed once, since parsing would take much of a seed's time.
pub fn parsed_schedule(text: &str) -> Arc<Schedule> {
    thread_local! {
        static PARSED: RefCell<BTreeMap<String, Arc<Schedule>>> = RefCell::default();
    }
    PARSED.with_borrow_mut(|parsed| {
        let parse = || Arc::new(text.parse().expect("the schedule is valid"));
        Arc::clone(parsed.entry(text.to_owned()).or_insert_with(parse))
    })
}
