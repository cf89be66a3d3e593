//! Keeping the tables out of a public API.
//!
//! Supabase serves a schema over HTTP as the roles `anon` and `authenticated`, and its default
//! privileges give them every new object. Anyone could then read payloads and enqueue work. So a
//! migration lists those roles' grants before and after each step, and revokes the ones that have
//! appeared. A grant that an operator makes afterwards stays.

use std::collections::BTreeMap;

use tokio_postgres::{Error, Row};

pub(super) const GRANTS: &str = include_str!("catalog/api_role_grants.sql");

/// The step that revokes the grants on tables which earlier releases created.
pub(super) const STEP_FOR_EXISTING_TABLES: &str = "11_revoke_default_privileges";

/// A row of [`GRANTS`]: what one role holds on one object.
#[derive(PartialEq)]
pub(super) struct Grant {
    pub name: String,
    /// Whether this account owns the object. For any other, `REVOKE` only gives a warning.
    pub may_revoke: bool,
    kind: String,
    /// The qualified and quoted name.
    object: String,
    role: String,
    privileges: String,
    is_grantable: bool,
}

impl Grant {
    pub fn read(row: &Row) -> Result<Self, Error> {
        Ok(Self {
            name: row.try_get("name")?,
            may_revoke: row.try_get("may_revoke")?,
            kind: row.try_get("kind")?,
            object: row.try_get("object")?,
            role: row.try_get("role")?,
            privileges: row.try_get("privileges")?,
            is_grantable: row.try_get("is_grantable")?,
        })
    }

    pub fn revoke_statement(&self) -> String {
        let Self { privileges, kind, object, role, .. } = self;
        format!("REVOKE {privileges} ON {kind} {object} FROM {role}")
    }
}

/// What to tell the operator once the grants have been revoked.
pub(super) fn notice(revoked: &[Grant]) -> String {
    let mut objects_by_grant = BTreeMap::<_, Vec<&str>>::new();
    for Grant { role, kind, privileges, is_grantable, object, .. } in revoked {
        objects_by_grant.entry((role, kind, privileges, *is_grantable)).or_default().push(object);
    }
    let mut statements = Vec::new();
    for ((role, kind, privileges, is_grantable), objects) in objects_by_grant {
        let option = if is_grantable { " WITH GRANT OPTION" } else { "" };
        statements
            .push(format!("GRANT {privileges} ON {kind} {} TO {role}{option}", objects.join(", ")));
    }
    format!(
        "the migration revoked what default privileges gave the roles of a public API, which could \
         have read payloads and enqueued work; to undo that, run: {}",
        statements.join("; ")
    )
}
