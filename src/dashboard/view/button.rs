//! The buttons that start actions. A read-only dashboard has none.

use super::format::name;
use crate::dashboard::web::link::Link;
use crate::dashboard::web::visit::Visit;
use crate::jobs::{GroupStatus, JobHealth, TriggerStatus};

pub(crate) struct Button {
    pub label: &'static str,
    /// What it acts on, for a screen reader.
    pub subject: String,
    pub link: Link,
    /// Follows the link of one that acts at once.
    pub fragment: String,
    /// It acts at once, as opposed to opening a form or a question.
    pub is_post: bool,
    /// A CSS class.
    pub style: &'static str,
}

impl Button {
    pub fn post(label: &'static str, link: Link) -> Self {
        let narrowest = ["key", "group", "job"].into_iter().find_map(|it| link.query.get(it));
        let subject = name(narrowest.unwrap_or_default());
        Self { label, subject, link, fragment: String::new(), is_post: true, style: "" }
    }

    pub fn open(label: &'static str, link: Link) -> Self {
        Self { is_post: false, ..Self::post(label, link) }
    }

    pub fn danger(self) -> Self {
        Self { style: "danger", ..self }
    }

    pub fn primary(self) -> Self {
        Self { style: "primary", ..self }
    }
}

/// The buttons that this visitor gets, each leading back to this page.
pub(crate) fn offer(visit: &Visit, buttons: impl IntoIterator<Item = Button>) -> Vec<Button> {
    if visit.read_only {
        return Vec::new();
    }
    let returning =
        |button: Button| Button { link: button.link.with("back", visit.here()), ..button };
    buttons.into_iter().map(returning).collect()
}

/// [`offer`] for the row of a list with this index, to which the page then scrolls back.
pub(crate) fn offer_in_row(
    visit: &Visit,
    row: usize,
    buttons: impl IntoIterator<Item = Button>,
) -> Vec<Button> {
    let mut buttons = offer(visit, buttons);
    for button in &mut buttons {
        if button.is_post {
            // A browser keeps the fragment across the redirect that follows the action.
            button.fragment = format!("#row-{row}");
        } else {
            button.link = button.link.clone().with("row", row);
        }
    }
    buttons
}

/// For the banner. It leads back only to a page that a `GET` can show again.
pub(crate) fn resume_all_link(visit: &Visit) -> Link {
    let back = if visit.is_read() { visit.here() } else { Link::overview() };
    Link::to("resume-all").with("back", back)
}

pub(crate) fn job_controls(job: &JobHealth) -> Vec<Button> {
    let post = |label, page| Button::post(label, Link::for_job(page, &job.name));
    let run_now = job.schedule.is_some().then(|| post("Run now", "run"));
    // These act on the job's own pause, and cannot end the pause of all jobs.
    let pause = if job.has_own_pause() { post("Resume", "resume") } else { post("Pause", "pause") };
    run_now.into_iter().chain([pause]).collect()
}

pub(crate) fn group_controls(group: &GroupStatus) -> Vec<Button> {
    let link = |page| Link::for_group(page, &group.job, &group.name);
    let mut buttons = Vec::new();
    if group.failed > 0 || group.held_by.is_some() {
        buttons.push(Button::open("Retry", link("retry-all")));
    }
    if group.waiting + group.running + group.failed > 0 {
        buttons.push(Button::open("Cancel", link("cancel-all")).danger());
    }
    buttons.push(group_pause_control(&group.job, &group.name, group.paused));
    buttons
}

pub(crate) fn group_pause_control(job: &str, group: &str, is_paused: bool) -> Button {
    let (label, page) =
        if is_paused { ("Resume", "resume-group") } else { ("Pause", "pause-group") };
    Button::post(label, Link::for_group(page, job, group))
}

pub(crate) fn trigger_controls(trigger: &TriggerStatus) -> Vec<Button> {
    let link = |page| Link::for_key(page, &trigger.job, &trigger.key);
    let (label, page) =
        if trigger.paused { ("Resume", "resume-trigger") } else { ("Pause", "pause-trigger") };
    vec![
        Button::post("Run now", link("run-trigger")),
        Button::post(label, link(page)),
        Button::open("Edit", link("edit-trigger")),
        Button::open("Remove", link("remove-trigger")).danger(),
    ]
}
