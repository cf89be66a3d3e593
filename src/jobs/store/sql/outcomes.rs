//! Writing the outcomes of one-shots, and of detached leases of any kind.
//!
//! Nearly all are successes with no follow-ups, which each database has quick statements for. The
//! others go through the general statements, in the same transaction.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;

use super::columns::{phase_label, with_keys, with_success, with_work};
use super::counts::{FencedWrite, ReceiptId, accept_writes, by_writer};
use super::database::{AfterSuccesses, Database};
use super::enqueue::follow_up_statements;
use super::groups::HELD_AT;
use super::kept::KEPT_AT;
use super::statement::{Input, InputBuilder, Statement};
use super::store::SqlStore;
use super::value::micros;
use crate::error::Error;
use crate::jobs::model::claim::{Completion, Verdict};
use crate::jobs::model::history::Record;
use crate::jobs::model::time::ReadyAt;
use crate::jobs::model::work::Fenced;
use crate::jobs::store::queue::{Writer, Written};

const DELETE_DONE_ONE_SHOTS: &str = include_str!("statements/delete_done_one_shots.sql");
const KEEP_DONE_ONE_SHOTS: &str = include_str!("statements/keep_done_one_shots.sql");
const END_DETACHED_LEASES: &str = include_str!("statements/end_detached_leases.sql");
const MARK_DETACHED_LEASES: &str = include_str!("statements/mark_detached_leases.sql");
const APPLY_VERDICTS: &str = include_str!("statements/apply_verdicts.sql");

/// A completion, its index in the call, and its row of counts.
#[derive(Clone, Copy)]
struct Numbered<'a> {
    index: usize,
    receipt: ReceiptId,
    completion: &'a Completion,
}

impl<D: Database> SqlStore<D> {
    pub(super) fn end_leases(
        &self,
        writer: &Writer<'_>,
        completions: &[&Completion],
    ) -> Result<Vec<Written>, Error> {
        let mut written = vec![Written::of(Fenced::Blocked); completions.len()];
        let (quick, general): (Vec<_>, Vec<_>) = self
            .numbered(completions.iter().copied().enumerate())
            .partition(|it| it.is_plain_success());
        let left = self.write_together(writer, share_receipts(quick), general, &mut written)?;
        if !left.is_empty() {
            let again = self.numbered(left.into_iter().map(|index| (index, completions[index])));
            self.write_together(writer, Vec::new(), again.collect(), &mut written)?;
        }
        Ok(written)
    }

    /// The receipts rise in the order of the runs' ends, which decides a job's consecutive failures.
    fn numbered<'a>(
        &self,
        completions: impl ExactSizeIterator<Item = (usize, &'a Completion)>,
    ) -> impl Iterator<Item = Numbered<'a>> {
        let receipts = self.record_ids(completions.len()) + 1..;
        completions.zip(receipts).map(|((index, completion), receipt)| Numbered {
            index,
            receipt,
            completion,
        })
    }

    /// Writes both kinds in one transaction. Gives the indexes of those that the quick statements
    /// left alone.
    fn write_together(
        &self,
        writer: &Writer<'_>,
        mut quick: Vec<Numbered<'_>>,
        general: Vec<Numbered<'_>>,
        written: &mut [Written],
    ) -> Result<Vec<usize>, Error> {
        let mut statements = self.quick_statements(writer, &quick);
        let first_general = statements.len();
        if !general.is_empty() {
            statements.extend(self.general_statements(writer, &general));
        }
        let Some(answer) = self.try_run(writer.purpose, statements)? else { return Ok(Vec::new()) };

        let mut left: Vec<_> =
            answer.results[0].iter().map(|row| quick[row.index()].index).collect();
        left.sort_unstable();
        quick.retain(|success| left.binary_search(&success.index).is_err());
        if D::STATEMENTS.after_successes.is_some() && !left.is_empty() {
            // The guard has stopped the transaction, so it is made again without those.
            left.extend(self.write_together(writer, quick, general, written)?);
            left.sort_unstable();
            return Ok(left);
        }
        for success in &quick {
            written[success.index] = Written::applied(answer.now, ReadyAt::default());
        }

        if let [accepted, .., verdicts] = &answer.results[first_general..] {
            let accepted: HashSet<_> = accepted.iter().filter_map(|row| row.int("id")).collect();
            let ready_at: HashMap<_, _> = (verdicts.iter())
                .filter_map(|row| {
                    let ready_at =
                        row.time("claim_at").filter(|&at| at != KEPT_AT && at != HELD_AT)?;
                    Some(((row.text("job")?, row.text("key")?), ready_at))
                })
                .collect();
            for Numbered { index, receipt, completion } in general {
                let row = (Arc::clone(&completion.work.job), Arc::clone(&completion.work.key));
                written[index] = if accepted.contains(&receipt) {
                    Written::applied(answer.now, ReadyAt::monotonic(ready_at.get(&row).copied()))
                } else {
                    Written::of(Fenced::Lost)
                };
            }
        }
        Ok(left)
    }

    fn quick_statements(&self, writer: &Writer<'_>, successes: &[Numbered<'_>]) -> Vec<Statement> {
        let input = with_keys(Input::of(successes), |it| &it.completion.work);
        let input: Arc<Input> = with_success(input, Numbered::success)
            .column("token", |it| it.completion.token)
            .column("address", |it| it.completion.address)
            .into();
        let first_id = self.record_ids(successes.len());
        let statement = |&text: &&'static str| {
            by_writer(text, writer)
                .bind("first_id", first_id)
                .bind("instance", Arc::clone(writer.instance_name))
                .bind("keeps_history", writer.keeps_history)
                .bind("count", successes.len())
                .input(Arc::clone(&input))
        };
        let mut statements: Vec<_> = D::STATEMENTS.finish_successes.iter().map(statement).collect();
        let counts = counts_by_receipt(successes);
        if let Some(AfterSuccesses { record, count }) = &D::STATEMENTS.after_successes {
            statements[0].is_guard = true;
            if writer.keeps_history {
                statements.push(statement(record));
            }
            statements.push(by_writer(count, writer).input(counts));
        } else {
            let claim_ids = successes.iter().map(|it| it.completion.claim_id.into()).collect();
            statements[0].arrays = [counts.columns.clone(), vec![("claim_id", claim_ids)]].concat();
        }
        statements
    }

    /// The first says which writes were accepted, and the last when their rows are next ready.
    fn general_statements(&self, writer: &Writer<'_>, all: &[Numbered<'_>]) -> Vec<Statement> {
        let those = |is_wanted: fn(&Completion) -> bool| -> Vec<_> {
            all.iter().copied().filter(|it| is_wanted(it.completion)).collect()
        };
        let in_rows = those(|it| it.detachment.is_none());
        let (kept, done): (Vec<_>, Vec<_>) = (in_rows.iter().copied())
            .filter(|it| matches!(it.completion.verdict, Verdict::Done))
            .partition(|it| it.completion.keeping.is_some());
        let keepings = leases(&kept)
            .column("age", |it| it.completion.keeping.as_ref().map(|keeping| keeping.age))
            .column("new_output", |it| it.completion.keeping.as_ref()?.output.clone());
        let detached = those(|it| it.detachment.is_some() && !it.verdict.keeps_lease());
        let marked = those(|it| it.detachment.is_some() && new_phase(it).is_some());
        let records =
            all.iter().filter_map(|it| Some((it.completion.record.as_ref()?, it.receipt)));

        let mut statements =
            vec![accept_writes(writer, &Vec::from_iter(all.iter().map(Numbered::fenced)))];
        // The follow-ups come first, so that one with the run's own key marks its row as replaced.
        let runs =
            all.iter().map(|it| (&it.completion.work, it.receipt, &it.completion.follow_ups[..]));
        statements.extend(follow_up_statements(writer, runs));
        statements.extend([
            self.record_history(writer, records),
            by_writer(END_DETACHED_LEASES, writer).input(leases(&detached)),
            by_writer(MARK_DETACHED_LEASES, writer).input(leases(&marked)),
            by_writer(DELETE_DONE_ONE_SHOTS, writer).input(leases(&done)),
            by_writer(KEEP_DONE_ONE_SHOTS, writer).bind("kept_at", KEPT_AT).input(keepings),
            by_writer(APPLY_VERDICTS, writer).input(verdicts(&in_rows)),
        ]);
        statements
    }
}

impl<'a> Numbered<'a> {
    fn is_plain_success(&self) -> bool {
        let Completion { verdict, record, follow_ups, keeping, detachment, .. } = self.completion;
        matches!(verdict, Verdict::Done)
            && record.is_some()
            && follow_ups.is_empty()
            && keeping.is_none()
            && detachment.is_none()
    }

    fn success(&self) -> &Record {
        self.completion.record.as_ref().expect("a plain success has a record")
    }

    fn fenced(&self) -> FencedWrite<'a> {
        let completion = self.completion;
        FencedWrite {
            receipt: self.receipt,
            work: &completion.work,
            fence: completion.token,
            detachment: completion.detachment,
            must_have_expired: matches!(completion.verdict, Verdict::Expire { .. }),
            claim_id: completion.receipt(),
            report: completion.report.as_ref(),
            was_counted: false,
        }
    }
}

/// Gives successes of one job the receipt of the last of them. A failure that came after them then
/// still has a later receipt, and one that came before any of them an earlier one.
fn share_receipts(mut successes: Vec<Numbered<'_>>) -> Vec<Numbered<'_>> {
    let mut shared: HashMap<&str, ReceiptId> = HashMap::new();
    for success in successes.iter_mut().rev() {
        success.receipt = *shared.entry(&success.completion.work.job).or_insert(success.receipt);
    }
    successes
}

/// One row for each receipt that the successes share, and so for each of their jobs.
fn counts_by_receipt(successes: &[Numbered<'_>]) -> Arc<Input> {
    let mut by_receipt: BTreeMap<ReceiptId, Vec<&Numbered<'_>>> = BTreeMap::new();
    for success in successes {
        by_receipt.entry(success.receipt).or_default().push(success);
    }
    let groups = Vec::from_iter(by_receipt.into_values());
    let claim_ids = |group: &Vec<&Numbered<'_>>| {
        let mut list = String::new();
        for id in group.iter().filter_map(|it| it.completion.claim_id) {
            _ = write!(list, "{id} ");
        }
        Arc::<str>::from(list.trim_end())
    };
    Input::of(&groups)
        .column("receipt", |group| group[0].receipt)
        .column("job", |group| Arc::clone(&group[0].completion.work.job))
        .column("successes", Vec::len)
        .column("duration_us", |group| group.last().map(|it| micros(it.success().duration)))
        .column("claim_ids", claim_ids)
        .into()
}

fn new_phase(completion: &Completion) -> Option<&'static str> {
    if let Verdict::Mark(phase) = completion.verdict { Some(phase_label(phase)) } else { None }
}

fn leases<'a, 'b>(some: &'a [Numbered<'b>]) -> InputBuilder<'a, Numbered<'b>> {
    with_work(Input::of(some), |it| &it.completion.work)
        .column("token", |it| it.completion.token)
        .column("receipt", |it| it.receipt)
        .column("phase", |it| new_phase(it.completion))
}

fn verdicts<'a, 'b>(some: &'a [Numbered<'b>]) -> InputBuilder<'a, Numbered<'b>> {
    leases(some)
        .column("new_attempts", |it| match it.completion.verdict {
            Verdict::Retry { attempts, .. } | Verdict::Fail { attempts, .. } => Some(attempts),
            _ => None,
        })
        .column("new_lost", |it| match it.completion.verdict {
            Verdict::Retry { .. }
            | Verdict::Interrupted
            | Verdict::Attach { is_progress: true, .. } => Some(0),
            Verdict::Expire { lost } => Some(lost),
            _ => None,
        })
        .column("wait", |it| match it.completion.verdict {
            Verdict::Retry { wait, .. } => Some(wait),
            _ => None,
        })
        .column("keeps_lease", |it| it.completion.verdict.keeps_lease())
        .column("new_checkpoint_id", |it| match it.completion.verdict {
            Verdict::Attach { checkpoint, .. } => Some(checkpoint),
            _ => None,
        })
        .column("is_undecoded", |it| {
            matches!(it.completion.verdict, Verdict::Retry { is_undecoded: true, .. })
        })
        .column("gives_up", |it| matches!(it.completion.verdict, Verdict::Fail { .. }))
        .column("new_error", |it| match it.completion.verdict {
            Verdict::Mark(_) => None,
            _ => it.completion.report.as_ref()?.error.clone(),
        })
}
