//! Diesel on PostgreSQL.

use diesel::prelude::*;
use diesel::sql_types::Binary;
use punctual::Jobs;

use crate::mail::{Error, WELCOME, Welcome};

diesel::table! {
    users (id) {
        id -> BigInt,
        email -> Text,
    }
}

pub fn sign_up(tx: &mut PgConnection, jobs: &Jobs, email: &str) -> Result<(), Error> {
    diesel::insert_into(users::table).values(users::email.eq(email)).execute(tx)?;

    let mail = WELCOME.one_shot(&Welcome { email: email.into() })?;
    let statement = jobs.enqueue_statement([mail])?;
    diesel::sql_query(statement.sql()).bind::<Binary, _>(statement.argument()).execute(tx)?;
    Ok(())
}
