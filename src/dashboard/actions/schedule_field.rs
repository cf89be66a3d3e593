//! A form's schedule, and the preview of what it means.

use http::StatusCode;

use super::edit::Edit;
use crate::dashboard::view::format::{quoted, sentence};
use crate::dashboard::view::schedule::SchedulePreview;
use crate::dashboard::web::digest::version_of;
use crate::dashboard::web::problem::Problem;
use crate::dashboard::web::visit::Visit;
use crate::schedule::Schedule;

#[derive(Default)]
pub(super) struct ScheduleField {
    /// As it was typed.
    pub text: String,
    /// The version of the stored schedule that saving may replace.
    pub version: Option<String>,
    pub schedule: Option<Schedule>,
    pub preview: Option<SchedulePreview>,
    pub error: Option<String>,
}

impl ScheduleField {
    /// For a form that has just been opened on a stored schedule.
    pub fn showing(text: String, visit: &Visit) -> Self {
        Self { version: Some(version_of(&text)), ..Self::parse(text, visit) }
    }

    pub fn submitted(visit: &Visit) -> Self {
        let text = visit.form.get("schedule").unwrap_or_default().to_owned();
        let version = visit.form.get("schedule_version").map(str::to_owned);
        Self { version, ..Self::parse(text, visit) }
    }

    /// Its preview is that of a schedule which starts now.
    fn parse(text: String, visit: &Visit) -> Self {
        let refused = |cause: &str| Self { error: Some(sentence(cause)), ..Self::default() };
        let field = match text.parse::<Schedule>() {
            Err(error) => refused(&error.to_string()),
            Ok(schedule) if schedule.upcoming(visit.now).next().is_none() => {
                refused("this schedule has no run to come; check its end date")
            }
            Ok(schedule) => Self {
                preview: Some(SchedulePreview::new(
                    &schedule,
                    schedule.upcoming(visit.now),
                    visit.now,
                )),
                schedule: Some(schedule),
                ..Self::default()
            },
        };
        Self { text, ..field }
    }

    /// Adds to the preview why its runs will not come.
    pub fn warn(&mut self, warning: Option<String>) {
        self.preview = self.preview.take().map(|preview| preview.with_warning(warning));
    }

    /// The schedule, if it is valid and the form was sent to save it rather than to preview it.
    pub fn to_save(&self, visit: &Visit) -> Option<Schedule> {
        if visit.form.get("preview").is_some() { None } else { self.schedule.clone() }
    }

    pub fn edit(&self, typed: &Schedule, stored: &str) -> Edit {
        Edit::of(self.version.as_deref(), typed.to_string().as_bytes(), stored.as_bytes())
    }

    /// Tells the visitor of the stored schedule, which saving again may then replace.
    pub fn conflict_with(&mut self, stored: &str) -> Problem {
        self.version = Some(version_of(stored));
        Problem::conflict(format!(
            "Nothing was saved: the schedule has been changed to {} since you opened this form. \
             Save again to replace it.",
            quoted(stored),
        ))
    }

    pub fn status(&self) -> StatusCode {
        match self.error {
            Some(_) => StatusCode::BAD_REQUEST,
            None => StatusCode::OK,
        }
    }
}
