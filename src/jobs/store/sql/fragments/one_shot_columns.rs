//! The one list of the columns that an enqueue writes. Every upsert and claim is rendered from it.

use std::sync::LazyLock;

struct Column {
    name: &'static str,
    /// What an enqueue writes. A name after `$` is a column of the batch.
    value: &'static str,
    /// What a replacement leaves there, if that is not simply its own value.
    on_replacement: Option<&'static str>,
    role: Role,
}

#[derive(PartialEq)]
enum Role {
    /// It names the row.
    Key,
    /// The runner reads it.
    Setting,
    /// Only the body reads it, and it may be large.
    Content,
    /// Only other statements read it, so a claim leaves it out.
    Unclaimed,
}

const fn column(name: &'static str, value: &'static str, role: Role) -> Column {
    Column { name, value, on_replacement: None, role }
}

impl Column {
    const fn on_replacement(self, value: &'static str) -> Self {
        Self { on_replacement: Some(value), ..self }
    }
}

const DUE_AT: &str = "CASE WHEN $max_wait IS NULL THEN coalesce($due_at, :now + $delay) \
    ELSE :least(coalesce($due_at, :now + $delay), :now + $max_wait) END";

const COLUMNS: [Column; 13] = [
    column("job", "$job", Role::Key),
    column("key", "$key", Role::Key),
    column("due_at", DUE_AT, Role::Setting).on_replacement(":capped_due_at"),
    column("priority", "$priority", Role::Setting),
    column("place", ":now_micros + $ordinal", Role::Setting),
    column("payload", "$payload", Role::Content),
    // The module `extras` says why they must differ from the old ones.
    column("extras", "$extras", Role::Content).on_replacement(
        "CASE WHEN excluded.extras = punctual_one_shots.extras THEN substr(excluded.extras, 2) ELSE excluded.extras END",
    ),
    column("if_absent", "$if_absent", Role::Unclaimed),
    column("max_wait", "$max_wait", Role::Unclaimed),
    column("first_enqueued_at", "CASE WHEN $max_wait IS NOT NULL THEN :now END", Role::Unclaimed)
        .on_replacement("coalesce(:waiting_since, :now)"),
    column("group_name", "$group_name", Role::Setting).on_replacement(
        "CASE WHEN :has_ended THEN excluded.group_name ELSE punctual_one_shots.group_name END",
    ),
    // A one-shot that keeps its group cannot also wait for one.
    column("after_job", "$after_job", Role::Unclaimed).on_replacement(
        "CASE WHEN :has_ended OR punctual_one_shots.group_name IS NULL THEN excluded.after_job END",
    ),
    column("after_group", "$after_group", Role::Unclaimed).on_replacement(
        "CASE WHEN :has_ended OR punctual_one_shots.group_name IS NULL THEN excluded.after_group END",
    ),
];

pub(super) static NAMES: LazyLock<String> = LazyLock::new(|| list(|it| Some(it.name.to_owned())));

/// The values, for a statement that selects from `:input`.
pub(super) static FROM_INPUT: LazyLock<String> =
    LazyLock::new(|| list(|it| Some(it.value.replace('$', "input."))));

/// The values, for a statement that has one row's columns as its parameters.
pub(super) static FROM_PARAMETERS: LazyLock<String> =
    LazyLock::new(|| list(|it| Some(it.value.replace('$', ":"))));

/// The assignments with which a replacement takes the new one-shot's values.
pub(super) static FROM_EXCLUDED: LazyLock<String> = LazyLock::new(|| {
    list(|Column { name, role, on_replacement, .. }| match (role, on_replacement) {
        (Role::Key, _) => None,
        (_, Some(value)) => Some(format!("{name} = {value}")),
        (_, None) => Some(format!("{name} = excluded.{name}")),
    })
});

pub(super) static CONTENTS: LazyLock<String> =
    LazyLock::new(|| list(|it| (it.role == Role::Content).then(|| it.name.to_owned())));

/// What a claim returns. A claim with a grant holds its job's lock. If its process stalled while it
/// read a large reply, no other could run the job, so such a claim gives null for any contents that
/// are not empty. They are fetched after its commit.
pub(super) static CLAIMED: LazyLock<String> = LazyLock::new(|| {
    let columns = list(|Column { name, role, .. }| match role {
        Role::Content => Some(format!(
            "CASE WHEN NOT :has_grant OR :content_bytes = 0 THEN {name} END AS {name}"
        )),
        Role::Key | Role::Setting => Some((*name).to_owned()),
        Role::Unclaimed => None,
    });
    format!(
        ":row_id AS address, retry_at, attempts, lost, undecoded_since, checkpoint_id, {columns}"
    )
});

fn list(item: impl Fn(&Column) -> Option<String>) -> String {
    COLUMNS.iter().filter_map(item).collect::<Vec<_>>().join(", ")
}
