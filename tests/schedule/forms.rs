//! The forms that people type or paste, from a table.

use punctual::{Cron, ErrorKind, Schedule};

use crate::{schedule, time};

fn fault_in(text: &str, expected: &str) -> Option<String> {
    match (text.parse::<Schedule>(), expected.strip_prefix("refused: ")) {
        (Ok(parsed), None) => {
            let runs = |schedule: Schedule| {
                let times = schedule.upcoming(time("2027-01-01T00:00:10Z")).take(120);
                (times.collect::<Vec<_>>(), schedule.zone().map(str::to_owned))
            };
            assert_eq!(schedule(&parsed.to_string()), parsed);
            (runs(parsed.clone()) != runs(schedule(expected))).then(|| format!("read as {parsed}"))
        }
        (Err(error), Some(words)) => {
            assert_eq!(error.kind(), ErrorKind::InvalidSchedule);
            let message = error.to_string();
            // The message repeats the text first, which must not count.
            let (_, cause) = message.split_once("\": ").unwrap();
            let holds = |word: &str| match word.strip_prefix('!') {
                Some(absent) => !cause.contains(absent),
                None => cause.contains(word),
            };
            (!words.split('|').all(holds)).then_some(message)
        }
        (outcome, _) => Some(format!("{:?}", outcome.map(|parsed| parsed.to_string()))),
    }
}

#[test]
fn every_listed_text_fires_as_stated_or_is_refused_with_its_cause() {
    let rows = include_str!("../data/schedule_text.tsv").lines().skip(1);
    let rows: Vec<_> = rows.map(|row| row.split_once('\t').unwrap()).collect();
    assert!(rows.len() > 190);
    let fault = |&(text, expected)| Some(format!("{text}: {}", fault_in(text, expected)?));
    let faults: Vec<_> = rows.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn other_forms_print_as_plain_cron() {
    for (text, printed) in [
        ("weekdays at 9:30 europe/berlin", "CRON_TZ=Europe/Berlin 30 9 * * MON-FRI"),
        ("Daily", "@daily"),
        ("cron(0 3 ? * 2 *)", "0 0 3 ? * 2 *"),
        ("kubernetes: 0 0 */10 * SUN", "kubernetes: 0 0 */10 * SUN"),
        ("kubernetes: 0 0 * * SUN", "0 0 * * SUN"),
    ] {
        assert_eq!(text.parse::<Cron>().unwrap().to_string(), printed);
    }
}

#[test]
fn a_day_with_no_time_is_still_a_period() {
    assert_eq!(schedule("every day").to_string(), "every 1d");
    assert_eq!(schedule("every week").to_string(), "every 7d");
}
