//! Stored timers after a correction of the database's clock, or a change of a zone's rules.

use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use punctual::{Job, JobStatus, MissedRuns, Schedule};

use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::Member;
use crate::harness::{DAY, Database, HOUR, Replica, deploy};

on_each_database![
    children run serve;
    a_timer_from_a_clock_that_was_years_ahead_is_corrected_at_a_restart,
    a_timer_from_a_clock_that_was_years_ahead_is_corrected_by_a_running_replica,
    a_clock_that_was_decades_behind_for_a_while_starts_no_flood,
    a_restart_in_another_local_zone_moves_the_next_run,
    a_restart_under_new_zone_rules_moves_the_next_run,
    a_new_zone_repeats_no_run_of_the_same_day,
    a_new_zone_loses_no_run_whose_new_time_has_passed,
];

const DECADE: Duration = Duration::from_secs(3_650 * 24 * 3_600);
const SCHEDULE: &str = "PUNCTUAL_TEST_SCHEDULE";

/// Daily, and half a day from now, so that no run is due within a test.
fn daily_schedules() -> [Schedule; 3] {
    let cron = daily_at("UTC", whole_minute() + HOUR * 12).parse().unwrap();
    [cron, Schedule::fixed_rate(DAY), Schedule::fixed_delay(DAY)]
}

#[track_caller]
fn await_run_within_a_day(replica: &Replica) {
    let is_near = |time| time <= SystemTime::now() + DAY;
    replica.await_status("report", |status| status.next_run.is_some_and(is_near));
}

fn a_timer_from_a_clock_that_was_years_ahead_is_corrected_at_a_restart(database: &Database) {
    for schedule in daily_schedules() {
        deploy(database, schedule.clone());
        database.set_clock_back(DECADE);
        let replica = Replica::start(&database.url);
        replica.recurring("report", schedule);
        await_run_within_a_day(&replica);
        replica.remove("report").unwrap();
    }
}

fn a_timer_from_a_clock_that_was_years_ahead_is_corrected_by_a_running_replica(
    database: &Database,
) {
    let replica = Replica::with_lease(&database.url, 2, Duration::from_secs(2));
    for schedule in daily_schedules() {
        replica.recurring("report", schedule);
        database.set_clock_back(DECADE);
        await_run_within_a_day(&replica);
        replica.remove("report").unwrap();
    }
}

fn a_clock_that_was_decades_behind_for_a_while_starts_no_flood(database: &Database) {
    for schedule in daily_schedules().map(|it| it.missed_runs(MissedRuns::CatchUp)) {
        deploy(database, schedule.clone());
        database.set_clock_back(DECADE * 5);
        let replica = Replica::start(&database.url);
        let runs = replica.recurring("report", schedule);
        replica.catch_up();

        database.let_pass(DECADE * 5);
        replica.catch_up();
        replica.await_status("report", |status| status.next_run > Some(SystemTime::now()));
        await_run_within_a_day(&replica);
        assert_eq!(runs.so_far().len(), 0);
        replica.remove("report").unwrap();
    }
}

fn serve(member: &'static Member) {
    let report = Job::recurring("report", env::var(SCHEDULE).unwrap().parse().unwrap(), |_| Ok(()));
    member.serve(1, member.store(), |jobs| jobs.add(report).unwrap());
}

fn minutes_of(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap().as_secs() / 60
}

fn whole_minute() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(minutes_of(SystemTime::now()) * 60)
}

/// Fires daily when the clocks of `zone` show what those of UTC show at `time`.
fn daily_at(zone: &str, time: SystemTime) -> String {
    let minutes = minutes_of(time);
    format!("CRON_TZ={zone} {} {} * * *", minutes % 60, minutes / 60 % 24)
}

/// One daily job, in processes that each find other rules for its zone.
struct Daily<'a> {
    database: &'a Database,
    observer: Replica,
    schedule: String,
}

impl<'a> Daily<'a> {
    const MOVABLE: &'static str = "Europe/Lisbon";

    fn new(database: &'a Database, zone: &str, time: SystemTime) -> Self {
        Self { database, observer: Replica::start(&database.url), schedule: daily_at(zone, time) }
    }

    /// Runs a process in which `local` and [`Self::MOVABLE`] are this many hours behind UTC, until
    /// the job's next run is at `expected`.
    #[track_caller]
    fn assert_next_run(&self, hours_behind: i32, expected: SystemTime) {
        let zones = tempfile::tempdir().unwrap();
        let rules = zones.path().join(Self::MOVABLE);
        fs::create_dir(rules.parent().unwrap()).unwrap();
        fs::copy(format!("/usr/share/zoneinfo/Etc/GMT{hours_behind:+}"), &rules).unwrap();

        let fleet = Fleet::new(HOUR);
        let mut command = fleet.command(&self.database.url);
        command.env(SCHEDULE, &self.schedule).env("TZDIR", zones.path());
        let process = Process::spawn(command.env("TZ", format!("ZONE{hours_behind}")));
        fleet.await_ready(&process);
        // A claim moves the next run at once, and stopping would give that claim back unstarted.
        let has_settled = |it: &JobStatus| it.next_run == Some(expected) && it.running == 0;
        self.observer.await_status("report", has_settled);
        process.stop();
    }

    fn runs(&self) -> u64 {
        self.observer.status("report").unwrap().successes
    }
}

fn assert_next_run_follows(database: &Database, zone: &str) {
    let time = whole_minute() + HOUR * 6;
    let daily = Daily::new(database, zone, time);
    daily.assert_next_run(0, time);
    daily.assert_next_run(2, time + HOUR * 2);
    daily.assert_next_run(-1, time - HOUR);
    assert_eq!(daily.runs(), 0);
}

fn a_restart_in_another_local_zone_moves_the_next_run(database: &Database) {
    assert_next_run_follows(database, "local");
}

fn a_restart_under_new_zone_rules_moves_the_next_run(database: &Database) {
    assert_next_run_follows(database, Daily::MOVABLE);
}

fn a_new_zone_repeats_no_run_of_the_same_day(database: &Database) {
    let time = whole_minute() - HOUR;
    let daily = Daily::new(database, "local", time);
    daily.assert_next_run(0, time + DAY);
    database.let_pass(DAY);
    daily.assert_next_run(0, time + DAY);
    assert_eq!(daily.runs(), 1);

    // Here today's time is still an hour away.
    daily.assert_next_run(2, time + DAY + HOUR * 2);
    assert_eq!(daily.runs(), 1);
}

fn a_new_zone_loses_no_run_whose_new_time_has_passed(database: &Database) {
    let time = whole_minute() + HOUR;
    let daily = Daily::new(database, "local", time);
    daily.assert_next_run(0, time);

    // Here today's time was an hour ago.
    daily.assert_next_run(-2, time + DAY - HOUR * 2);
    assert_eq!(daily.runs(), 1);
}
