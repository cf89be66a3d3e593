//! Reads a list up to its limit, and prints it.

use std::num::NonZeroUsize;

use punctual::{Error, Page, Query};
use serde::Serialize;

use super::query::{filtered, is_filtered};
use crate::args::ListOptions;
use crate::error::CliResult;
use crate::output::progress::while_showing;
use crate::output::table::Table;
use crate::output::text::number;
use crate::output::{Format, note};

const LARGEST_PAGE: usize = 1000;

/// The start of a list.
pub struct Listing<'a, T> {
    pub items: Vec<T>,
    pub has_more: bool,
    pub is_filtered: bool,
    format: Format,
    pub options: &'a ListOptions,
}

impl<'a, T> Listing<'a, T> {
    /// Reads pages up to the limit.
    pub fn read(
        format: Format,
        options: &'a ListOptions,
        query: Query,
        list: impl Fn(&Query) -> Result<Page<T>, Error>,
    ) -> CliResult<Self> {
        let default = match format {
            // A script would take a shortened list for the whole.
            Format::Json => usize::MAX,
            // The first rows matter most, and a long table would push them off the screen.
            Format::Text if format.is_read_on_screen() => 25,
            Format::Text => 100,
        };
        let is_filtered = is_filtered(&options.filters);
        let limit = options.limit.map_or(default, NonZeroUsize::get);
        let (mut query, mut items) = (filtered(query, &options.filters), Vec::new());
        while_showing("Reading", || {
            loop {
                query = query.limit(LARGEST_PAGE.min(limit - items.len()));
                let page = list(&query)?;
                items.extend(page.items);
                match page.next {
                    Some(cursor) if items.len() < limit => query = query.after(cursor),
                    next => {
                        return Ok(Self {
                            items,
                            has_more: next.is_some(),
                            is_filtered,
                            format,
                            options,
                        });
                    }
                }
            }
        })
    }

    /// The one item that `--key` asked for.
    pub fn chosen(&self) -> Option<&T> {
        self.options.filters.key.as_ref().and(self.items.first())
    }

    /// `json` has the items as `--json` prints them.
    pub fn show(
        &self,
        things: &str,
        json: &[impl Serialize],
        table: impl FnOnce(&[T]) -> Table,
    ) -> CliResult {
        let if_empty = match self.is_filtered {
            true => format!("No {things} match."),
            false => format!("There are no {things}."),
        };
        self.format.list(json, &if_empty, |_| table(&self.items))?;
        if self.has_more {
            let shown = number(self.items.len() as u64);
            note(&format!(
                "There are more {things} than these {shown}. Raise --limit to see them."
            ));
        }
        Ok(())
    }
}
