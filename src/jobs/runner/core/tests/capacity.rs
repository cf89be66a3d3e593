use std::sync::Arc;
use std::time::Duration;

use super::{at, claim_of_key, millis};
use crate::jobs::model::job::{Job, Spec, Workers};
use crate::jobs::runner::core::added_jobs::JobId;
use crate::jobs::runner::core::capacity::Capacity;
use crate::jobs::runner::core::claims::{Body, Claims, Stage};
use crate::jobs::store::fleet::Blocks;

/// A process with four workers and several jobs, whose job 1 has proved quick.
fn capacity() -> Capacity {
    let mut capacity = Capacity::new(true);
    capacity.set_workers(Workers { threads: 4, has_several_jobs: true });
    for _ in 0..1000 {
        capacity.note_run(1, false, Duration::ZERO);
    }
    capacity
}

fn spec(configure: fn(Job) -> Job) -> Arc<Spec> {
    Arc::new(configure(Job::on_demand("mail", |_| Ok(()))).spec)
}

fn body() -> Body {
    Body { since: at(0), started_at: 0, has_timed_out: false, is_cancelled: false }
}

fn hold(claims: &mut Claims, job: JobId, spec: &Arc<Spec>, stage: Stage) {
    let id =
        claims.insert(job, Arc::clone(spec), Arc::new(claim_of_key("mail", "k")), millis(1), at(0));
    claims.set_stage(id, stage);
}

#[test]
fn a_quick_job_gets_a_thousand_claims_for_each_of_its_workers_and_a_new_one_gets_one() {
    let (spec, claims) = (spec(|job| job), Claims::default());
    assert_eq!([1, 2].map(|job| capacity().room(job, &spec, &claims)), [3000, 3]);
}

#[test]
fn under_a_rate_limit_a_claim_takes_what_the_horizon_allows() {
    let claims = Claims::default();
    assert_eq!(capacity().room(1, &spec(|job| job.rate_limit(10, millis(3_600_000))), &claims), 1);
    assert_eq!(capacity().room(1, &spec(|job| job.rate_limit(1000, millis(1000))), &claims), 50);
}

#[test]
fn an_unwritten_outcome_counts_against_max_running_until_its_lease_lapses() {
    let spec = spec(|job| job.max_running(1));
    for (stage, room) in [(Stage::Unwritten, 0), (Stage::Lapsed, 1)] {
        let mut claims = Claims::default();
        hold(&mut claims, 1, &spec, stage);
        assert_eq!(capacity().room(1, &spec, &claims), room);
    }
}

#[test]
fn jobs_with_abandoned_bodies_together_leave_one_worker() {
    let (spec, mut claims) = (spec(|job| job), Claims::default());
    hold(&mut claims, 1, &spec, Stage::Abandoned(body()));
    hold(&mut claims, 2, &spec, Stage::Abandoned(body()));
    assert!(capacity().may_start(1, &spec, &claims));

    hold(&mut claims, 2, &spec, Stage::Running(body()));
    assert_eq!(
        [1, 2, 3].map(|job| capacity().may_start(job, &spec, &claims)),
        [false, false, true]
    );
    assert_eq!(capacity().blocked_by_abandoned(&spec, &claims), None);

    for blocks in [Blocks::ItsJob, Blocks::EveryJob] {
        hold(&mut claims, 3, &spec, Stage::Abandoned(body()));
        assert_eq!(capacity().blocked_by_abandoned(&spec, &claims), Some(blocks));
    }
}
