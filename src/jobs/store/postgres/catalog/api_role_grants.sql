-- What `anon` and `authenticated` hold on the store's objects in the schema $1, of the privileges
-- that default privileges give them there.
WITH objects AS (
    SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS kind, relname AS name,
        '' AS arguments, relnamespace AS namespace, relowner AS owner, relacl AS acl
    FROM pg_class WHERE relname LIKE 'punctual\_%'
    UNION ALL
    SELECT 'ROUTINE', proname, format('(%s)', pg_get_function_identity_arguments(oid)),
        pronamespace, proowner, proacl
    FROM pg_proc WHERE proname LIKE 'punctual\_%'
), defaults AS (
    SELECT CASE defaclobjtype WHEN 'r' THEN 'TABLE' WHEN 'S' THEN 'SEQUENCE' WHEN 'f' THEN 'ROUTINE' END
        AS kind, defaclnamespace AS namespace, grantee, privilege_type
    FROM pg_default_acl, aclexplode(defaclacl)
)
SELECT name::text, kind, format('%I.%I%s', nspname, name, arguments) AS object, rolname::text AS role,
    string_agg(privilege_type, ', ' ORDER BY privilege_type) AS privileges, is_grantable,
    pg_has_role(owner, 'USAGE') AS may_revoke
FROM objects
    JOIN pg_namespace ON pg_namespace.oid = objects.namespace
    CROSS JOIN aclexplode(acl) AS held
    JOIN pg_roles ON pg_roles.oid = held.grantee
WHERE nspname = $1 AND rolname IN ('anon', 'authenticated') AND held.grantor = owner
    -- An owner keeps its rights, also on an object that a superuser's migration adds to its store.
    AND held.grantee NOT IN (
        SELECT owner FROM objects WHERE namespace = pg_namespace.oid AND name = 'punctual_one_shots'
    ) AND held.grantee <> owner
    AND EXISTS (
        SELECT FROM defaults
        WHERE defaults.kind = objects.kind AND defaults.namespace IN (0, objects.namespace)
            AND defaults.grantee = held.grantee AND defaults.privilege_type = held.privilege_type
    )
GROUP BY name, kind, nspname, arguments, rolname, is_grantable, owner
ORDER BY name, rolname
