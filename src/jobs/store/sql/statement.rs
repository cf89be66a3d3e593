//! A statement and its parameters.
//!
//! Parameters have names, as in `:job`. The drivers supply these:
//!
//! | Parameter | Meaning |
//! |---|---|
//! | `:input` | The table `input`: the call's batch, with a column `position` that counts from 1 |
//! | `:now`, `:now_micros` | When the transaction began, as a time and as a number |
//! | `:clock` | The time at that point of the transaction |
//! | `:microsecond` | A length of time |
//! | `:least`, `:greatest` | Those functions, for arguments that are not null |
//! | `:lateral` | In place of `:input`. The subquery after it is run for each row, and reads that row's columns as parameters. |
//! | `:row_id` | The name of a row's address: `ctid` or `rowid` |
//! | `:row_id :among (:rows_of (SELECT ...))` | The row's address is one of those selected |
//! | `:lock` | Locks the selected rows. SQLite has no need to, since a writer has the whole file. |
//! | `:lock_or_skip` | The same, but in a call of the runner's it passes over rows that are locked |
//! | `:share_or_skip` | A checkpoint's lock, which stops both of those, and so keeps the lease from ending |
//! | `:weak_lock_or_skip` | For a write that keeps the lease: as `:lock_or_skip`, but no checkpoint's lock stops it |
//!
//! A statement that the application runs also has `:schema`, and on PostgreSQL `:channel`.
//! Any other name may be that of a [`fragment`], which several statements share.
//!
//! A batch finds its rows by address, through a subquery. That leaves the planner no choice to get
//! wrong, which matters since a queue's statistics are always out of date.
//!
//! PostgreSQL gets a batch as arrays. SQLite runs the statement once for each row of it.

use std::sync::Arc;
use std::time::Duration;

use super::fragments::fragment;
use super::value::Value;
use crate::jobs::store::batch_size::ROW_BYTES;
use crate::jobs::store::purpose::CALL_DEADLINE;

/// The slowest link on which a large call still succeeds, in bytes a second: about 2 Mbit/s.
const SLOWEST_LINK: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Statement {
    pub text: &'static str,
    pub parameters: Vec<(&'static str, Value)>,
    /// If it has no rows, the statement is not run.
    pub input: Option<Arc<Input>>,
    /// If it gives a row, SQLite runs none of the later statements.
    pub is_guard: bool,
    /// It is run all the time, and one plan suits all its values.
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    pub is_frequent: bool,
    /// Lists, which only PostgreSQL can take.
    pub arrays: Vec<(&'static str, Vec<Value>)>,
    /// The name of a fragment in `text` that this call has no need of.
    pub left_out: Option<&'static str>,
}

impl Statement {
    pub fn new(text: &'static str) -> Self {
        Self {
            text,
            parameters: Vec::new(),
            input: None,
            is_guard: false,
            is_frequent: false,
            arrays: Vec::new(),
            left_out: None,
        }
    }

    pub fn bind(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.parameters.push((name, value.into()));
        self
    }

    pub(super) fn input(self, input: impl Into<Arc<Input>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    pub(super) fn frequent(text: &'static str) -> Self {
        Self { is_frequent: true, ..Self::new(text) }
    }

    /// A statement that is left out still has its place among the results, with no rows.
    pub(super) fn only_if(self, is_wanted: bool) -> Self {
        if is_wanted { self } else { self.input(Input::of::<()>(&[])) }
    }

    pub fn has_nothing_to_do(&self) -> bool {
        self.input.as_ref().is_some_and(|input| input.len == 0)
    }

    pub fn parameter(&self, name: &str) -> Option<&Value> {
        self.parameters.iter().find(|(other, _)| *other == name).map(|(_, value)| value)
    }

    /// Copies its text, with its fragments and without its comments. `write` gets the name of each
    /// parameter, and adds what the database takes in its place.
    pub fn render(&self, mut write: impl FnMut(&'static str, &mut String)) -> String {
        let mut sql = String::with_capacity(self.text.len());
        self.render_text(self.text, &mut write, &mut sql);
        sql
    }

    fn render_text(
        &self,
        text: &'static str,
        write: &mut impl FnMut(&'static str, &mut String),
        sql: &mut String,
    ) {
        for line in text.lines() {
            let mut rest = line.trim_start();
            while let Some(at) = rest.find([':', '-', '\'']) {
                sql.push_str(&rest[..at]);
                rest = &rest[at..];
                if rest.starts_with("--") {
                    rest = "";
                } else if let Some(after) = rest.strip_prefix(':') {
                    let end = after.find(|c: char| !c.is_ascii_lowercase() && c != '_');
                    let name;
                    (name, rest) = after.split_at(end.unwrap_or(after.len()));
                    match fragment(name) {
                        Some(_) if self.left_out == Some(name) => {}
                        Some(text) => self.render_text(text, write, sql),
                        None => write(name, sql),
                    }
                } else {
                    // It is a minus sign, or a string, in which a colon or two dashes mean nothing.
                    let closing = rest.strip_prefix('\'').and_then(|after| after.find('\''));
                    let (copied, after) = rest.split_at(closing.map_or(1, |at| at + 2));
                    sql.push_str(copied);
                    rest = after;
                }
            }
            sql.extend([rest, " "]);
        }
    }
}

/// The longest that a transaction may take. It grows with what the statements send, so that
/// whatever the API accepts can be written.
pub(crate) fn time_limit(statements: &[Statement]) -> Duration {
    let mut bytes = 0;
    for Statement { parameters, input, .. } in statements {
        bytes += parameters.iter().map(|(_, value)| value.variable_bytes()).sum::<usize>();
        if let Some(input) = input {
            let values = input.columns.iter().flat_map(|(_, values)| values);
            bytes += input.len * ROW_BYTES + values.map(Value::variable_bytes).sum::<usize>();
        }
    }
    CALL_DEADLINE + Duration::from_secs((bytes / SLOWEST_LINK) as u64)
}

/// A batch, by column.
pub(crate) struct Input {
    pub len: usize,
    pub columns: Vec<(&'static str, Vec<Value>)>,
}

impl Input {
    /// One row for each item.
    pub(super) fn of<T>(items: &[T]) -> InputBuilder<'_, T> {
        InputBuilder { items, columns: Vec::new() }
    }
}

pub(super) struct InputBuilder<'a, T> {
    items: &'a [T],
    columns: Vec<(&'static str, Vec<Value>)>,
}

impl<'a, T> InputBuilder<'a, T> {
    pub fn column<V: Into<Value>>(
        mut self,
        name: &'static str,
        value: impl Fn(&'a T) -> V,
    ) -> Self {
        self.columns.push((name, self.items.iter().map(|item| value(item).into()).collect()));
        self
    }

    /// Binds the columns of a batch of one as parameters.
    pub fn bind_row(self, mut statement: Statement) -> Statement {
        let first = |(name, mut values): (_, Vec<Value>)| Some((name, values.pop()?));
        statement.parameters.extend(self.columns.into_iter().filter_map(first));
        statement
    }
}

impl<T> From<InputBuilder<'_, T>> for Arc<Input> {
    fn from(InputBuilder { items, mut columns }: InputBuilder<'_, T>) -> Self {
        // Were PostgreSQL to generate it, the planner would take every batch for a thousand rows.
        columns.push(("position", (1..=items.len()).map(Value::from).collect()));
        Arc::new(Input { len: items.len(), columns })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(text: &'static str) -> String {
        Statement::new(text).render(|name, sql| sql.extend(["<", name, ">"])).trim().to_owned()
    }

    #[test]
    fn a_comment_ends_with_its_line() {
        let text = "DELETE FROM t -- not :these, it's said\nWHERE n = :most - 1";
        assert_eq!(rendered(text), "DELETE FROM t  WHERE n = <most> - 1");
    }

    #[test]
    fn a_string_is_copied_as_it_is() {
        assert_eq!(rendered("SELECT '--:a', '', :b"), "SELECT '--:a', '', <b>");
    }
}
