//! 10,000 triggers in mixed zones among three processes, through kills and full restarts.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use punctual::{Job, Jobs, Outcome, Query, Run, Store, Trigger};

use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::{LEASE, Member};
use crate::harness::{Database, HOUR, eventually, every_page};

const TRIGGERS: usize = 10_000;
const PERIOD: u64 = 5;
/// Each trigger ends after this many periods, so a slow machine has no more to do than a fast one.
const OCCURRENCES: u64 = 2;
const ZONES: [&str; 7] = [
    "UTC",
    "Europe/Berlin",
    "America/St_Johns",
    "America/Los_Angeles",
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "Pacific/Kiritimati",
];

/// A trigger's key, and a due time in Unix seconds.
type Occurrence = (String, u64);

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap().as_secs()
}

pub fn serve(member: &'static Member) {
    let report = |run: &Run| {
        assert!(run.is_trigger() && run.payload() == run.key().as_bytes());
        member.log("triggered", &format!("{} {}", run.key(), seconds(run.due_at())));
        Ok(())
    };
    let store = member.store().keep_history(HOUR, usize::MAX);
    member.serve(3, store, |jobs| jobs.add(Job::on_demand("report", report)).unwrap());
}

/// Sets the triggers, and returns every occurrence that they have.
fn set_triggers(client: &Jobs) -> BTreeSet<Occurrence> {
    let mut ends = HashMap::new();
    for number in 0..TRIGGERS {
        let (key, zone) = (format!("tenant-{number}"), ZONES[number % ZONES.len()]);
        let now = SystemTime::now();
        let end = now + Duration::from_secs(PERIOD * OCCURRENCES);
        // Only in the zone's present hour, so that in another zone it would not fire.
        let hour = |time| Timestamp::try_from(time).unwrap().in_tz(zone).unwrap().hour();
        let (second, hours) = (number as u64 % PERIOD, format!("{},{}", hour(now), hour(end)));
        let text = format!("CRON_TZ={zone} {second}-59/{PERIOD} * {hours} * * *; missed catch-up");
        let schedule = text.parse::<punctual::Schedule>().unwrap().until(end);
        client.set_trigger(Trigger::new("report", &key, schedule).payload(key.clone())).unwrap();
        ends.insert(key, (second, seconds(now), seconds(end)));
    }

    let triggers = every_page(Query::job("report"), |query| client.triggers(query));
    assert_eq!(triggers.len(), TRIGGERS);
    let occurrences = triggers.into_iter().flat_map(|trigger| {
        let ((second, start, end), first) =
            (ends[&trigger.key], seconds(trigger.next_run.unwrap()));
        assert!(first >= start && first % PERIOD == second, "{trigger:?}");
        (first..=end).step_by(PERIOD as usize).map(move |due| (trigger.key.clone(), due))
    });
    occurrences.collect()
}

fn tally(occurrences: impl IntoIterator<Item = Occurrence>) -> HashMap<Occurrence, usize> {
    let mut counts = HashMap::new();
    occurrences.into_iter().for_each(|it| *counts.entry(it).or_default() += 1);
    counts
}

fn bodies(fleet: &Fleet) -> HashMap<Occurrence, usize> {
    tally(fleet.entries("triggered").iter().map(|entry| {
        let (key, due) = entry.subject.split_once(' ').unwrap();
        (key.into(), due.parse().unwrap())
    }))
}

/// The fleet's own processes must run [`serve`].
pub fn assert_each_occurrence_runs_once(database: &Database, fleet: &Fleet) {
    let client = Jobs::client(Store::open(&database.url).unwrap()).unwrap();
    let expected = set_triggers(&client);
    let await_share = |percent: usize| {
        let goal = expected.len() * percent / 100;
        eventually("more triggers have run", || fleet.entries("triggered").len() >= goal);
    };
    let spawn = |lease: Duration| {
        Process::spawn(fleet.command(&database.url).env(LEASE, lease.as_millis().to_string()))
    };

    let calm = [(); 3].map(|()| spawn(HOUR));
    await_share(30);
    calm.into_iter().for_each(Process::stop);
    assert!(bodies(fleet).values().all(|&runs| runs == 1));

    let spawn = || spawn(Duration::from_secs(3));
    let mut processes = [(); 3].map(|()| spawn());
    for (victim, percent) in [(0, 40), (1, 50), (2, 60)] {
        await_share(percent);
        processes[victim] = spawn();
    }
    await_share(70);
    drop(processes);
    let processes = [(); 3].map(|()| spawn());
    await_share(100);
    let successes = || client.status("report").unwrap().successes;
    eventually("each has an outcome", || successes() >= expected.len() as u64);
    processes.into_iter().for_each(Process::stop);

    let history = every_page(Query::job("report"), |query| client.history(query));
    let recorded = |outcome| {
        let records = history.iter().filter(|record| record.outcome == outcome);
        tally(records.map(|record| (record.key.clone(), seconds(record.due_at))))
    };
    let (succeeded, lost, bodies) =
        (recorded(Outcome::Success), recorded(Outcome::Lost), bodies(fleet));
    for occurrence in &expected {
        assert_eq!(succeeded.get(occurrence), Some(&1), "{occurrence:?}");
        // A body runs again only because a process died before it had recorded the outcome.
        let most = 1 + lost.get(occurrence).unwrap_or(&0);
        assert!((1..=most).contains(&bodies[occurrence]), "{occurrence:?}");
    }
    assert_eq!((succeeded.len(), bodies.len()), (expected.len(), expected.len()));
    let status = client.status("report").unwrap();
    assert_eq!((status.triggers, status.failures), (TRIGGERS as u64, 0));
    println!("{} occurrences, of which {} lost a lease", expected.len(), lost.len());
}
