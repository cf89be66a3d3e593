//! Any text is refused with a short message, or prints back to an equal schedule with the same
//! short description and the same runs, in order.
#![no_main]

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use libfuzzer_sys::fuzz_target;
use punctual::{ErrorKind, Schedule};

fuzz_target!(|data: &[u8]| {
    let schedule = match String::from_utf8_lossy(data).parse::<Schedule>() {
        Ok(schedule) => schedule,
        Err(error) => {
            assert!(error.to_string().len() < 3000);
            return assert_eq!(error.kind(), ErrorKind::InvalidSchedule);
        }
    };
    let printed = schedule.to_string();
    let reread: Schedule = printed.parse().expect("the printed form parses");
    assert_eq!(reread, schedule);
    assert_eq!(reread.to_string(), printed);

    let description = schedule.describe();
    assert!(description.len() < 3000);
    assert_eq!(reread.describe(), description);

    let start = UNIX_EPOCH + Duration::from_secs(1_800_000_000);
    let runs: Vec<SystemTime> = schedule.upcoming(start).take(4).collect();
    assert!(runs.iter().all(|&run| run >= start) && runs.is_sorted_by(|a, b| a < b));
    assert!(reread.upcoming(start).take(4).eq(runs));
});
