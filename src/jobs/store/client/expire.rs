//! Ending the leases of processes that have died or been cut off. Claims never touch a leased row.

use std::collections::HashSet;
use std::sync::Arc;

use super::StoreClient;
use crate::error::Error;
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::history::Record;
use crate::jobs::model::work::{Fenced, Token, WorkId};
use crate::jobs::store::purpose::Purpose;
use crate::jobs::store::queue::{HeldLease, LeasedWork, OverdueLeases};

pub(crate) struct ExpiryRequest {
    pub jobs: Vec<Arc<str>>,
    /// The caller's own leases on those jobs' work. They are never ended, since their holder is
    /// alive.
    pub held: HashSet<(WorkId, Token)>,
}

#[derive(Default)]
pub(crate) struct Expired {
    /// One for each lease that was ended, apart from those of jobs that have been removed.
    pub records: Vec<Record>,
    /// The jobs of which a lease was ended.
    pub freed: HashSet<Arc<str>>,
    /// The jobs that have an overdue lease which could not be ended yet.
    pub unfinished: HashSet<Arc<str>>,
}

impl StoreClient {
    /// Records each expired lease as lost, and makes its work due again.
    pub fn expire(&self, request: &ExpiryRequest) -> Result<Expired, Error> {
        let OverdueLeases { now, may_end_until, leases } =
            self.store.overdue_leases(&request.jobs, self.instance, self.lease)?;
        let (mut expired, mut completions, mut misdated) = (Expired::default(), vec![], vec![]);
        for LeasedWork { claim, lease, detachment } in leases {
            let (work, token) = (claim.work.clone(), claim.token);
            if request.held.contains(&(work.clone(), token)) {
                expired.unfinished.insert(work.job);
            } else if lease.until > now.monotonic {
                // The lease was dated by a clock that was far ahead. Renewing it brings its end
                // back to one lease from now, so it expires then unless a live holder renews it.
                expired.unfinished.insert(Arc::clone(&work.job));
                misdated.push(HeldLease { work, token, is_detached: false, must_be_valid: false });
            } else if Some(lease.until) > may_end_until {
                expired.unfinished.insert(work.job);
            } else {
                let lost = lease.count_as_lost(claim.lost);
                let record = Record::lost(&claim, &lease, lost, now.skew);
                let completion = claim.completion(Verdict::Expire { lost });
                completions.push(Completion { record: Some(record), detachment, ..completion });
            }
        }
        self.renew(&misdated)?;
        let written = self.finish(&self.writer(Purpose::Claim), &mut completions)?;
        for (Completion { work, record, .. }, written) in completions.into_iter().zip(written) {
            if written.result == Fenced::Applied {
                expired.records.extend(record);
                expired.freed.insert(work.job);
            } else {
                expired.unfinished.insert(work.job);
            }
        }
        Ok(expired)
    }
}
