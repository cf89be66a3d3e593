//! The dashboard, through HTTP requests and through a browser.

mod access;
mod actions;
#[cfg(unix)]
mod browser;
mod forms;
mod pages;
#[cfg(all(unix, feature = "postgres"))]
#[path = "../support/postgres.rs"]
mod postgres;
mod site;
mod stored_text;
#[cfg(unix)]
mod webdriver;
