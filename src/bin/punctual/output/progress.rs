//! Shows that a slow call is still working.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

const QUIET_AT_FIRST: Duration = Duration::from_secs(1);

/// Makes `call`, and meanwhile counts the seconds on standard error after `activity`.
pub fn while_showing<T>(activity: &str, call: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_working, ended) = mpsc::channel();
        scope.spawn(move || count_seconds(activity, &ended));
        call()
    })
}

fn count_seconds(activity: &str, ended: &Receiver<()>) {
    let (start, mut stderr) = (Instant::now(), io::stderr());
    // A terminal has one line that is rewritten, and a log gets a line now and then.
    let (end_of_line, interval) = if stderr.is_terminal() { ('\r', 1) } else { ('\n', 10) };
    let (mut wait, mut line) = (QUIET_AT_FIRST, String::new());
    while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        line = format!("{activity}... {}s", start.elapsed().as_secs());
        let _ = write!(stderr, "{line}{end_of_line}");
        wait = Duration::from_secs(interval);
    }
    if stderr.is_terminal() && !line.is_empty() {
        let _ = write!(stderr, "{}\r", " ".repeat(line.len()));
    }
}
