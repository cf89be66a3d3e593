//! Each call of the engine as a transaction.

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use super::values::InputBuilder;
use super::{Access, Answer, Database, Input, Row, job_row, statements};
use crate::Error;
use crate::jobs::store::backend::Backend;
use crate::jobs::store::record::{
    Claimed, Due, FailedOneShot, Fenced, Finish, History, JobRecord, Leased, NewOneShot, Save,
    Summary, Token, Verdict, Wanted, Watched,
};
use crate::jobs::store::time::{Now, Wake};
use crate::time::{Moment, system_time_of};

pub(crate) struct SqlStore<D>(D);

impl<D: Database> SqlStore<D> {
    pub fn new(database: D) -> Self {
        Self(database)
    }
}

impl<D: Database> Backend for SqlStore<D> {
    fn load(&self, jobs: &[Arc<str>]) -> Result<(Now, Vec<Option<JobRecord>>), Error> {
        let input = Input::of(jobs).text("job", |job| Some(&**job)).build();
        let answer = self.0.run(Access::Poll, &input, &[statements::LOAD])?;
        answer.by_position(0, vec![None; jobs.len()], |row| job_row::read_record(row).map(Some))
    }

    fn save(&self, saves: &[Save]) -> Result<Vec<bool>, Error> {
        let steps = [statements::CREATE_JOBS, D::LOCK_JOBS, statements::SAVE, statements::SAVED];
        let answer = self.0.run(Access::Finish, &job_row::input_of(saves), &steps)?;
        Ok(answer.by_position(steps.len() - 1, vec![false; saves.len()], |_| Ok(true))?.1)
    }

    fn remove(&self, job: &str) -> Result<bool, Error> {
        let input = Input::of(&[job]).text("job", |job| Some(*job)).build();
        Ok(self.0.run(Access::Request, &input, statements::REMOVE)?.has_rows())
    }

    fn peek(&self, jobs: &[Watched]) -> Result<(Now, Vec<Wake>), Error> {
        let input = Input::of(jobs)
            .text("job", |watched| Some(&*watched.job))
            .bool("recurring", |watched| watched.recurring);
        let answer = self.0.run(Access::Poll, &input.build(), &[statements::PEEK])?;
        answer.by_position(0, vec![Wake::default(); jobs.len()], |row| row.take().map(Wake::single))
    }

    fn summaries(&self, job: Option<&str>) -> Result<(Now, Vec<Summary>), Error> {
        let input = Input::of(&[job]).text("job", |job| *job).build();
        let steps = job.map_or(statements::ALL_SUMMARIES, |_| statements::ONE_SUMMARY);
        let mut answer = self.0.run(Access::Report, &input, steps)?;
        let mut summaries = HashMap::new();
        for row in &mut answer.rows[0] {
            let summary = summary_of(&mut summaries, row.take()?);
            summary.record = job_row::read_record(row)?;
            summary.history = job_row::read_history(row)?;
        }
        for row in &mut answer.rows[1] {
            let summary = summary_of(&mut summaries, row.take()?);
            summary.running = row.take()?;
            summary.waiting = row.take()?;
            summary.next_ready = row.take()?;
        }
        Ok((Now::single(answer.now), summaries.into_values().collect()))
    }

    fn enqueue(&self, one_shot: &NewOneShot) -> Result<(), Error> {
        let (due_at, delay) = match one_shot.due {
            Due::At(time) => (Some(time), None),
            Due::After(delay) => (None, Some(delay)),
        };
        let input = Input::of(slice::from_ref(one_shot))
            .text("job", |new| Some(&*new.job))
            .text("key", |new| Some(&*new.key))
            .bytes("payload", |new| &new.payload)
            .time("due_at", |_| due_at)
            .span("delay", |_| delay);
        let step =
            if one_shot.if_absent { statements::ENQUEUE_IF_ABSENT } else { statements::ENQUEUE };
        self.0.run(Access::Request, &input.build(), &[step]).map(drop)
    }

    fn cancel(&self, job: &str, key: &str) -> Result<bool, Error> {
        let input = Input::of(&[()]).text("job", |()| Some(job)).text("key", |()| Some(key));
        Ok(self.0.run(Access::Request, &input.build(), &[statements::CANCEL])?.has_rows())
    }

    fn failed(&self, job: &str, limit: usize) -> Result<Vec<FailedOneShot>, Error> {
        let input = Input::of(&[()]).text("job", |()| Some(job)).int("most", |()| most(limit));
        let mut answer = self.0.run(Access::Report, &input.build(), &[statements::FAILED])?;
        let read = |row: &mut Row| {
            Ok(FailedOneShot {
                key: row.take()?,
                payload: row.take()?,
                due_at: system_time_of(row.take()?),
                attempts: row.take()?,
                error: row.take()?,
            })
        };
        answer.rows[0].iter_mut().map(read).collect()
    }

    fn claim(
        &self,
        wanted: &[Wanted],
        token: Token,
        lease: Duration,
    ) -> Result<(Now, Vec<Claimed>), Error> {
        let input = Input::of(wanted)
            .text("job", |wanted| Some(&*wanted.job))
            .int("most", |wanted| most(wanted.limit))
            .int("token", |_| Some(token))
            .span("lease", |_| Some(lease));
        let mut answer = self.0.run(Access::Claim, &input.build(), &[D::CLAIM])?;
        let mut claims = Vec::new();
        for row in &mut answer.rows[0] {
            let (wanted, ready_at): (usize, Moment) = (row.take()?, row.take()?);
            let claimed = Claimed {
                wanted,
                key: row.take::<String>()?.into(),
                payload: row.take::<Vec<u8>>()?.into(),
                due_at: row.take()?,
                attempts: row.take()?,
                lost: row.take()?,
            };
            claims.push((ready_at, claimed));
        }
        // `RETURNING` promises no order.
        claims.sort_by_key(|(ready_at, _)| *ready_at);
        Ok((Now::single(answer.now), claims.into_iter().map(|(_, claimed)| claimed).collect()))
    }

    fn renew(&self, leased: &[Leased], lease: Duration) -> Result<Vec<Fenced>, Error> {
        let input = leases(leased, |leased| leased).span("lease", |_| Some(lease));
        self.0.run(Access::Renew, &input.build(), &[D::RENEW])?.fenced(leased.len())
    }

    fn finish(&self, finishes: &[Finish]) -> Result<Vec<Fenced>, Error> {
        let verdicts = leases(finishes, |finish| &finish.leased)
            .bool("done", |finish| matches!(finish.verdict, Verdict::Done))
            .int("new_attempts", |finish| match finish.verdict {
                Verdict::Retry { attempts, .. } | Verdict::Fail { attempts, .. } => {
                    Some(attempts.into())
                }
                Verdict::Done | Verdict::Release => None,
            })
            .span("wait", |finish| match finish.verdict {
                Verdict::Retry { wait, .. } => Some(wait),
                _ => None,
            })
            .text("failure", |finish| match &finish.verdict {
                Verdict::Fail { error, .. } => Some(error),
                _ => None,
            });
        let input = job_row::with_tally(verdicts, |finish| finish.report.as_ref()).build();
        self.0.run(Access::Finish, &input, D::FINISH)?.fenced(finishes.len())
    }
}

/// The columns that `fence` reads.
fn leases<T>(items: &[T], leased: fn(&T) -> &Leased) -> InputBuilder<'_, T> {
    Input::of(items)
        .text("job", |item| Some(&*leased(item).job))
        .text("key", |item| Some(&*leased(item).key))
        .int("token", |item| Some(leased(item).token))
}

fn most(limit: usize) -> Option<i64> {
    Some(limit.try_into().unwrap_or(i64::MAX))
}

fn summary_of(summaries: &mut HashMap<String, Summary>, job: String) -> &mut Summary {
    summaries.entry(job).or_insert_with_key(|job| Summary {
        job: job.clone(),
        record: JobRecord::default(),
        history: History::default(),
        running: 0,
        waiting: 0,
        next_ready: None,
    })
}

impl Answer {
    pub fn has_rows(&self) -> bool {
        self.rows.iter().any(|rows| !rows.is_empty())
    }

    /// Puts each row of one statement in the slot whose position it starts with.
    fn by_position<T>(
        mut self,
        statement: usize,
        mut slots: Vec<T>,
        read: impl Fn(&mut Row) -> Result<T, Error>,
    ) -> Result<(Now, Vec<T>), Error> {
        for row in &mut self.rows[statement] {
            let position: usize = row.take()?;
            slots[position] = read(row)?;
        }
        Ok((Now::single(self.now), slots))
    }

    fn fenced(self, len: usize) -> Result<Vec<Fenced>, Error> {
        let read = |row: &mut Row| Ok(if row.take()? { Fenced::Applied } else { Fenced::Busy });
        Ok(self.by_position(0, vec![Fenced::Lost; len], read)?.1)
    }
}
