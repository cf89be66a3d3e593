//! Ends a backfill at the present, when this machine's clock may be ahead of the store's.
//!
//! The command line compiles this file too, so it must use nothing else from the library.

use std::fmt::Display;
use std::time::SystemTime;

/// The store's time follows these words in the refusal of a range that ends in the future.
const BEFORE_THE_TIME: &str = "the store's present time, ";

/// Calls `backfill` with `now` as its end. If the store has not reached that time, calls it again
/// with the store's own, which the public API gives nowhere but in that refusal.
pub(crate) fn until_now<E: Display>(
    now: SystemTime,
    backfill: impl Fn(SystemTime) -> Result<u64, E>,
) -> Result<u64, E> {
    backfill(now).or_else(|refusal| match store_time_in(&refusal.to_string()) {
        Some(store_time) if store_time < now => backfill(store_time),
        _ => Err(refusal),
    })
}

fn store_time_in(refusal: &str) -> Option<SystemTime> {
    let (_, time) = refusal.rsplit_once(BEFORE_THE_TIME)?;
    humantime::parse_rfc3339(time).ok()
}
