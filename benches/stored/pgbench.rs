//! What the server can do with no library at all: bare statements on the tables of format 1.

use std::path::Path;
use std::process::Command;

use crate::postgres;
use crate::program::Figures;
use crate::queue::Fallible;
use crate::sql::Connection;
use crate::workload::Trial;

/// Rows in each claim. Batches of 250, or one connection, are slower.
const CLAIM: u64 = 1_000;
const DRAIN_CLIENTS: u64 = 2;

pub enum History {
    Off,
    On,
}

/// Creates the tables, with this many due one-shots.
pub fn load(sql: &Connection, due: u64) -> Fallible {
    sql.execute(include_str!("../../tests/data/store-v1.postgres.sql"))?;
    sql.execute(include_str!("pgbench/tables.sql"))?;
    sql.execute(&include_str!("pgbench/enqueue_batch.sql").replace(":rows", &due.to_string()))
}

pub fn drain(trial: &Trial<'_>, history: History) -> Fallible<Figures> {
    let rows = trial.settings.drain;
    let claims = rows.div_ceil(CLAIM * DRAIN_CLIENTS);
    let options = [
        format!("--transactions={claims}"),
        format!("--define=rows={CLAIM}"),
        format!("--define=history={}", u8::from(matches!(history, History::On))),
    ];
    let seconds = (claims * DRAIN_CLIENTS) as f64 / run(trial, "drain", DRAIN_CLIENTS, &options)?;
    match Connection::open(trial.url)?.number("SELECT count(*) FROM punctual_one_shots")? {
        0 => Ok(vec![("rate".into(), rows as f64 / seconds)]),
        left => Err(format!("{left} rows were left").into()),
    }
}

/// Each client commits `rows` at a time, for as long as the settings say.
pub fn enqueue(trial: &Trial<'_>, clients: u64, rows: u64) -> Fallible<Figures> {
    let time = format!("--time={}", trial.settings.enqueue.as_secs_f64().ceil());
    let script = if rows == 1 { "enqueue" } else { "enqueue_batch" };
    let commits = run(trial, script, clients, &[time, format!("--define=rows={rows}")])?;
    Ok(vec![("rate".into(), commits * rows as f64)])
}

pub fn enqueue_all(trial: &Trial<'_>) -> Fallible<Figures> {
    let rows = trial.settings.batch;
    let options = ["--transactions=1".into(), format!("--define=rows={rows}")];
    Ok(vec![("rate".into(), run(trial, "enqueue_batch", 1, &options)? * rows as f64)])
}

/// Runs of the script a second, leaving out the time to connect.
fn run(trial: &Trial<'_>, script: &str, clients: u64, options: &[String]) -> Fallible<f64> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/stored/pgbench");
    let output = postgres::run(
        Command::new("pgbench")
            .args(["--no-vacuum", "--protocol=prepared", &format!("--client={clients}"), "--file"])
            .arg(folder.join(format!("{script}.sql")))
            .args(options)
            .arg(trial.url),
    );
    let rate = output.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next());
    Ok(rate.ok_or(format!("pgbench gave no rate: {output}"))?.parse()?)
}
