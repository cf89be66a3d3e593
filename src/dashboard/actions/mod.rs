//! The requests that change something, and the forms and questions that come before them.

pub(super) mod confirm;
pub(super) mod job;
pub(super) mod one_shots;
mod report;
pub(super) mod reschedule;
mod schedule_field;
pub(super) mod trigger;
pub(super) mod trigger_form;
