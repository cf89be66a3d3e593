//! Three real processes on one database: in calm, and under every fault at hand.

use std::collections::HashSet;
use std::time::Duration;

use punctual::JobStatus;
use rustix::process::Signal;

use crate::harness::fleet::{self, Fleet, Process};
use crate::harness::member::TICK;
use crate::harness::{Database, HOUR, Replica, eventually};

on_each_database![
    a_calm_run_repeats_nothing,
    a_one_shot_that_kills_its_process_fails_after_five_tries_and_harms_no_other,
    an_enqueue_that_returned_survives_the_kill_of_its_process,
];

const ONE_SHOTS: usize = 10_000;
const KILLS: usize = 50;
const LEASE: Duration = Duration::from_secs(2);

fn a_calm_run_repeats_nothing(database: &Database) {
    let fleet = Fleet::new(HOUR);
    // All three race to create the tables.
    let processes = [(); 3].map(|()| fleet.spawn(&database.url));
    processes.iter().for_each(|process| fleet.await_ready(process));

    database.seed("quick", 0..ONE_SHOTS);
    eventually("all have run", || fleet.entries("quick").len() >= ONE_SHOTS);
    eventually("the recurring job has run a while", || fleet.entries("tick").len() >= 10);
    processes.into_iter().for_each(Process::stop);

    assert_eq!(fleet.entries("quick").len(), ONE_SHOTS);
    assert_eq!(keys(&fleet, "quick").len(), ONE_SHOTS);
    assert_eq!(database.count("true"), 0);
    assert_eq!(Replica::start(&database.url).status("quick").unwrap().successes, ONE_SHOTS as u64);
    fleet.assert_each_tick_ran_once();
}

fn a_one_shot_that_kills_its_process_fails_after_five_tries_and_harms_no_other(
    database: &Database,
) {
    let observer = Replica::start(&database.url);
    database.seed("risky", 1..5);
    let fleet = Fleet::new(HOUR);
    let mut process = fleet.spawn(&database.url);
    eventually("each has succeeded or failed", || {
        if process.has_ended() {
            database.expire_leases();
            process = fleet.spawn(&database.url);
        }
        database.count("failed_at IS NULL") == 0
    });

    let failed = observer.failed("risky", 10).unwrap();
    assert_eq!(failed.iter().map(|failed| &failed.key).collect::<Vec<_>>(), ["1"]);
    assert!(failed[0].error.contains("lease"), "{}", failed[0].error);
    assert!(fleet.entries("risky").iter().filter(|entry| entry.subject == "1").count() <= 5);
    assert_eq!(observer.status("risky").unwrap().successes, 3);
}

fn an_enqueue_that_returned_survives_the_kill_of_its_process(database: &Database) {
    Replica::start(&database.url).submit("produce", "now");
    let fleet = Fleet::new(HOUR);
    let process = fleet.spawn(&database.url);
    eventually("it is enqueueing", || fleet.entries("enqueued").len() >= 50);
    drop(process);

    let stored = database.sql("SELECT key FROM punctual_one_shots");
    assert!(keys(&fleet, "enqueued").is_subset(&stored.lines().map(String::from).collect()));
}

#[cfg(feature = "sqlite")]
#[test]
#[ignore = "takes half a minute"]
fn nothing_is_lost_on_sqlite_to_kills_a_stall_and_a_locked_file() {
    fleet::serve_if_child();
    let database = Database::sqlite();
    let mut ordeal = Ordeal::start(&database, [(); 3].map(|()| database.url.clone()));
    let link = database.link();
    ordeal.kill_at_random(2);

    ordeal.depose_holder(
        "stalled",
        |process, _| {
            // A process that stalls inside a write stops all the others too, which is the next fault.
            link.cut();
            process.stall();
            link.mend();
        },
        |process, _| process.signal(Signal::CONT),
    );

    ordeal.amid_work(|_| {
        link.cut();
        std::thread::sleep(LEASE * 3);
        link.mend();
    });
    ordeal.verify();
    assert_eq!(database.sql("PRAGMA integrity_check"), "ok");
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "starts a PostgreSQL cluster"]
fn nothing_is_lost_on_postgres_to_kills_a_stall_a_crash_and_a_silent_connection() {
    fleet::serve_if_child();
    let cluster = crate::harness::postgres::Cluster::start();
    let database = Database::on(&cluster);
    let links = [(); 3].map(|()| database.link());
    let mut ordeal = Ordeal::start(&database, links.each_ref().map(|link| link.url.clone()));
    ordeal.kill_at_random(3);
    ordeal.depose_holder(
        "stalled",
        |process, _| process.stall(),
        |process, _| process.signal(Signal::CONT),
    );
    ordeal.depose_holder("cut-off", |_, index| links[index].cut(), |_, index| links[index].mend());
    ordeal.amid_work(|_| {
        cluster.crash();
        std::thread::sleep(LEASE);
        cluster.restart();
    });
    ordeal.verify();
}

/// Three processes with work to do, and a fourth replica that only watches.
struct Ordeal<'a> {
    database: &'a Database,
    processes: Vec<Process>,
    urls: [String; 3],
    observer: Replica,
    fleet: Fleet,
    enqueued: usize,
    hostages: u64,
}

impl<'a> Ordeal<'a> {
    /// The one-shots that are enqueued just before each fault after the kills.
    const PORTION: usize = 1_000;

    fn start(database: &'a Database, urls: [String; 3]) -> Self {
        let observer = Replica::start(&database.url);
        let fleet = Fleet::new(LEASE);
        Self { database, processes: Vec::new(), urls, observer, fleet, enqueued: 0, hostages: 0 }
    }

    fn enqueue(&mut self, count: usize) {
        self.database.seed("work", self.enqueued..self.enqueued + count);
        self.enqueued += count;
    }

    fn await_more(&self, event: &str, more: usize) {
        let goal = self.fleet.entries(event).len() + more;
        eventually(event, || {
            let count = self.fleet.entries(event).len();
            count >= goal || (event == "work" && count >= self.enqueued)
        });
    }

    /// Keeps back a portion of the one-shots for each of the faults that follow.
    fn kill_at_random(&mut self, later_faults: usize) {
        self.processes = self.urls.iter().map(|url| self.fleet.spawn(url)).collect();
        self.processes.iter().for_each(|process| self.fleet.await_ready(process));
        let share = (ONE_SHOTS - later_faults * Self::PORTION) / KILLS;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..KILLS {
            // A share for each kill, so that the work cannot run out before the last.
            self.enqueue(share);
            self.await_more("work", random.usize(20..share));
            let victim = random.usize(..3);
            self.processes[victim].signal(Signal::KILL);
            self.processes[victim] = self.fleet.spawn(&self.urls[victim]);
        }
        self.processes.iter().for_each(|process| self.fleet.await_ready(process));
    }

    /// Applies a fault while one-shots run, and then sees the recurring job carry on.
    fn amid_work(&mut self, fault: impl FnOnce(&mut Self)) {
        self.enqueue(Self::PORTION);
        self.await_more("work", 20);
        fault(self);
        self.await_more("tick", 5);
    }

    /// Applies a fault to a process in mid-run, until another has taken that run over.
    fn depose_holder(
        &mut self,
        key: &str,
        fault: impl FnOnce(&Process, usize),
        relief: impl FnOnce(&Process, usize),
    ) {
        self.hostages += 1;
        self.amid_work(|this| {
            let holder = |other_than: u32| {
                let find = || {
                    let entries = this.fleet.entries("hostage");
                    let mut holders = entries.iter().filter(|entry| entry.subject == key);
                    holders.find(|entry| entry.pid != other_than).map(|entry| entry.pid)
                };
                eventually("the hostage has a holder", || find().is_some());
                find().unwrap()
            };
            this.observer.submit("hostage", key);
            let first = holder(std::process::id());
            let index = this.processes.iter().position(|process| process.id() == first).unwrap();
            fault(&this.processes[index], index);
            holder(first);
            this.fleet.release(key, Some(first));
            relief(&this.processes[index], index);

            // Once the stale holder has shut down, it has tried to record its success.
            let successor = this.fleet.spawn(&this.urls[index]);
            this.fleet.await_ready(&successor);
            std::mem::replace(&mut this.processes[index], successor).stop();
            let status = this.observer.status("hostage").unwrap();
            assert_eq!(status.successes, this.hostages - 1);
            assert_eq!(unfinished(&status), 1);
            this.fleet.release(key, None);
            this.observer.await_status("hostage", |status| unfinished(status) == 0);
        });
    }

    fn verify(mut self) {
        assert_eq!(self.enqueued, ONE_SHOTS);
        self.observer.await_status("work", |status| unfinished(status) == 0);
        self.await_more("tick", 5);
        self.processes.drain(..).for_each(Process::stop);

        assert_eq!(self.observer.failed("work", ONE_SHOTS).unwrap(), []);
        assert_eq!(keys(&self.fleet, "work").len(), ONE_SHOTS);
        // Bodies may have run twice, but each one-shot had one outcome.
        let work = self.observer.status("work").unwrap();
        assert_eq!((work.successes, work.failures), (ONE_SHOTS as u64, 0));
        let hostage = self.observer.status("hostage").unwrap();
        assert_eq!((hostage.successes, hostage.failures), (self.hostages, 0));

        let mut ticks = self.fleet.ticks();
        ticks.dedup();
        assert!(ticks.windows(2).all(|pair| pair[1] - pair[0] == TICK.as_micros()), "{ticks:?}");
        assert!(self.observer.status("tick").unwrap().successes <= ticks.len() as u64);
        let repeats = self.fleet.entries("work").len() - ONE_SHOTS;
        println!("{repeats} bodies ran again, and {} ticks ran without a gap", ticks.len());
    }
}

fn unfinished(status: &JobStatus) -> u64 {
    status.waiting + status.running as u64
}

fn keys(fleet: &Fleet, event: &str) -> HashSet<String> {
    fleet.subjects(event).into_iter().collect()
}
