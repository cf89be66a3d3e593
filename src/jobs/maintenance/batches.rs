//! Changing any number of rows in short transactions, so that other work goes on meanwhile.

use std::thread;
use std::time::{Duration, Instant};

use crate::error::Error;

const FIRST_SIZE: usize = 100;
const LARGEST_SIZE: usize = 5000;
/// How long one batch should hold its locks. On SQLite that is the whole file.
const BATCH_TIME: Duration = Duration::from_millis(40);

/// Calls `batch` with a number of rows until it handles fewer.
pub(crate) fn in_batches(
    mut batch: impl FnMut(usize) -> Result<usize, Error>,
) -> Result<(), Error> {
    let mut size = FIRST_SIZE;
    loop {
        let began = Instant::now();
        if batch(size)? < size {
            return Ok(());
        }
        let took = began.elapsed();
        size = if took < BATCH_TIME { size * 2 } else { size * 2 / 3 }
            .clamp(FIRST_SIZE / 4, LARGEST_SIZE);
        // Other processes poll for SQLite's lock, and need a gap in which to find it free.
        thread::sleep(took / 8);
    }
}
