-- Each `ORDER BY` names the index to walk. The waiting one-shots are counted from the last, since
-- the entries of those that have been claimed gather before the first. The kept successes lie
-- between the usual ones and the distant ones.
SELECT position,
    (SELECT CAST(sum(
        (SELECT count(*) FROM (
            SELECT 1 FROM punctual_one_shots
            WHERE job = input.job AND priority = level AND lease_token IS NULL AND failed_at IS NULL
                AND claim_at < :kept_at
            ORDER BY claim_at DESC, place DESC LIMIT :most
        ) AS usual)
        + (SELECT count(*) FROM (
            SELECT 1 FROM punctual_one_shots
            WHERE job = input.job AND priority = level AND lease_token IS NULL AND failed_at IS NULL
                AND claim_at > :kept_at
            ORDER BY claim_at DESC, place DESC LIMIT :most
        ) AS distant)
    ) AS bigint) FROM (SELECT -1 AS level UNION ALL SELECT 0 UNION ALL SELECT 1) AS levels) AS unleased,
    (SELECT count(*) FROM (
        SELECT 1 FROM punctual_one_shots WHERE job = input.job AND failed_at IS NOT NULL
        ORDER BY failed_at LIMIT :most
    ) AS failed) AS failed,
    (SELECT count(*) FROM (
        SELECT 1 FROM punctual_triggers WHERE job = input.job ORDER BY key LIMIT :most
    ) AS triggers) AS triggers,
    (SELECT true FROM punctual_triggers WHERE job = input.job AND failing
     ORDER BY key LIMIT 1) AS has_failing_triggers,
    (SELECT count(*) FROM punctual_one_shots
     WHERE job = input.job AND lease_token IS NOT NULL AND lease_until > :now)
    + (SELECT count(*) FROM punctual_triggers
       WHERE job = input.job AND lease_token IS NOT NULL AND lease_until > :now)
    + (SELECT count(*) FROM punctual_detached_leases
       WHERE job = input.job AND lease_until > :now AND NOT is_job_removed) AS running,
    (SELECT count(*) FROM punctual_one_shots
     WHERE job = input.job AND lease_token IS NOT NULL AND lease_until > :now AND lease_phase = 'timed out')
    + (SELECT count(*) FROM punctual_triggers
       WHERE job = input.job AND lease_token IS NOT NULL AND lease_until > :now AND lease_phase = 'timed out')
    + (SELECT count(*) FROM punctual_detached_leases
       WHERE job = input.job AND lease_until > :now AND NOT is_job_removed AND lease_phase = 'timed out'
    ) AS stuck,
    (SELECT count(*) FROM punctual_one_shots
     WHERE job = input.job AND lease_token IS NOT NULL AND lease_until >= :earliest
        AND (replaced OR lease_until <= :now)) AS leased_and_waiting,
    (SELECT min(coalesce(retry_at, due_at)) FROM punctual_one_shots
     WHERE job = input.job AND lease_token IS NOT NULL AND lease_until >= :earliest
        AND lease_until <= :now) AS next_expired_at,
    (SELECT claim_at FROM punctual_one_shots AS due
     WHERE job = input.job AND claim_at < :kept_at AND lease_until IS NULL
        AND (SELECT true FROM punctual_detached_leases
             WHERE job = due.job AND kind = 'one-shot' AND key = due.key AND lease_until > :now LIMIT 1) IS NULL
     ORDER BY claim_at LIMIT 1) AS next_one_shot_at,
    (SELECT claim_at FROM punctual_one_shots WHERE job = input.job AND claim_at > :kept_at
     ORDER BY claim_at LIMIT 1) AS next_distant_at,
    (SELECT claim_at FROM punctual_triggers AS due
     WHERE job = input.job AND claim_at IS NOT NULL AND coalesce(lease_until <= :now, true)
        AND (SELECT true FROM punctual_detached_leases
             WHERE job = due.job AND kind = 'trigger' AND key = due.key AND lease_until > :now LIMIT 1) IS NULL
     ORDER BY claim_at LIMIT 1) AS next_trigger_at,
    (SELECT min(coalesce(retry_at, due_at)) FROM punctual_one_shots
     WHERE job = input.job AND lease_token IS NOT NULL AND lease_until > :now AND replaced) AS next_replaced_at,
    (SELECT min(CASE kind
        WHEN 'one-shot' THEN (SELECT claim_at FROM punctual_one_shots WHERE job = held.job AND key = held.key)
        WHEN 'trigger' THEN (SELECT claim_at FROM punctual_triggers WHERE job = held.job AND key = held.key)
     END) FROM punctual_detached_leases AS held WHERE job = input.job AND lease_until > :now
    ) AS next_behind_detached_at,
    (SELECT coalesce(error, '') FROM punctual_one_shots
     WHERE job = input.job AND undecoded_since IS NOT NULL AND failed_at IS NULL
     ORDER BY undecoded_since DESC LIMIT 1) AS undecoded_error,
    (SELECT count(*) FROM punctual_declarations
     WHERE job = input.job AND (SELECT expires_at FROM punctual_instances WHERE id = instance_id) > :now
    ) AS runners
FROM :input
