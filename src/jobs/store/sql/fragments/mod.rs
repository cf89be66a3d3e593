//! Pieces of SQL that several statements share. A statement names one as it does a parameter.

mod one_shot_columns;

/// A call that can replace nothing leaves this one out.
pub(super) const REPLACE_ON_CONFLICT: &str = "replace_on_conflict";

pub(super) fn fragment(name: &str) -> Option<&'static str> {
    Some(match name {
        "all_paused" => include_str!("all_paused.sql"),
        "capped_due_at" => include_str!("capped_due_at.sql"),
        "chosen_one_shots" => include_str!("chosen_one_shots.sql"),
        "content_bytes" => include_str!("content_bytes.sql"),
        "count_totals" => include_str!("count_totals.sql"),
        "first_grant_in_window" => include_str!("first_grant_in_window.sql"),
        "group_has_work" => include_str!("group_has_work.sql"),
        "has_ended" => include_str!("has_ended.sql"),
        "holds_admission_lock" => include_str!("holds_admission_lock.sql"),
        "is_accepted" => include_str!("is_accepted.sql"),
        "is_as_read" => include_str!("is_as_read.sql"),
        "is_failure" => include_str!("is_failure.sql"),
        "is_in_state" => include_str!("is_in_state.sql"),
        "is_job_unused" => include_str!("is_job_unused.sql"),
        "is_listed_as_waiting" => include_str!("is_listed_as_waiting.sql"),
        "is_locked_by_another" => include_str!("is_locked_by_another.sql"),
        "is_of_class" => include_str!("is_of_class.sql"),
        "is_superseded" => include_str!("is_superseded.sql"),
        "is_unchanged" => include_str!("is_unchanged.sql"),
        "last_trusted_time" => include_str!("last_trusted_time.sql"),
        "leased_one_shots" => include_str!("leased_one_shots.sql"),
        "leased_triggers" => include_str!("leased_triggers.sql"),
        "leases_of_job" => include_str!("leases_of_job.sql"),
        "listed_bytes" => include_str!("listed_bytes.sql"),
        "loosest_group_limit" => include_str!("loosest_group_limit.sql"),
        "may_be_readable" => include_str!("may_be_readable.sql"),
        "may_keep_lease" => include_str!("may_keep_lease.sql"),
        "may_take_lease" => include_str!("may_take_lease.sql"),
        "member_class" => include_str!("member_class.sql"),
        "member_columns" => include_str!("member_columns.sql"),
        "members_of_class" => include_str!("members_of_class.sql"),
        "moved_values" => include_str!("moved_values.sql"),
        "new_instance" => include_str!("new_instance.sql"),
        "next_admission_at" => include_str!("next_admission_at.sql"),
        "passes_filter" => include_str!("passes_filter.sql"),
        "recurrence_values" => include_str!("recurrence_values.sql"),
        REPLACE_ON_CONFLICT => include_str!("replace_on_conflict.sql"),
        "silent_since" => include_str!("silent_since.sql"),
        "take_lease" => include_str!("take_lease.sql"),
        "takes_no_one_shots" => include_str!("takes_no_one_shots.sql"),
        "timer_of_group" => include_str!("timer_of_group.sql"),
        "trigger_may_be_claimed" => include_str!("trigger_may_be_claimed.sql"),
        "waiters_of_group" => include_str!("waiters_of_group.sql"),
        "waiting_since" => include_str!("waiting_since.sql"),

        "enqueued_columns" => &one_shot_columns::NAMES,
        "values_from_input" => &one_shot_columns::FROM_INPUT,
        "values_from_parameters" => &one_shot_columns::FROM_PARAMETERS,
        "replaced_values" => &one_shot_columns::FROM_EXCLUDED,
        "content_columns" => &one_shot_columns::CONTENTS,
        "claimed_columns" => &one_shot_columns::CLAIMED,
        _ => return None,
    })
}
