-- The tables of which row-level security may hide some rows from this account. A command sees every
-- row only if a permissive policy for it is `USING (true)`, and no restrictive one says otherwise.
-- A policy that refuses an `INSERT` hides nothing, since the server reports that.
SELECT name FROM (
    SELECT name, 'r' FROM unnest(':read'::text[]) AS name
    UNION ALL
    SELECT name, command FROM unnest(':written'::text[]) AS name, unnest('{w, d}'::text[]) AS command
) AS uses (name, command)
WHERE row_security_active(to_regclass(name)) AND (
    SELECT bool_or(polpermissive AND passes_all) AND bool_and(polpermissive OR passes_all)
    FROM pg_policy, LATERAL (SELECT pg_get_expr(polqual, polrelid) = 'true' AS passes_all) AS test
    WHERE polrelid = to_regclass(name) AND polcmd::text IN ('*', command) AND polqual IS NOT NULL
        AND EXISTS (
            SELECT FROM unnest(polroles) AS role
            WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END
        )
) IS NOT TRUE
