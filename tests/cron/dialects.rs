use punctual::{Cron, Dialect};

use crate::{assert_fires, cron};

#[track_caller]
fn assert_same(pairs: &[(&str, &str)]) {
    for (text, plain) in pairs {
        assert_eq!(cron(text), cron(plain), "{text}");
    }
}

#[test]
fn each_dialect_numbers_the_weekdays_in_its_own_way() {
    assert_same(&[
        ("0 9 * * 1-5", "0 9 * * MON-FRI"),
        ("unix: 0 0 9 * * 7", "0 9 * * SUN"),
        ("spring: 0 0 9 * * 0", "0 9 * * SUN"),
        ("spring: 0 0 9 * * 7#2", "0 9 * * SUN#2"),
        ("quartz: 0 0 9 * * 1-5", "0 9 * * SUN-THU"),
        ("0 0 9 ? * 6L *", "0 9 * * FRIL"),
    ]);
}

#[test]
fn weekday_steps_start_and_end_where_each_system_has_them() {
    assert_same(&[
        ("0 9 * * */2", "0 9 * * SUN,TUE,THU,SAT"),
        ("0 9 * * 1-7/2", "0 9 * * MON,WED,FRI,SUN"),
        ("quartz: 0 0 9 ? * */2", "0 9 * * SUN,TUE,THU,SAT"),
        ("quartz: 0 0 9 ? * 2/2", "0 9 * * MON,WED,FRI"),
        ("spring: 0 0 9 * * */2", "0 9 * * MON,WED,FRI,SUN"),
        ("spring: 0 0 9 * * 1/2", "0 9 * * MON,WED,FRI,SUN"),
    ]);
}

#[test]
fn with_both_day_fields_unix_takes_either_and_the_others_need_both() {
    let start = "2025-01-01T00:00Z";
    assert_fires(
        "0 0 13 * FRI",
        start,
        &["2025-01-03T00:00Z", "2025-01-10T00:00Z", "2025-01-13T00:00Z"],
    );
    assert_fires("0 0 */12 * FRI", start, &["2025-04-25T00:00Z", "2025-06-13T00:00Z"]);
    for prefix in ["spring:", "quartz:"] {
        assert_fires(&format!("{prefix} 0 0 0 13 * FRI"), start, &["2025-06-13T00:00Z"]);
    }
}

#[test]
fn six_fields_need_no_prefix_where_the_dialects_that_read_them_agree() {
    assert_same(&[
        ("0 30 9 * * MON-FRI", "30 9 * * 1-5"),
        ("0 30 9 15 * ?", "30 9 15 * *"),
        ("0 30 9 * * 0", "30 9 * * SUN"),
        ("0 30 9 * * 1-7", "30 9 * * *"),
        ("0 30 9 ? * L", "30 9 * * SAT"),
    ]);
}

#[test]
fn ranges_wrap_and_carry_their_step() {
    assert_same(&[
        ("0 22-2/2 * * *", "0 22,0,2 * * *"),
        ("50-10/7 0 * * *", "50,57,4 0 * * *"),
        ("0 0 30-2 NOV-FEB *", "0 0 30,31,1,2 11,12,1,2 *"),
        ("0 0 * * FRI-TUE/2", "0 0 * * FRI,SUN,TUE"),
        ("0 0 * * 7-2", "0 0 * * SUN,MON,TUE"),
        ("0 0 * * MON-SUN", "0 0 * * *"),
        ("0 0 * * 7-0", "0 0 * * SUN"),
    ]);
}

#[test]
fn a_step_may_start_anywhere_and_be_as_long_as_its_field() {
    assert_same(&[("5/15 * * * *", "5,20,35,50 * * * *"), ("*/60 * * * *", "0 * * * *")]);
    assert_fires("0 */24 * * *", "2025-01-01T00:00Z", &["2025-01-02T00:00Z"]);
}

#[test]
fn the_nearest_weekday_stays_in_its_month_and_skips_short_ones() {
    assert_fires("0 0 1W * *", "2025-01-15T00:00Z", &["2025-02-03T00:00Z"]);
    assert_fires("0 0 31W * *", "2025-08-01T00:00Z", &["2025-08-29T00:00Z", "2025-10-31T00:00Z"]);
    assert_fires("0 0 L-1W * *", "2025-08-01T00:00Z", &["2025-08-29T00:00Z", "2025-09-29T00:00Z"]);
    assert_fires("0 0 L-30 * *", "2025-01-15T00:00Z", &["2025-03-01T00:00Z", "2025-05-01T00:00Z"]);
}

#[test]
fn macros_mean_the_same_in_every_dialect() {
    let macros = [
        ("@yearly", "0 0 1 1 *"),
        ("@ANNUALLY", "0 0 1 1 *"),
        ("@monthly", "0 0 1 * *"),
        ("@Weekly", "0 0 * * 0"),
        ("@daily", "0 0 * * *"),
        ("@midnight", "0 0 * * *"),
        ("@hourly", "0 * * * *"),
    ];
    for dialect in [Dialect::Unix, Dialect::Spring, Dialect::Quartz] {
        for (name, fields) in macros {
            assert_eq!(Cron::parse_as(dialect, name).unwrap(), cron(fields));
        }
    }
}

#[test]
fn pasted_text_reads_as_clean_text_does() {
    for pasted in [
        "  30\t3  * *   mon-fri\r\n",
        "30 03 * * Monday-FRIDAY",
        "30 3 ? jan-December mon,tues,wed,thurs,5",
        "\"30 3 * * MON-FRI\"",
        "'30 3 * * MON-FRI' # weekdays",
        "\u{feff}`30 3 * * MON-FRI`",
        "“30\u{a0}3\u{a0}*\u{a0}*\u{a0}MON–FRI”",
        "30 3 * * MON-FRI\u{200b}",
        "UNIX:30 3 * * 1-5",
        "tz=utc 30 3 * * 1-5",
    ] {
        assert_eq!(cron(pasted), cron("30 3 * * MON-FRI"), "{pasted:?}");
    }
}

#[test]
fn a_zone_may_be_given_in_any_of_the_usual_ways() {
    let expected = cron("0 9 * * MON").in_zone("America/New_York").unwrap();
    for text in [
        "CRON_TZ=America/New_York 0 9 * * 1",
        "TZ=america/new_york\t0 9 * * 1",
        "CRON_TZ = \"America/New_York\"\n0 9 * * 1\n",
        "TZ=America/New_York quartz: 0 0 9 ? * 2",
        "quartz: TZ=America/New_York 0 0 9 ? * 2",
    ] {
        assert_eq!(cron(text), expected, "{text:?}");
    }
    assert_eq!(cron("TZ=Asia/Tokyo 0 9 * * 1").in_zone(" AMERICA/NEW_YORK ").unwrap(), expected);
    assert_ne!(cron("0 9 * * MON"), expected);
}

#[test]
fn the_printed_form_carries_the_zone_and_any_prefix_that_it_needs() {
    for (text, printed) in [
        (" 30  3 * * mon-fri", "30 3 * * MON-FRI"),
        ("TZ=europe/berlin @DAILY", "CRON_TZ=Europe/Berlin @daily"),
        ("TZ=UTC unix: 0 9 * * 1", "0 9 * * 1"),
        ("spring: 0 0 9 * * MON", "0 0 9 * * MON"),
        ("Quartz:TZ=Asia/Tokyo 0 0 9 ? * 2", "CRON_TZ=Asia/Tokyo quartz: 0 0 9 ? * 2"),
    ] {
        assert_eq!(cron(text).to_string(), printed);
    }
}

#[test]
fn the_local_zone_follows_the_system_and_prints_as_local() {
    let local = cron("@daily").in_zone("Local");
    let Ok(system) = jiff::tz::TimeZone::try_system() else {
        return assert!(local.unwrap_err().to_string().contains("set TZ"));
    };
    let printed = local.unwrap().to_string();
    assert_eq!(printed, "CRON_TZ=local @daily");
    let midnight = system.to_timestamp(jiff::civil::datetime(2025, 1, 16, 0, 0, 0, 0)).unwrap();
    let before = midnight - jiff::SignedDuration::from_hours(1);
    assert_fires(&printed, &before.to_string(), &[&midnight.to_string()]);
}

#[test]
fn the_longest_expression_still_parses_back_with_a_zone_and_a_prefix() {
    let longest = format!("{}0 0 9 * * 01", "0,".repeat(2042));
    assert_eq!(longest.len(), 4096);
    let parsed = Cron::parse_as(Dialect::Quartz, &longest).unwrap().in_zone("Asia/Tokyo").unwrap();
    assert_eq!(cron(&parsed.to_string()), parsed);
}

#[test]
fn kubernetes_counts_a_stepped_star_as_a_day_field_that_is_set() {
    let kubernetes = Cron::parse_as(Dialect::Kubernetes, "0 0 */10 * SUN").unwrap();
    assert_eq!(kubernetes, cron("0 0 1,11,21,31 * SUN"));
    assert_eq!(cron(&kubernetes.to_string()), kubernetes);
    assert_eq!(cron("0 0 */10 * SUN"), cron("spring: 0 0 0 1,11,21,31 * SUN"));
}
