use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use punctual::{MissedRuns, Schedule};

use crate::{assert_refused, schedule};

fn every(seconds: u64) -> Schedule {
    Schedule::fixed_rate(Duration::from_secs(seconds))
}

#[track_caller]
fn assert_all_mean(expected: Schedule, texts: &[&str]) {
    for text in texts {
        assert_eq!(schedule(text), expected, "{text:?}");
    }
}

#[test]
fn a_period_may_be_written_as_people_type_it() {
    assert_all_mean(
        every(5400),
        &[
            "every 90m",
            "@every 1h30m",
            "90m",
            "1.5h",
            "Every 90 Minutes",
            "EVERY 1H 30MIN",
            "every 1 hour and 30 minutes",
            "1 hour, 30 mins",
            "1 h 29 m 60 s",
            "1h 29m 59s 999ms 1000us",
            " \tevery\u{a0}90m\r\n",
            "\"every 90m\"",
            "every 90m # twice in three hours",
            "every 90m;",
        ],
    );
    assert_all_mean(every(3600), &["every hour", "Every Hour", "every 1 hour"]);
    assert_all_mean(
        Schedule::fixed_rate(Duration::from_millis(500)),
        &[
            "500MS",
            ".5s",
            "500 milliseconds",
            "500000 Microseconds",
            "500000µs",
            "500000μs",
            "500000000 nanoseconds",
        ],
    );
}

#[test]
fn after_each_run_makes_it_a_fixed_delay() {
    assert_all_mean(
        Schedule::fixed_delay(Duration::from_secs(300)),
        &["5m after each run", "5 Minutes  After Each Run", "every 5m after each run"],
    );
}

#[test]
fn modifiers_come_in_any_order_and_spelling() {
    let expected = every(300)
        .jitter(Duration::from_secs(30))
        .first_after(Duration::ZERO)
        .missed_runs(MissedRuns::CatchUp);
    assert_all_mean(
        expected,
        &[
            "every 5m; jitter 30s; first after 0s; missed catch-up",
            "5m;MISSED Catch Up;First After 0;Jitter 30 seconds",
            "5m ; jitter=30s ; first_after: 0s ; missed_runs = CatchUp",
        ],
    );
    assert_all_mean(every(300), &["5m; missed run-once", "5m; jitter 0s"]);
    assert_all_mean(every(300).missed_runs(MissedRuns::Skip), &["5m; missed skip"]);
    assert_all_mean(
        every(300).first_after(Duration::from_secs(31_557_600)),
        &["5m; first after 1 year"],
    );
}

#[test]
fn a_period_that_is_empty_zero_or_ambiguous_is_refused_with_its_cause() {
    assert_refused(&[
        ("", "empty"),
        ("every", "missing"),
        ("every 0s", "zero"),
        ("0", "zero"),
        ("0m after each run", "zero"),
        ("every 5", "no unit"),
        ("1h 30", "no unit"),
        ("every 5M", "minutes or months"),
        ("1H30M", "minutes or months"),
        ("every month", "cron"),
        ("every 2 Years", "cron"),
        ("1y after each run", "cron"),
        ("every 1 5m", "space inside"),
        ("1 000 000 ms", "space inside"),
        ("1. 5h", "space inside"),
        ("1,5h", "separator"),
        ("1.2.3s", "not a number"),
        ("every 1:30", "clock time"),
        ("every -5m", "negative"),
        ("every 5 fortnights", "unknown unit"),
        ("every minutes", "not a duration"),
        ("every 0.5ns", "too fine"),
    ]);
}

#[test]
fn a_duration_that_overflows_is_refused_without_a_panic() {
    assert_refused(&[
        ("18446744073709551615s 1000000000ns", "too large"),
        ("1s; jitter 18446744073709551615s 1000000000ns", "too large"),
        ("18446744073709551616s", "too large"),
        ("18446744073709551615w", "too large"),
        (&format!("every {}", "1s".repeat(2046)), "4 KiB"),
    ]);
}

#[test]
fn a_bad_modifier_is_named() {
    assert_refused(&[
        ("5m; jiter 3s", "unknown modifier"),
        ("5m; jitter", "after \"jitter\", a duration is missing"),
        ("5m; jitter -3s", "negative"),
        ("5m; first after 3", "no unit"),
        ("5m; missed all", "catch-up, run-once or skip"),
        ("5m; jitter 1s; jitter 2s", "twice"),
        ("5m; start within 0s", "skip every run"),
        ("every 5m jitter 3s", "\";\""),
        ("5m, first after 3s", "\";\""),
    ]);
}

/// Stores hold this text, so a change here is a change of their format.
#[test]
fn the_printed_form_is_fixed() {
    for text in [
        "every 5m",
        "every 400d 1h 2m 3s 4ms 5us 6ns",
        "1h 30m after each run",
        "every 1s; jitter 30ms; first after 0s; missed catch-up",
        "every 7d; missed skip",
        "every 7d; missed skip; start within 1h",
        #[cfg(feature = "cron")]
        "CRON_TZ=Europe/Berlin quartz: 0 30 3 ? * 2-6; jitter 1m",
    ] {
        assert_eq!(schedule(text).to_string(), text);
    }
}

#[test]
#[cfg(feature = "cron")]
fn cron_text_is_told_from_a_period() {
    for text in [
        "30 3 * * MON-FRI",
        "0 0 1 1 MON",
        "0 0 1 JAN 1",
        "@daily",
        "CRON_TZ=Europe/Berlin @daily",
        "spring:0 0 0 1 1 1",
    ] {
        let expected = Schedule::cron(text.parse().unwrap());
        assert_eq!(schedule(text), expected);
        assert_eq!(
            schedule(&format!("'{text} ; missed skip'")),
            expected.missed_runs(MissedRuns::Skip)
        );
    }
    assert_refused(&[
        ("0 25 * * *", "hour field"),
        ("0 0 1 1", "too few fields"),
        ("TZ=Europe/Berlin every 5m", "no zone"),
        ("0 3 * * * jitter 5m", "\";\""),
    ]);
}

#[test]
#[cfg(not(feature = "cron"))]
fn cron_text_names_the_missing_feature() {
    assert_refused(&[
        ("30 3 * * *", "\"cron\" feature"),
        ("@daily; jitter 1s", "\"cron\" feature"),
        ("every day at 3am", "\"cron\" feature"),
        ("PT5M", "\"cron\" feature"),
        ("every 5m; until 2027-06-30", "\"cron\" feature"),
    ]);
}

fn duration() -> impl Strategy<Value = Duration> {
    prop_oneof![
        any::<Duration>(),
        (0..100_000u64).prop_map(Duration::from_secs),
        select(vec![Duration::ZERO, Duration::MAX])
    ]
}

fn timing() -> impl Strategy<Value = Schedule> {
    let period = || duration().prop_map(|period| period.max(Duration::from_nanos(1)));
    let periods = prop_oneof![
        period().prop_map(Schedule::fixed_rate),
        period().prop_map(Schedule::fixed_delay)
    ];
    #[cfg(feature = "cron")]
    let periods = periods.boxed().prop_union(
        select(vec!["@weekly", "TZ=Asia/Tokyo 0 0 1 1 1", "unix: 1 2 3 4 5 6#2"])
            .prop_map(schedule)
            .boxed(),
    );
    periods
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_schedule_parses_back_from_its_text(
        timing in timing(),
        jitter in duration(),
        first_after in prop::option::of(duration()),
        policy in select(vec![MissedRuns::CatchUp, MissedRuns::RunOnce, MissedRuns::Skip]),
    ) {
        let built = first_after.into_iter().fold(timing.jitter(jitter).missed_runs(policy), Schedule::first_after);
        prop_assert_eq!(schedule(&built.to_string()), built);
    }
}
