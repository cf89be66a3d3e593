//! Any text is refused or prints back with the same short description, and its fire times are in
//! order from any start.
//!
//! The input is a byte for the dialect, one for the zone, nine for the start, and then the text.
#![no_main]

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use libfuzzer_sys::fuzz_target;
use punctual::{Cron, Dialect, ErrorKind, Schedule};

const DIALECTS: [Dialect; 4] =
    [Dialect::Unix, Dialect::Spring, Dialect::Quartz, Dialect::Kubernetes];
const ZONES: [&str; 6] = [
    "Europe/Berlin",
    "America/Havana",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Pacific/Kwajalein",
    "Africa/Casablanca",
];

fuzz_target!(|data: &[u8]| {
    let Some((&[dialect, zone, scale, ref seconds @ ..], text)) = data.split_first_chunk::<11>()
    else {
        return;
    };
    let text = String::from_utf8_lossy(text);
    let parsed = match DIALECTS.get(usize::from(dialect % 8)) {
        Some(&dialect) => Cron::parse_as(dialect, &text),
        None => text.parse(),
    };
    let zoned = parsed.and_then(|cron| match ZONES.get(usize::from(zone % 8)) {
        Some(zone) => cron.in_zone(zone),
        None => Ok(cron),
    });
    let cron = match zoned {
        Ok(cron) => cron,
        Err(error) => return assert_eq!(error.kind(), ErrorKind::InvalidSchedule),
    };

    let reread: Cron = cron.to_string().parse().expect("the printed form parses");
    assert_eq!(reread, cron);
    assert_eq!(reread.to_string(), cron.to_string());
    let description = Schedule::cron(cron.clone()).describe();
    assert!(description.len() < 3000);
    assert_eq!(Schedule::cron(reread).describe(), description);

    let seconds = i64::from_le_bytes(*seconds) >> (scale % 64);
    let shift = if seconds < 0 { SystemTime::checked_sub } else { SystemTime::checked_add };
    let distance = Duration::new(seconds.unsigned_abs(), u32::from(scale / 64) * 333_333_333);
    if let Some(start) = shift(&UNIX_EPOCH, distance) {
        check_order(&cron, start);
    }
});

fn check_order(cron: &Cron, mut after: SystemTime) {
    for _ in 0..4 {
        let Some(next) = cron.next_after(after) else { return };
        let gap = next.duration_since(after).expect("a fire time is not before its start");
        assert!(!gap.is_zero());
        // Every start within the gap must find the same time, or one search missed a run.
        for start in [after + gap / 2, next - Duration::from_nanos(1)] {
            assert_eq!(cron.next_after(start), Some(next), "{cron} after {start:?}");
        }
        after = next;
    }
}
