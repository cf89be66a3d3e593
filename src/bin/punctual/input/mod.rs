//! Reads what the user gives: times, addresses, payloads and answers.

pub mod address;
pub mod confirm;
pub mod payload;
pub mod schedule;
pub mod time;
