//! The requests that change something, and the forms and questions that come before them.

pub(super) mod abandon;
pub(super) mod confirm;
mod edit;
pub(super) mod job;
pub(super) mod one_shots;
mod payload_field;
mod report;
pub(super) mod reschedule;
mod schedule_field;
mod selection;
pub(super) mod trigger;
pub(super) mod trigger_form;
