-- Two commits for each batch, as a worker needs: one takes the leases, and one deletes the rows.
\set token random(1, 1000000000000)

WITH claimed AS (
    UPDATE punctual_one_shots SET lease_token = :token, lease_until = now() + interval '30 seconds'
    WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM punctual_one_shots WHERE job = 'nothing' AND claim_at <= now()
        ORDER BY claim_at LIMIT :rows FOR UPDATE SKIP LOCKED
    ))
    RETURNING ctid
)
SELECT coalesce(array_agg(ctid), '{}') AS ids FROM claimed \gset

\if :history
WITH done AS (
    DELETE FROM punctual_one_shots WHERE ctid = ANY (:ids::tid[]) AND lease_token = :token
    RETURNING job, key, due_at, attempts
)
INSERT INTO history SELECT job, key, due_at, attempts + 1, clock_timestamp(), 0, 0, 'pgbench' FROM done;
\else
DELETE FROM punctual_one_shots WHERE ctid = ANY (:ids::tid[]) AND lease_token = :token;
\endif
