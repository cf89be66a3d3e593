//! Reads what the user gives: times, addresses, headers, payloads and answers.

pub mod address;
pub mod confirm;
pub mod header;
pub mod payload;
pub mod schedule;
pub mod time;
// Compiling the dashboard's file again shares it without making it part of the public API.
#[path = "../../../dashboard/view/typed_time.rs"]
mod typed_time;
