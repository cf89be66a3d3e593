//! Creating the tables, and bringing them up to this release's version.

use super::{Access, Database, Input};
use crate::Error;

/// The version of the schema that this release reads and writes.
pub(crate) const VERSION: usize = 1;

pub(super) fn prepare<D: Database>(database: &D) -> Result<(), Error> {
    let mut version = read_version(database)?;
    while let Some(script) = D::MIGRATIONS.get(version) {
        // Every script inserts its version's row, so of several processes that try, one succeeds
        // and the others find the work done.
        let outcome = database.migrate(script);
        version = match read_version(database)? {
            found if found > version => found,
            _ => {
                return Err(outcome.err().unwrap_or_else(|| {
                    database.error("the tables were created and then could not be found")
                }));
            }
        };
    }
    if version > VERSION {
        return Err(database.error(format_args!(
            "its schema has version {version}, and this release of punctual knows only versions \
             up to {VERSION}; upgrade punctual"
        )));
    }
    // A database that cannot be written should fail now, and not when the first job is due.
    let write_nothing =
        ["DELETE FROM punctual_jobs WHERE false", "DELETE FROM punctual_one_shots WHERE false"];
    database.run(Access::Request, &Input::none(), &write_nothing).map(drop)
}

/// Zero if there are no tables yet.
fn read_version<D: Database>(database: &D) -> Result<usize, Error> {
    let first_row = |statement| -> Result<_, Error> {
        let answer = database.run(Access::Report, &Input::none(), &[statement])?;
        Ok(answer.rows.into_iter().flatten().next())
    };
    if first_row(D::FIND_SCHEMA)?.is_none() {
        return Ok(0);
    }
    first_row("SELECT version FROM punctual_schema ORDER BY version DESC LIMIT 1")?
        .ok_or_else(|| database.error("the table `punctual_schema` has lost its rows"))?
        .take()
}
