//! An outage of the store is reported, though no caller gets an error.

use std::io;

use crate::harness::fleet::{Fleet, Process};
use crate::harness::member::Member;
use crate::harness::{Database, HOUR, Replica, eventually};

on_each_database![
    children run idle_until_input_ends;
    without_a_subscriber_an_outage_prints_one_line_and_keeps_being_counted,
];

fn idle_until_input_ends(member: &'static Member) {
    let exporter =
        metrics_exporter_prometheus::PrometheusBuilder::new().install_recorder().unwrap();
    let errors = move || {
        let page = exporter.render();
        let count = page.lines().find_map(|line| line.strip_prefix("punctual_store_errors_total "));
        count.unwrap().parse::<u32>().unwrap()
    };
    let replica = Replica::start(&member.url);
    replica.on_demand("mail");
    assert_eq!(errors(), 0);
    member.log("ready", "");
    eventually("many calls have failed", || errors() >= 10);
    member.log("counted", "");
    io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
}

fn without_a_subscriber_an_outage_prints_one_line_and_keeps_being_counted(database: &Database) {
    let (fleet, printed) = (Fleet::new(HOUR), tempfile::NamedTempFile::new().unwrap());
    let mut process =
        Process::spawn(fleet.command(&database.url).stderr(printed.reopen().unwrap()));
    eventually("it is ready", || process.has_ended() || !fleet.entries("ready").is_empty());

    // Unlike a silent network, this fails each call at once.
    database.sql("ALTER TABLE punctual_jobs RENAME TO elsewhere");
    eventually("it has counted", || process.has_ended() || !fleet.entries("counted").is_empty());
    process.stop();

    let printed = std::fs::read_to_string(printed).unwrap();
    let [line] = printed.lines().collect::<Vec<_>>()[..] else {
        panic!("expected one line, but got {printed:?}");
    };
    assert!(line.contains("job store is failing") && line.contains("punctual_jobs"), "{line}");
}
