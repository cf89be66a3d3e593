use punctual::{Cron, Dialect, Error, ErrorKind};

use crate::cron;

#[track_caller]
fn assert_says(result: Result<Cron, Error>, words: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidSchedule);
    for word in words {
        assert!(error.to_string().contains(word), "no {word:?} in: {error}");
    }
}

#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (text, cause) in cases {
        assert_says(text.parse(), &[cause]);
    }
}

#[test]
fn ambiguous_six_fields_show_each_reading_and_the_prefixes() {
    assert_says("0 0 9 * * 1".parse(), &["Unix reads MON", "Quartz reads SUN", "names", "quartz:"]);
    assert_says("0 0 9 ? * 6#3".parse(), &["Spring reads SAT#3", "Quartz reads FRI#3"]);
    assert_says("0 0 9 13 * FRI".parse(), &["also every FRI", "only if it is FRI", "spring:"]);
    assert_refused(&[("0 0 9 * * */2", "ambiguous"), ("0 0 9 30 2 MON", "ambiguous")]);
}

#[test]
fn a_step_longer_than_its_field_points_to_a_period() {
    assert_refused(&[
        ("*/90 * * * *", "every 90m"),
        ("0/61 * * * * ?", "every 61s"),
        ("0 */36 * * *", "every 36h"),
        ("0 0 */45 * *", "every 45d"),
        ("0 0 * * */14", "every 14d"),
        ("0 0 1 */13 *", "longer than the field"),
        ("*/99999999999999999999 * * * *", "longer than the field"),
    ]);
}

#[test]
fn a_unix_weekday_step_needs_a_range() {
    assert_refused(&[("0 0 * * 1/2", "systems disagree"), ("0 0 * * MON/2", "systems disagree")]);
}

#[test]
fn special_items_are_refused_where_they_have_no_meaning() {
    assert_refused(&[
        ("0 0 * * L", "L needs a weekday"),
        ("0 0 * * MON-FRI#2", "one weekday"),
        ("0 0 * * 1W", "W goes in the day of month"),
        ("0 0 1-5W * *", "W needs one day"),
        ("0 0 1#2 * *", "# goes in the day of week"),
        ("0 0 ?,1 * *", "stand alone"),
        ("0 0 L/2 * *", "misplaced"),
        ("H * * * *", "jitter"),
        ("/5 * * * *", "\"*/5\""),
        ("+5 * * * *", "not a number"),
        ("0 0 0 1 1 ? 1969", "1970-9999"),
    ]);
}

#[test]
fn a_mistake_in_the_whole_line_is_named_as_such() {
    assert_refused(&[
        ("@reboot", "when the program starts"),
        ("@every 5m", "Schedule"),
        (
            "0 3 * * * root run-parts /etc/cron.daily",
            "\"root run-parts /etc/cron.daily\" looks like a command",
        ),
        ("0 3 * * * ./backup.sh", "looks like a command"),
        ("@daily /usr/bin/backup", "looks like a command"),
        ("0 0 3 * * FUN", "unknown name"),
        ("0 0 3 ? * MO-FR", "unknown name for the day of week"),
        ("0 9, 17 * * *", "space"),
        ("0 9 * * MON - FRI", "space"),
        ("*/5 ****", "spaces between"),
        ("0 12 * * ? *", "EventBridge"),
        ("vixie: 0 3 * * *", "unknown dialect"),
        ("0 0 0 1 1 ? 2030 1", "too many fields"),
    ]);
}

#[test]
fn nothing_that_may_be_part_of_the_expression_is_taken_for_a_comment() {
    assert_refused(&[("0 0 * * MON #2", "space splits one field")]);
    assert!("0 3 * * * # one\n0 4 * * *".parse::<Cron>().is_err());
}

#[test]
fn a_dialect_refuses_the_forms_of_another() {
    assert_says(Cron::parse_as(Dialect::Spring, "0 3 * * *"), &["too few", "Spring has six"]);
    assert_says(Cron::parse_as(Dialect::Spring, "0 0 3 * * ? 2030"), &["too many"]);
    assert_says(Cron::parse_as(Dialect::Unix, "quartz: 0 0 3 ? * 1"), &["Unix already"]);
}

#[test]
fn a_zone_must_be_known_and_given_once() {
    for zone in ["Europe/Berlinn", "", "UTC+2", "Etc/Unknown", "Europe"] {
        assert_says(cron("@daily").in_zone(zone), &["unknown time zone", "IANA"]);
    }
    assert_refused(&[
        ("TZ=Mars/Olympus @daily", "unknown time zone"),
        ("TZ=UTC TZ=UTC @daily", "twice"),
        ("TZ=UTC", "empty"),
    ]);
}

#[test]
fn a_zone_that_skips_every_time_of_the_expression_is_refused() {
    assert_says(cron("0 * 2 30 3 ? 2025").in_zone("Europe/Berlin"), &["never fires", "Berlin"]);
}

#[test]
fn text_over_four_kibibytes_is_refused_and_not_repeated_in_full() {
    for text in [format!("{}0 * * * *", "0,".repeat(2044)), format!("{:4097}", "* * * * *")] {
        let message = text.parse::<Cron>().unwrap_err().to_string();
        assert!(message.contains("4 KiB") && message.len() < 200, "{message}");
    }
}
