//! The dashboard, through HTTP requests and through a browser.

#[macro_use]
mod backing;

mod access;
mod actions;
mod backfills;
#[cfg(unix)]
mod browser;
mod causes;
mod forms;
mod groups;
mod headers;
mod lists;
mod long_runs;
mod next_runs;
mod pages;
mod pause_of_all;
#[cfg(unix)]
#[path = "../support/postgres.rs"]
mod postgres;
mod prefixes;
mod site;
mod stale_pages;
mod stored_text;
mod stuck_runs;
