//! The embedded store.

mod connect;
mod file;
mod migrate;
mod migrations;
mod on_disk;
mod transaction;
mod url;

use std::fmt::Display;

use self::file::File;
use super::backend::Backend;
use super::migration::Migrate;
use super::sql::statements::{add_tally, apply_verdict, claimable, claimed, fence, take_lease};
use super::sql::{Access, Answer, Database, Input, SqlStore};
use crate::Error;

/// `rest` is what follows `sqlite:` in the URL.
pub(super) fn open(rest: &str, migrate: Migrate) -> Result<impl Backend + use<>, Error> {
    File::open(rest, migrate).map(SqlStore::new)
}

// A writer has the whole file to itself, so no row is ever locked by another.
impl Database for File {
    const LOCK_JOBS: &str = "SELECT 1 WHERE false";

    const CLAIM: &str = concat!(
        "UPDATE punctual_one_shots SET ",
        take_lease!(),
        " FROM input
         WHERE punctual_one_shots.rowid IN (",
        claimable!("rowid", "(SELECT job FROM input)", "LIMIT (SELECT most FROM input)"),
        ") RETURNING (SELECT position FROM input), ",
        claimed!()
    );

    const RENEW: &str = concat!(
        "UPDATE punctual_one_shots AS shot SET lease_until = now() + lease FROM input
         WHERE ",
        fence!(),
        " RETURNING (SELECT position FROM input), true"
    );

    const FINISH: &[&str] = &[
        concat!("SELECT position, true FROM input JOIN punctual_one_shots AS shot ON ", fence!()),
        concat!(
            "UPDATE punctual_jobs SET ",
            add_tally!(),
            " FROM input JOIN punctual_one_shots AS shot ON ",
            fence!(),
            " WHERE name = input.job"
        ),
        concat!(
            "DELETE FROM punctual_one_shots WHERE rowid = (
                 SELECT shot.rowid FROM input JOIN punctual_one_shots AS shot ON ",
            fence!(),
            "
                 WHERE done AND NOT replaced)"
        ),
        concat!(
            "UPDATE punctual_one_shots AS shot SET ",
            apply_verdict!(),
            " FROM input WHERE ",
            fence!()
        ),
    ];

    fn try_run(
        &self,
        access: Access,
        input: &Input,
        statements: &[&str],
    ) -> Result<Option<Answer>, Error> {
        self.run(access, input, statements).map(Some)
    }

    fn run(&self, access: Access, input: &Input, statements: &[&str]) -> Result<Answer, Error> {
        self.transact(access, |connection| transaction::run(connection, input, statements))
    }

    fn error(&self, cause: impl Display) -> Error {
        file::error(self.path(), cause)
    }
}
