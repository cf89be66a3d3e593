//! What both tools conclude from the library's answers. Compiling the dashboard's files again shares
//! them without making them part of the public API.

#[path = "../../dashboard/view/group_cause.rs"]
pub mod group_cause;
#[path = "../../dashboard/view/job_state.rs"]
pub mod job_state;

use punctual as library;
