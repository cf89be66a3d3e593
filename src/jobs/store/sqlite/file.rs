//! Taking turns at the file, within the deadline of a call.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{FairMutex, FairMutexGuard, RwLock};
use rusqlite::{Connection, InterruptHandle, TransactionBehavior};

use super::connect::{self, describe, until};
use super::journal;
use super::migrate::open_migrated;
use super::on_disk::OnDisk;
use super::url::Location;
use crate::error::{Error, ErrorKind};
use crate::jobs::store::migration::Migrate;
use crate::jobs::store::open::Access;
use crate::jobs::store::purpose::CALL_DEADLINE;
use crate::jobs::store::purpose::Purpose;

/// While checkpoints succeed, only a large transaction takes the write-ahead log past this.
const LARGE_LOG: u64 = 16 << 20;
/// How long a report may keep a renewal from committing.
const RENEWAL_PATIENCE: Duration = Duration::from_millis(100);

/// The locks are fair, or a thread that enqueues in a loop would keep the others from their turns.
pub(super) struct File {
    path: PathBuf,
    on_disk: RwLock<OnDisk>,
    has_chosen_journal_mode: AtomicBool,
    poller: FairMutex<Connection>,
    /// Counting a million one-shots must hold up neither claims nor renewals.
    reporter: FairMutex<Connection>,
    interrupt_report: InterruptHandle,
    /// Last, so that it is the one whose closing empties the log.
    writer: FairMutex<Connection>,
    renewals_waiting: AtomicUsize,
    /// The size of a log that someone else's reader kept from being emptied.
    pinned_log: AtomicU64,
}

impl File {
    pub fn open(url_after_scheme: &str, migrate: Migrate) -> Result<Self, Error> {
        let location = Location::parse(url_after_scheme, Access::ReadWrite(migrate))?;
        Self::open_at(&location, migrate).map_err(|cause| error(&location.path, cause))
    }

    fn open_at(Location { path, may_create }: &Location, migrate: Migrate) -> Result<Self, String> {
        connect::check_place(path, *may_create && migrate != Migrate::Never)?;
        let writer = open_migrated(|| connect::writer(path, migrate), migrate)?;
        let reader = || connect::reader(path).map_err(|error| describe(&error));
        let reporter = reader()?;
        Ok(Self {
            path: path.clone(),
            on_disk: RwLock::new(find_files(path, &writer, Instant::now() + CALL_DEADLINE)?),
            has_chosen_journal_mode: AtomicBool::new(migrate == Migrate::WithinDeadline),
            poller: FairMutex::new(reader()?),
            interrupt_report: reporter.get_interrupt_handle(),
            reporter: FairMutex::new(reporter),
            writer: FairMutex::new(writer),
            renewals_waiting: AtomicUsize::new(0),
            pinned_log: AtomicU64::new(0),
        })
    }

    /// Makes the choice that `Store::migrate` left open, if it created the file.
    pub fn choose_journal_mode(&self) -> Result<(), Error> {
        if self.has_chosen_journal_mode.load(Relaxed) {
            return Ok(());
        }
        let deadline = Instant::now() + CALL_DEADLINE;
        let choose = || {
            let writer = take_turn(&self.writer, deadline)?;
            self.on_disk.read().check_still_there()?;
            until(Some(deadline), || journal::choose_mode(&writer)).map_err(|e| describe(&e))?;
            find_files(&self.path, &writer, deadline)
        };
        *self.on_disk.write() = choose().map_err(|cause| error(&self.path, cause))?;
        self.has_chosen_journal_mode.store(true, Relaxed);
        Ok(())
    }

    /// Runs `work` in a transaction, and again if the file was busy.
    pub fn transact<T>(
        &self,
        purpose: Purpose,
        time_limit: Duration,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let deadline = Instant::now() + time_limit;
        let outcome = match purpose {
            Purpose::Poll => take_turn(&self.poller, deadline)
                .and_then(|mut poller| read(&mut poller, deadline, work)),
            Purpose::Report => take_turn(&self.reporter, deadline).and_then(|mut reporter| {
                self.empty_large_log();
                read(&mut reporter, deadline, work)
            }),
            Purpose::Renew => {
                self.renewals_waiting.fetch_add(1, Relaxed);
                let outcome = self.write(deadline, work);
                self.renewals_waiting.fetch_sub(1, Relaxed);
                outcome
            }
            Purpose::Request
            | Purpose::Bulk
            | Purpose::Admit
            | Purpose::Claim
            | Purpose::Finish
            | Purpose::Maintain => self.write(deadline, work),
        };
        // After the commit, so that `Ok` means that it reached the file which the path names.
        let is_still_there = self.on_disk.read().check_still_there();
        is_still_there.and(outcome).map_err(|cause| error(&self.path, cause))
    }

    fn write<T>(
        &self,
        deadline: Instant,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        let mut writer = take_turn(&self.writer, deadline)?;
        let outcome = until(Some(deadline), || {
            let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            self.commit(&transaction, deadline).map(|()| value)
        });
        outcome.map_err(|error| describe(&error))
    }

    /// With a rollback journal, a commit waits for the readers to leave. Staying in the transaction
    /// meanwhile keeps SQLite's pending lock, without which new readers would keep arriving.
    fn commit(&self, writer: &Connection, deadline: Instant) -> rusqlite::Result<()> {
        let started = Instant::now();
        until(Some(deadline), || {
            if self.renewals_waiting.load(Relaxed) > 0 && started.elapsed() > RENEWAL_PATIENCE {
                self.interrupt_report.interrupt();
            }
            writer.prepare_cached("COMMIT")?.execute([]).map(drop)
        })
    }

    /// SQLite starts its log again only at a moment when nobody is reading it, and reports that
    /// follow one another leave no such moment. So they make one, in every process that reports.
    fn empty_large_log(&self) {
        let size = self.on_disk.read().log_size();
        let pinned = self.pinned_log.fetch_min(size, Relaxed).min(size);
        let deadline = Instant::now() + CALL_DEADLINE / 2;
        while self.on_disk.read().log_size() > pinned + LARGE_LOG {
            let Ok(writer) = take_turn(&self.writer, deadline) else { return };
            // The size says whether it worked, and the next write reports a failing disk.
            let _ = writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
            let size = self.on_disk.read().log_size();
            drop(writer);
            if size <= LARGE_LOG || Instant::now() >= deadline {
                return self.pinned_log.store(size, Relaxed);
            }
            thread::sleep(Duration::from_millis(20));
        }
    }
}

fn find_files(path: &Path, writer: &Connection, deadline: Instant) -> Result<OnDisk, String> {
    let has_log = until(Some(deadline), || journal::has_log(writer)).map_err(|e| describe(&e))?;
    OnDisk::find(path, has_log).map_err(|cause| cause.to_string())
}

pub(super) fn take_turn<T>(
    lock: &FairMutex<T>,
    deadline: Instant,
) -> Result<FairMutexGuard<'_, T>, String> {
    let turn = lock.try_lock_until(deadline);
    turn.ok_or_else(|| "database is locked by this store's other calls".into())
}

pub(super) fn read<T>(
    reader: &mut Connection,
    deadline: Instant,
    work: impl Fn(&Connection) -> rusqlite::Result<T>,
) -> Result<T, String> {
    let outcome = until(Some(deadline), || {
        // An interrupt can also stop the statement that ends a transaction.
        if !reader.is_autocommit() {
            reader.execute_batch("ROLLBACK")?;
        }
        let transaction = reader.transaction()?;
        let value = work(&transaction)?;
        transaction.commit().map(|()| value)
    });
    outcome.map_err(|error| describe(&error))
}

pub(super) fn error(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::Store, format!("SQLite database {}: {cause}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    /// No public call makes a report that is slow on every machine.
    #[test]
    fn a_report_on_a_rollback_journal_gives_way_to_a_renewal_and_starts_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("jobs.db");
        Connection::open(&path).unwrap().execute_batch("CREATE TABLE renewals (id)").unwrap();
        let file = File::open(path.to_str().unwrap(), Migrate::UntilDone).unwrap();
        let (reading, has_started) = mpsc::channel();
        let endless_until_renewed = |reader: &Connection| {
            if !reader.prepare("SELECT 1 FROM renewals")?.exists([])? {
                let _ = reading.send(());
                let endless = "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT 0 FROM n)
                    SELECT count(*) FROM n";
                reader.query_row(endless, [], |_| Ok(()))?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let report = scope
                .spawn(|| file.transact(Purpose::Report, CALL_DEADLINE, endless_until_renewed));
            has_started.recv().unwrap();
            let renew =
                |writer: &Connection| writer.execute_batch("INSERT INTO renewals VALUES (1)");
            let renewed = file.transact(Purpose::Renew, CALL_DEADLINE, renew);
            if renewed.is_err() {
                file.interrupt_report.interrupt();
            }
            renewed.unwrap();
            report.join().unwrap().unwrap();
        });
    }
}
