//! The steps that make the tables, in order. Each is one transaction.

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
    step!("11_one_shot_insert_triggers", oldest_release = "0.1.0"),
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
];
