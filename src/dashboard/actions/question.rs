//! The page that says what an action will do, and asks whether to do it.

use askama::Template;
use http::StatusCode;

use crate::dashboard::web::link::Link;
use crate::dashboard::web::problem::Handled;
use crate::dashboard::web::response::html;
use crate::dashboard::web::visit::Visit;

#[derive(Template)]
#[template(path = "confirm.html", config = "src/dashboard/askama.toml")]
struct ConfirmPage<'a> {
    visit: &'a Visit,
    question: Question,
    back: Link,
}

pub(super) struct Question {
    pub title: String,
    /// What it touches.
    pub subject: String,
    pub effect: &'static str,
    /// The label of the button. `None` if there is nothing to do.
    pub answer: Option<String>,
    pub is_destructive: bool,
    /// Something about the outcome that the visitor may not expect.
    pub warning: Option<String>,
    /// Hidden fields that hold the answer to what the question showed.
    pub fields: Vec<(String, String)>,
}

impl Question {
    pub fn destructive(answer: String, subject: String, effect: &'static str) -> Self {
        let title = format!("{answer}?");
        Self {
            effect,
            answer: Some(answer),
            is_destructive: true,
            ..Self::needless(&title, subject)
        }
    }

    pub fn harmless(answer: String, subject: String, effect: &'static str) -> Self {
        Self { is_destructive: false, ..Self::destructive(answer, subject, effect) }
    }

    pub fn needless(title: &str, subject: String) -> Self {
        Self {
            title: title.to_owned(),
            subject,
            effect: "",
            answer: None,
            is_destructive: false,
            warning: None,
            fields: Vec::new(),
        }
    }

    pub fn with_field(mut self, name: &str, value: String) -> Self {
        self.fields.push((name.to_owned(), value));
        self
    }

    pub fn ask(self, visit: &Visit) -> Handled {
        self.ask_after(visit.back().unwrap_or_else(Link::overview), visit)
    }

    /// `back` is where a visitor goes who does not agree.
    pub fn ask_after(self, back: Link, visit: &Visit) -> Handled {
        Ok(html(StatusCode::OK, &ConfirmPage { visit, question: self, back }))
    }
}
