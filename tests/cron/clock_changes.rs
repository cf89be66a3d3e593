use std::time::Duration;

use crate::{assert_fires, cron, fire_times, time};

#[test]
fn skipped_times_and_the_time_at_the_end_of_the_gap_share_one_run() {
    assert_fires(
        "TZ=Europe/Berlin 0,20,40 2,3 * * *",
        "2025-03-30T00:00+01:00",
        &["2025-03-30T03:00+02:00", "2025-03-30T03:20+02:00"],
    );
}

#[test]
fn a_start_just_before_the_gap_ends_keeps_the_run() {
    let expression = "TZ=Europe/Berlin 30 2 * * *";
    assert_fires(expression, "2025-03-30T01:59:59.999+01:00", &["2025-03-30T03:00+02:00"]);
    assert_fires(expression, "2025-03-30T03:00+02:00", &["2025-03-31T02:30+02:00"]);
}

#[test]
fn a_half_hour_gap_moves_only_the_times_inside_it() {
    assert_fires(
        "TZ=Australia/Lord_Howe 15,45 2 * * *",
        "2024-10-06T00:00+10:30",
        &["2024-10-06T02:30+11:00", "2024-10-06T02:45+11:00", "2024-10-07T02:15+11:00"],
    );
}

#[test]
fn a_skipped_day_runs_its_fixed_time_as_the_next_day_begins() {
    // Samoa went from Thursday 29 December 2011 straight to Saturday the 31st.
    let (thursday, gap_end) = ("2011-12-29T13:00-10:00", "2011-12-31T00:00+14:00");
    assert_fires("TZ=Pacific/Apia 0 12 * * *", thursday, &[gap_end, "2011-12-31T12:00+14:00"]);
    assert_fires("TZ=Pacific/Apia 0 12 * * FRI", thursday, &[gap_end, "2012-01-06T12:00+14:00"]);
    assert_fires("TZ=Pacific/Apia @daily", thursday, &[gap_end, "2012-01-01T00:00+14:00"]);
    assert_fires("TZ=Pacific/Apia 0 * * * FRI", thursday, &["2012-01-06T00:00+14:00"]);
}

#[test]
fn a_repeated_day_runs_a_fixed_time_once_and_a_starred_one_twice() {
    // Kwajalein went back 23 hours at the end of 30 September 1969.
    let start = "1969-09-30T11:00+11:00";
    let first_pass = "1969-09-30T12:00+11:00";
    assert_fires("TZ=Pacific/Kwajalein 0 12 * * *", start, &[first_pass, "1969-10-01T12:00-12:00"]);
    assert_fires(
        "TZ=Pacific/Kwajalein */60 12 * * *",
        start,
        &[first_pass, "1969-09-30T12:00-12:00"],
    );
}

#[test]
fn a_fixed_time_does_not_fire_when_the_search_starts_in_the_second_pass() {
    assert_fires(
        "TZ=Europe/Berlin 30 2 * * *",
        "2025-10-26T02:10+01:00",
        &["2025-10-27T02:30+01:00"],
    );
}

#[test]
fn the_last_time_of_a_schedule_still_has_its_second_pass() {
    let cron = cron("TZ=Europe/Berlin 0 */60 2 26 10 ? 2025");
    let found: Vec<_> = fire_times(&cron, time("2025-01-01T00:00Z")).collect();
    assert_eq!(found, [time("2025-10-26T02:00+02:00"), time("2025-10-26T02:00+01:00")]);
}

#[test]
fn every_second_fires_every_second_through_both_changes() {
    let cron = cron("TZ=Europe/Berlin * * * * * *");
    for start in ["2025-03-30T00:59Z", "2025-10-26T00:59Z"].map(time) {
        let every_second = (1..=120).map(|seconds| start + Duration::from_secs(seconds));
        assert!(fire_times(&cron, start).take(120).eq(every_second));
    }
}

#[test]
fn times_that_the_zone_skips_every_year_end_the_search() {
    let in_the_gap = cron("TZ=Europe/Berlin * 2 * MAR SUNL");
    assert_eq!(in_the_gap.next_after(time("2025-01-01T00:00Z")), None);
}

#[test]
fn an_offset_with_seconds_is_kept() {
    assert_fires("TZ=Africa/Monrovia @daily", "1960-06-01T12:00Z", &["1960-06-02T00:44:30Z"]);
}

#[test]
fn an_hour_field_that_steps_by_one_from_zero_loses_no_hour() {
    for text in
        ["spring: 0 0/5 0/1 * * ?", "0 0/5 0/1 * * ?", "quartz: 0 /5 /1 * * ?", "0/5 0/1 * * *"]
    {
        let expression = format!("TZ=Europe/Berlin {text}");
        assert_fires(&expression, "2025-10-26T00:55Z", &["2025-10-26T01:00Z"]);
    }
}
