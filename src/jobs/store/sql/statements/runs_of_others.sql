-- `phase` is null if the run has ended since it was published.
SELECT run.*, punctual_instances.name AS instance, CASE kind
    WHEN 'one-shot' THEN (SELECT coalesce(lease_phase, '') FROM punctual_one_shots
        WHERE job = run.job AND key = run.key AND coalesce(lease_token, 0) = run.lease_token)
    WHEN 'trigger' THEN (SELECT coalesce(lease_phase, '') FROM punctual_triggers
        WHERE job = run.job AND key = run.key AND coalesce(lease_token, 0) = run.lease_token)
    ELSE (SELECT coalesce(lease_phase, '') FROM punctual_jobs
        WHERE name = run.job AND lease_token = run.lease_token)
END AS phase
FROM punctual_instances JOIN punctual_runs AS run ON run.instance_id = id
WHERE id <> :instance AND expires_at > :now
