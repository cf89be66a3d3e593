//! What templates show, as plain values.

pub(super) mod backfill;
pub(super) mod button;
pub(super) mod diagnosis;
pub(super) mod escape;
pub(super) mod format;
pub(super) mod group;
pub(super) mod group_cause;
pub(super) mod hold;
pub(super) mod job_state;
pub(super) mod progress;
mod progress_format;
pub(super) mod runs;
pub(super) mod schedule;
pub(super) mod status;
pub(super) mod time;
mod time_format;
pub(super) mod typed_time;

// The command line compiles some of these files, and gives them the library under the same name.
use crate as library;
