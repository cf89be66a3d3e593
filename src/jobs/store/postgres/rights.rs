//! The rights that an account needs on the tables.

use super::migrations::{BOOKKEEPING_TABLES, written_tables};
use super::settings::quote_name;
use crate::jobs::store::open::Access;

/// One of the tables in the list `$1` on which this account lacks a privilege in the list `$2`.
pub(super) const MISSING: &str = "SELECT name FROM unnest(string_to_array($1, ',')) AS name,
        unnest(string_to_array($2, ', ')) AS privilege
    WHERE NOT has_table_privilege(name, privilege) LIMIT 1";

pub(super) const OWNS_TABLES: &str = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'punctual_one_shots'::regclass";

/// The statements that let each account read and write the table `$1` as it may the table `$2`.
pub(super) const COPY: &str = "SELECT format('GRANT %s ON %I TO %s',
        string_agg(DISTINCT privilege_type, ', '), $1,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
    WHERE oid = $2::regclass AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')
    GROUP BY grantee";

/// The privileges that an account needs on every table but the bookkeeping ones.
pub(super) fn needed_for(access: Access) -> &'static str {
    match access {
        Access::ReadOnly => "SELECT",
        Access::ReadWrite(_) => "SELECT, INSERT, UPDATE, DELETE",
    }
}

/// The table whose rights a new one gets.
pub(super) fn model_for(table: &str) -> &'static str {
    if BOOKKEEPING_TABLES.contains(&table) { "punctual_schema" } else { "punctual_one_shots" }
}

/// What to tell an account that was refused.
pub(super) fn advice(cause: &str, schema: &str, account: &str, access: Access) -> String {
    let (schema, account) = (quote_name(schema), quote_name(account));
    let qualified = |table| format!("{schema}.{table}");
    format!(
        "{cause}; call `Store::migrate` with an account that owns the tables or may create them, \
         and then run: GRANT USAGE ON SCHEMA {schema} TO {account}; \
         GRANT SELECT ON {} TO {account}; GRANT {} ON {} TO {account}",
        BOOKKEEPING_TABLES.map(qualified).join(", "),
        needed_for(access),
        Vec::from_iter(written_tables().map(qualified)).join(", "),
    )
}
