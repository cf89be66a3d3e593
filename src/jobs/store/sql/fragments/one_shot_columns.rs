//! The one list of the columns that an enqueue writes. Every upsert and claim is rendered from it.

use std::sync::LazyLock;

struct Column {
    name: &'static str,
    /// What an enqueue writes. A name after `$` is a column of the batch.
    value: &'static str,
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
    /// Only a trigger of the database reads it, as the row is inserted.
    Marker,
}

const COLUMNS: [Column; 8] = [
    Column { name: "job", value: "$job", role: Role::Key },
    Column { name: "key", value: "$key", role: Role::Key },
    Column { name: "due_at", value: "coalesce($due_at, :now + $delay)", role: Role::Setting },
    Column { name: "priority", value: "$priority", role: Role::Setting },
    Column { name: "place", value: ":now_micros + $ordinal", role: Role::Setting },
    Column { name: "payload", value: "$payload", role: Role::Content },
    Column { name: "extras", value: "$extras", role: Role::Content },
    Column { name: "by_library", value: "true", role: Role::Marker },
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
    list(|Column { name, role, .. }| {
        matches!(role, Role::Setting | Role::Content).then(|| format!("{name} = excluded.{name}"))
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
        Role::Marker => None,
    });
    format!(
        ":row_id AS address, retry_at, attempts, lost, undecoded_since, checkpoint_id, {columns}"
    )
});

fn list(item: impl Fn(&Column) -> Option<String>) -> String {
    COLUMNS.iter().filter_map(item).collect::<Vec<_>>().join(", ")
}
