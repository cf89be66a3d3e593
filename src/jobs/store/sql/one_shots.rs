//! Claiming one-shots.

use std::collections::HashMap;
use std::sync::Arc;

use super::columns::{read_claim, read_priority, with_keys};
use super::database::Database;
use super::limits::{close_grant, limited_until, open_grant};
use super::rows::Row;
use super::statement::{Input, Statement};
use super::store::SqlStore;
use crate::error::Error;
use crate::jobs::model::claim::Claim;
use crate::jobs::model::extras::Extras;
use crate::jobs::model::one_shot::Priority;
use crate::jobs::model::time::between;
use crate::jobs::model::work::{RowAddress, Token, WorkId};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{ClaimedOneShots, Found, Grant, LeaseTerms, Wanted};
use crate::jobs::store::scan_start::{ClaimOrder, ScanStart};
use crate::jobs::system::random_bits;
use crate::time::Moment;

const CLAIM_SUSPECT: &str = include_str!("statements/claim_suspect.sql");
const FETCH_PAYLOADS: &str = include_str!("statements/fetch_payloads.sql");

struct ClaimedRow {
    claim: Claim,
    priority: Priority,
    order: ClaimOrder,
    has_payload: bool,
}

impl ClaimedRow {
    /// One call of `retry` gives all its rows the same `order`, so the rest breaks those ties.
    fn sort_key(&self) -> (u8, ClaimOrder, Moment, &str) {
        (self.priority as u8, self.order, self.claim.due_at, &self.claim.work.key)
    }
}

impl<D: Database> SqlStore<D> {
    pub(super) fn lease_one_shots(
        &self,
        wanted: &[&Wanted],
        most_bytes: usize,
        terms: &LeaseTerms,
        grant: Option<&Grant>,
    ) -> Result<ClaimedOneShots, Error> {
        let claim = claim_statement::<D>(wanted)
            .bind("most_bytes", most_bytes)
            .bind("token", terms.token)
            .bind("lease", terms.length)
            .bind("instance", Arc::clone(&terms.instance))
            .bind("has_grant", grant.is_some());
        let mut statements = open_grant::<D>(grant);
        let claim_index = statements.len();
        statements.push(claim);
        statements.extend(close_grant(grant));
        let Some(answer) = self.try_run(Purpose::Claim, statements)? else {
            let found = wanted.iter().map(|_| Found::default()).collect();
            return Ok(ClaimedOneShots { now: None, found });
        };

        let mut by_job: Vec<_> = wanted.iter().map(|it| Vec::with_capacity(it.most)).collect();
        let indexes: HashMap<_, _> = wanted.iter().map(|it| &it.spec.name).zip(0..).collect();
        for row in answer.results[claim_index].iter() {
            let index =
                if wanted.len() == 1 { 0 } else { indexes[&row.text("job").unwrap_or_default()] };
            let mut claim = read_claim(row, &wanted[index].spec.name, terms.token, answer.now);
            claim.address = row.int("address").map(RowAddress);
            claim.undecoded_for =
                row.time("undecoded_since").map(|at| between(at, answer.now.wall));
            claim.checkpoint_id = row.int("checkpoint_id");
            let has_payload = read_payload(row, &mut claim);
            self.mend_key(row, &mut claim)?;
            let ready_at = row.time("retry_at").unwrap_or(claim.due_at);
            let order = (ready_at, row.int("place").unwrap_or_default());
            by_job[index].push(ClaimedRow {
                claim,
                priority: read_priority(row),
                order,
                has_payload,
            });
        }
        if grant.is_some() {
            self.fetch_payloads(&mut by_job[0], terms.token);
        }
        let mut found: Vec<_> = by_job.into_iter().map(in_order).collect();
        found[0].limited_until = limited_until(grant, &answer);
        Ok(ClaimedOneShots { now: Some(answer.now), found })
    }

    /// Reads the payloads that the claim left out. If that fails, the claims stay without them and
    /// go back, which is quicker than leaving their leases to expire.
    fn fetch_payloads(&self, claimed: &mut [ClaimedRow], token: Token) {
        let mut lacking: Vec<_> = claimed.iter_mut().filter(|it| !it.has_payload).collect();
        if lacking.is_empty() {
            return;
        }
        let input = with_keys(Input::of(&lacking), |it| &it.claim.work);
        let statement = Statement::new(FETCH_PAYLOADS).bind("token", token).input(input);
        let Ok((_, rows)) = self.query(Purpose::Poll, statement) else { return };
        for row in rows.iter() {
            let claimed = &mut lacking[row.index()];
            claimed.has_payload = read_payload(row, &mut claimed.claim);
        }
    }

    /// Gives a key that is not UTF-8 a name that calls can use, so that it can be failed and listed.
    fn mend_key(&self, row: Row<'_>, claim: &mut Claim) -> Result<(), Error> {
        let Some((text, bytes)) = D::STATEMENTS.rename_key.zip(row.bytes("key")) else {
            return Ok(());
        };
        claim.defect = Some(format!("its key, {:?}, was not UTF-8", claim.work.key));
        claim.work.key = format!("invalid-key-{:016x}", random_bits()).into();
        let WorkId { job, key, .. } = claim.work.clone();
        let rename = Statement::new(text).bind("job", job).bind("key", key).bind("bytes", bytes);
        self.query(Purpose::Claim, rename).map(drop)
    }
}

fn claim_statement<D: Database>(wanted: &[&Wanted]) -> Statement {
    if wanted[0].source.holds_suspects {
        return Statement::new(CLAIM_SUSPECT).bind("job", Arc::clone(&wanted[0].spec.name));
    }
    let mut input = Input::of(wanted)
        .column("job", |it| Arc::clone(&it.spec.name))
        .column("most", |it| it.most);
    for (priority, at, place) in [
        (Priority::High, "high_at", "high_place"),
        (Priority::Normal, "normal_at", "normal_place"),
        (Priority::Low, "low_at", "low_place"),
    ] {
        input = input.column(at, |it| it.start.of(priority).0);
        input = input.column(place, |it| it.start.of(priority).1);
    }
    Statement::frequent(D::STATEMENTS.claim_one_shots).input(input)
}

/// Reads the payload and the extras. False if the row came without them.
fn read_payload(row: Row<'_>, claim: &mut Claim) -> bool {
    let Some(payload) = row.bytes("payload") else { return false };
    (claim.payload, claim.extras) = (payload, Extras(row.bytes("extras")));
    true
}

/// Sorts one job's rows, since `RETURNING` promises no order.
fn in_order(mut rows: Vec<ClaimedRow>) -> Found {
    rows.sort_unstable_by(|one, other| one.sort_key().cmp(&other.sort_key()));
    let mut found = Found { claims: Vec::with_capacity(rows.len()), ..Found::default() };
    for ClaimedRow { claim, priority, order, has_payload } in rows {
        found.reached.get_or_insert(ScanStart::BEGINNING).set(priority, order);
        if has_payload {
            found.claims.push(claim);
        } else {
            found.incomplete.push(claim);
        }
    }
    found
}
