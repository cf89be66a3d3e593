//! The steps that make the tables, in order.
//!
//! A step runs beside replicas and the application's transactions, so it must not rewrite or scan a
//! table. An index on an existing table is a step of its own, with the one statement
//! `CREATE INDEX CONCURRENTLY name ON table ...`. Any other step is one transaction.
//!
//! The name of every object must start with `punctual_`, which is how `api_roles` finds it. Every
//! account may call a new function, so one that is `SECURITY DEFINER` must revoke that right. A
//! function's search path must end with `pg_temp`, or the caller's temporary tables would come first.

use crate::jobs::store::migration::steps::{Step, step};

pub(super) const STEPS: &[Step] = &[
    step!("01_jobs_and_one_shots", oldest_release = "0.1.0"),
    step!("02_migrations", oldest_release = "0.1.0"),
    step!("03_triggers_history_instances", oldest_release = "0.1.0"),
    step!("04_job_columns", oldest_release = "0.1.0"),
    step!("05_one_shot_columns", oldest_release = "0.1.0"),
    step!("06_index_jobs_claimable", oldest_release = "0.1.0"),
    step!("07_index_one_shots_waiting", oldest_release = "0.1.0"),
    step!("08_index_one_shots_leased", oldest_release = "0.1.0"),
    step!("09_index_one_shots_retrying", oldest_release = "0.1.0"),
    step!("10_index_one_shots_dead", oldest_release = "0.1.0"),
    step!("11_revoke_default_privileges", oldest_release = "0.1.0"),
    step!("12_drop_index_one_shots_failed", oldest_release = "0.2.0"),
    step!("13_counts_and_detached_leases", oldest_release = "0.2.0"),
    step!("14_instance_columns", oldest_release = "0.2.0"),
    step!("15_run_columns", oldest_release = "0.2.0"),
    step!("16_grant_expiry", oldest_release = "0.2.0"),
    step!("17_index_one_shots_suspect", oldest_release = "0.2.0"),
    step!("18_index_triggers_suspect", oldest_release = "0.2.0"),
    step!("19_one_shot_extras", oldest_release = "0.2.0"),
    step!("20_pause_times", oldest_release = "0.2.0"),
    step!("21_declared_timeouts", oldest_release = "0.2.0"),
    step!("22_index_one_shots_undecoded", oldest_release = "0.2.0"),
    step!("23_recurrence_extras", oldest_release = "0.2.0"),
    step!("24_checkpoints", oldest_release = "0.2.0"),
    step!("25_index_one_shots_kept", oldest_release = "0.2.0"),
    step!("26_pause_of_all", oldest_release = "0.2.0"),
    step!("27_room_in_key_index", oldest_release = "0.2.0"),
    step!("28_groups", oldest_release = "0.2.0"),
    step!("29_index_one_shots_by_group", oldest_release = "0.2.0"),
    step!("30_index_one_shots_by_class", oldest_release = "0.2.0"),
    step!("31_index_one_shots_after_group", oldest_release = "0.2.0"),
    step!("32_application_statements", oldest_release = "0.2.0"),
    step!("33_history_starts", oldest_release = "0.2.0"),
    step!("34_vacuum_pace", oldest_release = "0.2.0"),
];

/// A store only reads these.
pub(super) const BOOKKEEPING_TABLES: [&str; 2] = ["punctual_schema", "punctual_migrations"];

pub(super) fn all_tables() -> impl Iterator<Item = &'static str> {
    STEPS.iter().flat_map(Step::new_tables)
}

pub(super) fn written_tables() -> impl Iterator<Item = &'static str> {
    all_tables().filter(|name| !BOOKKEEPING_TABLES.contains(name))
}
