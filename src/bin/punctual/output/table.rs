//! Rows in aligned columns, and one item as labelled lines. All their text is escaped here.

use std::fmt::Write;

use clap::builder::styling::Style;
use unicode_width::UnicodeWidthStr;

use super::style::{DIM, HEADING, PLAIN};
use super::text::{escape, number};

const GAP: &str = "  ";
/// A longer cell pushes its own row out of line, and not the whole table off the screen.
const WIDEST_COLUMN: usize = 64;

/// Text with a style. An empty one prints as a dash.
pub struct Field {
    text: String,
    style: Style,
    is_number: bool,
}

impl Field {
    pub fn styled(text: impl Into<String>, style: Style) -> Self {
        Self { text: text.into(), style, is_number: false }
    }

    /// A count, in `style` unless it is zero.
    pub fn count(count: u64, style: Style) -> Self {
        Self { text: number(count), style: if count == 0 { DIM } else { style }, is_number: true }
    }

    /// For a count that may be higher than it says.
    pub fn or_more(self) -> Self {
        Self { text: self.text + "+", ..self }
    }

    pub fn followed_by(self, text: &str) -> Self {
        Self { text: self.text + text, ..self }
    }

    fn shown(&self) -> (String, Style) {
        if self.text.is_empty() { ("-".into(), DIM) } else { (escape(&self.text), self.style) }
    }
}

impl From<String> for Field {
    fn from(text: String) -> Self {
        Self::styled(text, PLAIN)
    }
}

impl From<&String> for Field {
    fn from(text: &String) -> Self {
        Self::styled(text, PLAIN)
    }
}

impl<T: Into<Field>> From<Option<T>> for Field {
    fn from(field: Option<T>) -> Self {
        field.map_or_else(|| String::new().into(), T::into)
    }
}

/// Its last column is free text, such as an error.
pub struct Table {
    headings: Vec<&'static str>,
    rows: Vec<Vec<Field>>,
}

impl Table {
    pub fn new<const N: usize>(
        headings: &'static [&'static str; N],
        rows: impl IntoIterator<Item = [Field; N]>,
    ) -> Self {
        Self { headings: headings.to_vec(), rows: rows.into_iter().map(Vec::from).collect() }
    }

    /// Leaves out the column with this heading if no row has anything in it.
    pub fn without_empty(mut self, heading: &str) -> Self {
        if let Some(column) = self.headings.iter().position(|it| *it == heading)
            && self.rows.iter().all(|row| row[column].text.is_empty())
        {
            self.headings.remove(column);
            for row in &mut self.rows {
                row.remove(column);
            }
        }
        self
    }

    /// A line for each row. On a screen, free text that does not fit goes whole below its row.
    pub fn render(self, screen_width: Option<usize>) -> String {
        let last = self.headings.len() - 1;
        let widths = Vec::from_iter((0..last).map(|column| {
            let widths = self.rows.iter().map(|row| row[column].shown().0.width());
            widths.fold(self.headings[column].len(), usize::max).min(WIDEST_COLUMN)
        }));
        let heading = |(text, below): (&&str, &Field)| Field {
            is_number: below.is_number,
            ..Field::styled(*text, HEADING)
        };
        let first_row = self.rows.first().into_iter().flatten();
        let headings = Vec::from_iter(self.headings.iter().zip(first_row).map(heading));

        let mut table = String::new();
        for (index, row) in [&headings].into_iter().chain(&self.rows).enumerate() {
            let Some((free, aligned)) = row.split_last() else { continue };
            let (line, used) = align(aligned, &widths);
            let (text, style) = free.shown();
            let fits = screen_width.is_none_or(|width| used + text.width() <= width);
            let _ = if free.text.is_empty() || (index == 0 && !fits) {
                writeln!(table, "{}", line.trim_end())
            } else if fits {
                writeln!(table, "{line}{style}{text}{style:#}")
            } else {
                writeln!(table, "{}\n{GAP}{DIM}>{DIM:#} {style}{text}{style:#}", line.trim_end())
            };
        }
        table
    }
}

/// The fields with their padding, and how wide that is on a screen.
fn align(fields: &[Field], widths: &[usize]) -> (String, usize) {
    let (mut line, mut used) = (String::new(), 0);
    for (field, &width) in fields.iter().zip(widths) {
        let (text, style) = field.shown();
        let padding = " ".repeat(width.saturating_sub(text.width()));
        let (before, after) = if field.is_number { (&*padding, "") } else { ("", &*padding) };
        let _ = write!(line, "{before}{style}{text}{style:#}{after}{GAP}");
        used += padding.len() + text.width() + GAP.len();
    }
    (line, used)
}

/// One item in full. Text of several lines keeps them, indented so that none passes for a label.
pub fn details(fields: impl IntoIterator<Item = (&'static str, Field)>) -> String {
    let fields = Vec::from_iter(fields);
    let width = fields.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let mut details = String::new();
    for (mut label, field) in fields {
        for line in field.text.split('\n') {
            let is_blank = line.is_empty() && !field.text.is_empty();
            let (text, style) = if is_blank {
                Default::default()
            } else {
                Field::styled(line, field.style).shown()
            };
            let _ =
                writeln!(details, "{HEADING}{label:width$}{HEADING:#}{GAP}{style}{text}{style:#}");
            label = "";
        }
    }
    details
}
