//! The store that replicas on several machines share.

mod back_off;
mod cancel;
mod connect;
mod connection;
mod destination;
mod errors;
mod index_build;
mod migrate;
mod migrations;
mod notices;
mod pool;
mod pooler;
mod prepare;
mod rights;
mod runtime;
mod schema;
mod server;
mod settings;
mod tls;
mod transaction;
mod url;
mod verifier;

use std::fmt::Display;
use std::sync::Arc;

use self::server::Server;
use self::transaction::Transaction;
use super::backend::Backend;
use super::migration::Migrate;
use super::sql::statements::{add_tally, apply_verdict, claimable, claimed, fence, take_lease};
use super::sql::{Access, Answer, Database, Input, OnNotice, SqlStore, Subscription};
use crate::error::Error;

/// `rest` is what follows `postgres:` in the URL.
pub(super) fn open(rest: &str, migrate: Migrate) -> Result<impl Backend + use<>, Error> {
    Server::open(rest, migrate).map(SqlStore::new)
}

/// Defines `held`: the rows of the input whose one-shot has their token and could be locked.
///
/// An application's transaction may hold a one-shot for as long as it likes, so a batch never
/// waits for one. Looking rows up laterally and changing them by `ctid` leaves the planner no
/// choice to get wrong, which matters since a queue's statistics are always out of date.
macro_rules! held {
    () => {
        concat!(
            "WITH held AS (
                 SELECT * FROM input, LATERAL (
                     SELECT ctid AS id, replaced AS was_replaced FROM punctual_one_shots AS shot
                     WHERE ",
            fence!(),
            " FOR UPDATE SKIP LOCKED
                 ) AS locked
             )"
        )
    };
}

/// Given the rows that were `changed`, says of each lease that is still held whether it was.
macro_rules! applied_or_busy {
    () => {
        concat!(
            "SELECT position, true FROM changed UNION ALL
             SELECT position, false FROM input WHERE CASE
                 WHEN position NOT IN (SELECT position FROM changed)
                 THEN (SELECT true FROM punctual_one_shots AS shot WHERE ",
            fence!(),
            ") END"
        )
    };
}

impl Database for Server {
    const LOCK_JOBS: &str = "SELECT FROM punctual_jobs
        WHERE name = ANY (ARRAY(SELECT job FROM input)) ORDER BY name FOR UPDATE";

    const CLAIM: &str = concat!(
        "UPDATE punctual_one_shots AS shot SET ",
        take_lease!(),
        " FROM input, LATERAL (",
        claimable!("ctid", "input.job", "LIMIT input.most FOR UPDATE SKIP LOCKED"),
        ") AS taken WHERE shot.ctid = id RETURNING position, ",
        claimed!()
    );

    const RENEW: &str = concat!(
        held!(),
        ", changed AS (
             UPDATE punctual_one_shots AS shot SET lease_until = now() + lease
             FROM held WHERE shot.ctid = id RETURNING position
         ) ",
        applied_or_busy!()
    );

    const FINISH: &[&str] = &[concat!(
        held!(),
        ", deleted AS (
             DELETE FROM punctual_one_shots AS shot USING held
             WHERE shot.ctid = id AND done AND NOT was_replaced RETURNING held.*
         ), kept AS (
             UPDATE punctual_one_shots AS shot SET ",
        apply_verdict!(),
        " FROM held
             WHERE shot.ctid = id AND (NOT done OR was_replaced) RETURNING held.*
         ), changed AS (
             SELECT * FROM deleted UNION ALL SELECT * FROM kept
         ), reports AS (
             SELECT *, max(position * new_successes) OVER (PARTITION BY job) AS last_success
             FROM changed WHERE new_duration IS NOT NULL
         ), tally AS (
             SELECT job, sum(new_successes) AS new_successes, sum(new_failures) AS new_failures,
                 count(*) FILTER (WHERE new_failures = 1 AND position >= last_success)
                     AS trailing_failures,
                 (array_agg(new_error ORDER BY position DESC)
                     FILTER (WHERE new_failures = 1))[1] AS new_error,
                 (array_agg(new_duration ORDER BY position DESC))[1] AS new_duration
             FROM reports GROUP BY job
         ), ordered AS (
             SELECT tally.* FROM tally JOIN punctual_jobs ON name = job
             ORDER BY name FOR UPDATE OF punctual_jobs
         ), counted AS (
             UPDATE punctual_jobs SET ",
        add_tally!(),
        " FROM ordered WHERE name = job
         ) ",
        applied_or_busy!()
    )];

    fn try_run(
        &self,
        access: Access,
        input: &Input,
        statements: &[&str],
    ) -> Result<Option<Answer>, Error> {
        let transaction = Arc::new(Transaction::new(self.begin(access), input, statements));
        self.try_call(access, move |client| transaction.run(client))
    }

    fn run(&self, access: Access, input: &Input, statements: &[&str]) -> Result<Answer, Error> {
        let transaction = Arc::new(Transaction::new(self.begin(access), input, statements));
        self.call(access, move |client| Arc::clone(&transaction).run(client))
    }

    fn announce(&self, job: &str) {
        self.notify(job);
    }

    fn subscribe(&self, on_notice: OnNotice) -> Subscription {
        self.listen(on_notice)
    }

    fn error(&self, cause: impl Display) -> Error {
        self.store_error(cause)
    }
}
