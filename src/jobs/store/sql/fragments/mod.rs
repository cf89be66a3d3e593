//! Pieces of SQL that several statements share. A statement names one as it does a parameter.

mod one_shot_columns;

pub(super) fn fragment(name: &str) -> Option<&'static str> {
    Some(match name {
        "all_paused" => include_str!("all_paused.sql"),
        "chosen_one_shots" => include_str!("chosen_one_shots.sql"),
        "content_bytes" => include_str!("content_bytes.sql"),
        "count_totals" => include_str!("count_totals.sql"),
        "first_grant_in_window" => include_str!("first_grant_in_window.sql"),
        "is_accepted" => include_str!("is_accepted.sql"),
        "is_due_in_period" => include_str!("is_due_in_period.sql"),
        "is_failure" => include_str!("is_failure.sql"),
        "is_unchanged" => include_str!("is_unchanged.sql"),
        "is_in_state" => include_str!("is_in_state.sql"),
        "is_listed_as_waiting" => include_str!("is_listed_as_waiting.sql"),
        "is_of_class" => include_str!("is_of_class.sql"),
        "is_superseded" => include_str!("is_superseded.sql"),
        "last_trusted_time" => include_str!("last_trusted_time.sql"),
        "leases_of_job" => include_str!("leases_of_job.sql"),
        "listed_bytes" => include_str!("listed_bytes.sql"),
        "may_be_readable" => include_str!("may_be_readable.sql"),
        "may_take_lease" => include_str!("may_take_lease.sql"),
        "new_instance" => include_str!("new_instance.sql"),
        "recurrence_values" => include_str!("recurrence_values.sql"),
        "replace_on_conflict" => include_str!("replace_on_conflict.sql"),
        "silent_since" => include_str!("silent_since.sql"),
        "take_lease" => include_str!("take_lease.sql"),
        "takes_no_one_shots" => include_str!("takes_no_one_shots.sql"),
        "trigger_may_be_claimed" => include_str!("trigger_may_be_claimed.sql"),

        "enqueued_columns" => &one_shot_columns::NAMES,
        "values_from_input" => &one_shot_columns::FROM_INPUT,
        "values_from_parameters" => &one_shot_columns::FROM_PARAMETERS,
        "replaced_values" => &one_shot_columns::FROM_EXCLUDED,
        "content_columns" => &one_shot_columns::CONTENTS,
        "claimed_columns" => &one_shot_columns::CLAIMED,
        _ => return None,
    })
}
