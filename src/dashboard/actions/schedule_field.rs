//! A form's schedule, and the preview of what it means.

use http::StatusCode;

use crate::dashboard::view::format::sentence;
use crate::dashboard::view::schedule::SchedulePreview;
use crate::dashboard::web::visit::Visit;
use crate::schedule::Schedule;

pub(super) struct ScheduleField {
    /// As it was typed.
    pub text: String,
    pub schedule: Option<Schedule>,
    pub preview: Option<SchedulePreview>,
    pub error: Option<String>,
}

impl ScheduleField {
    /// For a form that has just been opened.
    pub fn showing(schedule: Option<Schedule>, visit: &Visit) -> Self {
        Self {
            text: schedule.as_ref().map(Schedule::to_string).unwrap_or_default(),
            preview: schedule.as_ref().map(|it| SchedulePreview::proposed(it, visit.now)),
            schedule,
            error: None,
        }
    }

    pub fn submitted(visit: &Visit) -> Self {
        let text = visit.form.get("schedule").unwrap_or_default().to_owned();
        match text.parse() {
            Ok(schedule) => Self { text, ..Self::showing(Some(schedule), visit) },
            Err(error) => {
                let error = Some(sentence(&error.to_string()));
                Self { text, schedule: None, preview: None, error }
            }
        }
    }

    /// The schedule, if it is valid and the form was sent to save it rather than to preview it.
    pub fn to_save(&self, visit: &Visit) -> Option<Schedule> {
        self.schedule.clone().filter(|_| visit.form.get("preview").is_none())
    }

    pub fn status(&self) -> StatusCode {
        match self.error {
            Some(_) => StatusCode::BAD_REQUEST,
            None => StatusCode::OK,
        }
    }
}
