//! What needs no store: help, wrong usage and `explain`.

use std::fs;

use serde_json::json;

use crate::command::{Printed, punctual, run};

fn cli(args: &[&str]) -> Printed {
    run(&mut punctual(args))
}

#[test]
fn wrong_usage_exits_2() {
    cli(&[]).fails(2, "Usage: punctual");
    cli(&["helth"]).fails(2, "'health'");
    cli(&["pause"]).fails(2, "<JOB>");
    cli(&["resume", "mail", "--all"]).fails(2, "cannot be used with");
    cli(&["pause", "mail", "tenant", "--group", "acme"]).fails(2, "cannot be used with");
    cli(&["pause", "--all", "--group", "acme"]).fails(2, "cannot be used with");
    cli(&["resume", "--group", "acme"]).fails(2, "<JOB>");
    cli(&["history", "mail", "--group", "acme"]).fails(2, "--group");
    cli(&["enqueue", "mail", "--group=a", "--after-group=b"]).fails(2, "cannot be used with");
    cli(&["enqueue", "mail", "--after-job", "bill"]).fails(2, "--after-group");
    cli(&["enqueue", "mail", "--max-wait", "1m"]).fails(2, "--key");
    cli(&["backfill", "report"]).fails(2, "--since");
    cli(&["backfill", "report", "--cancel", "--until", "1d"]).fails(2, "cannot be used with");
    cli(&["history", "--limit", "0"]).fails(2, "--limit");
    cli(&["retry", "mail", "user-7", "--key", "user-8"]).fails(2, "cannot be used with");
    cli(&["cancel", "mail", "--state", "dead"]).fails(2, "waiting, running, retrying, failed");
    cli(&["enqueue", "mail", "--priority", "1"]).fails(2, "high, normal, low");
    cli(&["health"]).fails(2, "PUNCTUAL_STORE");
    cli(&["migrate", "--store", " "]).fails(2, "no store was given");
    cli(&["dashboard", "--listen", "everywhere"]).fails(2, "write a port");
    cli(&["--version"]).says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_manual_has_every_command_in_the_help() {
    let help = cli(&["--help"]).exits(0).stdout;
    let (_, commands) = help.split_once("Commands:\n").unwrap();
    let names = commands.lines().map_while(|line| line.split_whitespace().next());
    let names = Vec::from_iter(names.filter(|&name| name != "help"));
    assert_eq!(names.len(), 24, "{names:?}");
    for name in names {
        cli(&[name, "--help"]).says(&format!("Usage: punctual {name}"));
        assert!(include_str!("../../docs/cli.md").contains(&format!("`{name}")), "{name}");
    }
}

#[test]
fn completions_are_printed_for_each_shell_and_work_in_bash() {
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        cli(&["completions", shell]).says("set-trigger").says("priority").says("after-group");
    }
    cli(&["completions", "csh"]).fails(2, "bash");

    let script = cli(&["completions", "bash"]).exits(0).stdout;
    let press_tab = "COMP_WORDS=(punctual cancel mail --state ret); COMP_CWORD=4
        _punctual punctual ret --state; echo $COMPREPLY";
    let mut bash = std::process::Command::new("bash");
    assert_eq!(run(bash.arg("-c").arg(script + press_tab)).exits(0).stdout, "retrying\n");
}

#[test]
fn an_unclear_time_is_refused_with_the_cause() {
    for (option, text, cause) in [
        ("--after", "5", "a unit"),
        ("--after", "1 5m", "a unit"),
        ("--after", "1:30", "a unit"),
        ("--after", "1,500s", "ambiguous"),
        ("--after", "5M", "minutes or months"),
        ("--after", "2 months", "vary in length"),
        ("--after", "5m ago", "wrong way"),
        ("--after", "7000000d", "too far"),
        ("--at", "2100-03-01 09:00", "no time zone"),
        ("--at", "01/03/2100 09:00Z", "write a time like"),
        ("--at", "2100-02-30T09:00Z", "write a time like"),
        ("--at", "2100-03-01 09:00 Europe/Berlim", "not a time zone"),
        ("--at", "2100-03-01T09:00Z Europe/Berlin", "keep one"),
        ("--at", "2027-10-31 02:30 Europe/Berlin", "twice or never"),
    ] {
        cli(&["enqueue", "mail", option, text]).fails(2, cause);
    }
    cli(&["history", "--since", "2027-03-01"]).fails(2, "2027-03-01T00:00:00Z");
    cli(&["history", "--since", "last night"]).fails(2, "a unit");
}

#[test]
fn explain_gives_the_next_runs_in_the_schedules_own_zone() {
    let text = "weekdays at 9:30 Europe/Berlin; from 2100-03-25";
    let words = text.parse::<punctual::Schedule>().unwrap().describe();
    let printed = cli(&["explain", text]).says(&words);
    printed.says("Fri 2100-03-26 09:30:00 CET").says("Mon 2100-03-29 09:30:00 CEST");

    let explained = cli(&["explain", "--json", text]).exits(0).json();
    assert_eq!(
        (&explained["description"], &explained["zone"]),
        (&json!(words), &json!("Europe/Berlin"))
    );
    assert_eq!(explained["next_runs"][2], "2100-03-29T09:30:00+02:00");

    let local = run(punctual(&["explain", "CRON_TZ=local 0 9 * * *"]).env("TZ", "Asia/Tokyo"));
    local.says("09:00:00 JST");
    cli(&["explain", "every", "5m"]).says("in 25m");
    cli(&["explain", "0 25 * * *"]).fails(1, "25");
    cli(&["explain", "every 1h; until 2001-01-01"]).fails(1, "no run to come");
}

#[test]
fn a_star_that_the_shell_expanded_is_not_taken_for_a_schedule() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("1"), "").unwrap();
    run(punctual(&["explain", "0", "3", "1", "1", "1"]).current_dir(&folder)).fails(2, "in quotes");
}
