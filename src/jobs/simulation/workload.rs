//! The application: its jobs in each release, and what their bodies do.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::jobs::model::failure::NextStep;
use crate::jobs::model::history::Outcome;
use crate::jobs::model::job::{Job, RunLimits, Spec};
use crate::jobs::model::one_shot::{DueTime, NewOneShot, Priority};
use crate::jobs::model::retry::Retry;
use crate::jobs::model::verdict::BodyError;
use crate::schedule::Schedule;

pub const LEASE: Duration = Duration::from_secs(3);
pub const POLL_INTERVAL: Duration = Duration::from_secs(1);
pub const TIMEOUT: Duration = Duration::from_millis(800);
pub const ATTEMPTS: u32 = 3;
pub const RELEASES: usize = 4;

pub const RECURRING: [&str; 3] = ["billing", "sweep", "report"];
pub const ON_DEMAND: [&str; 3] = ["mail", "export", "webhook"];

const EVERY_FOURTH_SECOND: &str =
    if cfg!(feature = "cron") { "*/4 * * * * * UTC" } else { "every 4s" };

/// Of the recurring jobs, in each release. Only `report` changes more than its modifiers.
static DECLARED: LazyLock<[[Option<Schedule>; RELEASES]; 3]> = LazyLock::new(|| {
    let billing = |modifier| parse(&format!("every 3s; missed catch-up{modifier}"));
    let sweep = |modifier| parse(&format!("{EVERY_FOURTH_SECOND}{modifier}"));
    let delay = Schedule::fixed_delay(Duration::from_secs(3));
    [
        ["", "; jitter 1s", "", "; jitter 2s"].map(billing).map(Some),
        ["", "; missed skip", "; jitter 1s", ""].map(sweep).map(Some),
        [Some(parse("every 3s")), Some(parse("every 5s")), None, Some(delay)],
    ]
});

/// For triggers and `reschedule`.
static SCHEDULES: LazyLock<[Arc<Schedule>; 4]> = LazyLock::new(|| {
    ["every 4s", "every 4s; missed catch-up", "every 5s; missed skip", EVERY_FOURTH_SECOND]
        .map(|text| Arc::new(parse(text)))
});

fn parse(text: &str) -> Schedule {
    text.parse().unwrap()
}

pub fn spec(job: &str, release: usize) -> Arc<Spec> {
    let declared = RECURRING.iter().position(|&name| name == job).map(|it| &DECLARED[it][release]);
    let mut spec = Job::on_demand(job, |_| Ok(())).spec;
    spec.schedule = declared.cloned().flatten().map(Arc::new);
    spec.retry = Retry::exponential(ATTEMPTS, millis(200), millis(2000)).jitter(0.5);
    spec.limits = limits(job);
    spec.timeout = has_timeout(job).then_some(TIMEOUT);
    spec.abandon_after = spec.timeout.filter(|_| release % 2 == 1);
    spec.is_async = job == "webhook";
    spec.concurrency = (job == "mail" && release == 2).then_some(1);
    Arc::new(spec)
}

pub fn has_timeout(job: &str) -> bool {
    matches!(job, "mail" | "sweep" | "export")
}

pub fn limits(job: &str) -> RunLimits {
    RunLimits {
        max_running: (job == "export").then_some(2),
        rate: (job == "webhook").then_some((3, millis(700))),
    }
}

pub fn any_schedule() -> Arc<Schedule> {
    Arc::clone(&SCHEDULES[fastrand::usize(..SCHEDULES.len())])
}

/// A few keys, so that requests meet work that is in progress.
pub fn any_key() -> &'static str {
    pick(&["a", "b", "c"])
}

/// Its payload is `serial`, which tells it from those that it replaces.
pub fn one_shot(job: &str, serial: u64) -> NewOneShot {
    let is_keyed = chance(0.3);
    NewOneShot {
        job: job.into(),
        key: if is_keyed { any_key().into() } else { serial.to_string().into() },
        payload: serial.to_le_bytes().into(),
        due: DueTime::After(if chance(0.7) { Duration::ZERO } else { up_to(LEASE) }),
        priority: pick(&[Priority::High, Priority::Normal, Priority::Low]),
        if_absent: !is_keyed || chance(0.3),
    }
}

/// What a body does if it is left alone.
pub struct Behaviour {
    pub duration: Duration,
    pub result: Result<(), BodyError>,
    /// It returns an error as soon as it is asked to stop.
    pub heeds_stop: bool,
    pub has_follow_up: bool,
}

impl Behaviour {
    pub fn healthy() -> Self {
        let duration = up_to(millis(pick(&[1, 1, 1, 30])));
        Self { duration, result: Ok(()), heeds_stop: true, has_follow_up: false }
    }

    /// `trouble` is the chance that it is slow, and also that it fails.
    pub fn random(trouble: f64) -> Self {
        let mut behaviour = Self::healthy();
        if chance(trouble) {
            behaviour.duration = up_to(pick(&[TIMEOUT / 2, 3 * TIMEOUT, 2 * LEASE]));
        }
        if chance(trouble) {
            let wait = up_to(LEASE);
            let steps = [NextStep::GiveUp, NextStep::RetryAfter(wait), NextStep::Snooze(wait)];
            let error = BodyError::new(pick(&[Outcome::Error, Outcome::Panic]), "it failed");
            behaviour.result =
                Err(BodyError { next_step: chance(0.4).then(|| pick(&steps)), ..error });
        }
        Self { heeds_stop: chance(0.5), has_follow_up: chance(0.1), ..behaviour }
    }
}

pub fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn up_to(longest: Duration) -> Duration {
    Duration::from_nanos(fastrand::u64(1..=longest.as_nanos() as u64))
}

pub fn chance(probability: f64) -> bool {
    fastrand::f64() < probability
}

pub fn pick<T: Copy>(choices: &[T]) -> T {
    choices[fastrand::usize(..choices.len())]
}
