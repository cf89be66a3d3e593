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
    (SELECT count(*) FROM :leased_one_shots WHERE lease_until > :now)
    + (SELECT count(*) FROM :leased_triggers WHERE lease_until > :now)
    + (SELECT count(*) FROM punctual_detached_leases
       WHERE job = input.job AND lease_until > :now AND NOT is_job_removed) AS running,
    (SELECT count(*) FROM :leased_one_shots WHERE lease_until > :now AND lease_phase = 'timed out')
    + (SELECT count(*) FROM :leased_triggers WHERE lease_until > :now AND lease_phase = 'timed out')
    + (SELECT count(*) FROM punctual_detached_leases
       WHERE job = input.job AND lease_until > :now AND NOT is_job_removed AND lease_phase = 'timed out'
    ) AS stuck,
    (SELECT count(*) FROM :leased_one_shots WHERE replaced OR lease_until <= :now) AS leased_and_waiting,
    (SELECT min(coalesce(retry_at, due_at)) FROM :leased_one_shots WHERE lease_until <= :now) AS next_expired_at,
    (SELECT claim_at FROM punctual_one_shots AS due
     WHERE job = input.job AND claim_at < :held_at AND lease_until IS NULL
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
    (SELECT min(coalesce(retry_at, due_at)) FROM :leased_one_shots WHERE lease_until > :now AND replaced) AS next_replaced_at,
    (SELECT min(CASE kind
        WHEN 'one-shot' THEN (
            SELECT CASE WHEN claim_at IS NOT NULL THEN coalesce(group_ready_at, claim_at) END
            FROM punctual_one_shots WHERE job = held.job AND key = held.key
        )
        WHEN 'trigger' THEN (SELECT claim_at FROM punctual_triggers WHERE job = held.job AND key = held.key)
     END) FROM punctual_detached_leases AS held WHERE job = input.job AND lease_until > :now
    ) AS next_behind_detached_at,
    -- When held work falls due, by the wakes that admission has not yet read and by its timers.
    (SELECT min(due_at) FROM (
        SELECT due_at FROM punctual_wakes WHERE job = input.job AND (
            -- After `=`, the order would no longer name an index.
            SELECT true FROM punctual_one_shots
            WHERE job = input.job AND claim_at BETWEEN :held_at AND :held_at ORDER BY claim_at LIMIT 1
        ) ORDER BY id DESC LIMIT :most_wakes
    ) AS wakes) AS next_woken_at,
    (SELECT min(CASE WHEN has_work THEN wake_at END) FROM (
        SELECT has_work, wake_at FROM punctual_group_timers WHERE job = input.job ORDER BY wake_at LIMIT :most_wakes
    ) AS timers) AS next_timer_at,
    -- Since when a group's due work has been held behind the same runs.
    (SELECT min((
        SELECT :greatest(busy.since, ready_at) FROM (
            SELECT (
                SELECT group_ready_at FROM punctual_one_shots
                WHERE job = input.job AND :member_class = level AND group_name = busy.name
                ORDER BY group_ready_at, group_place LIMIT 1
            ) AS ready_at FROM (SELECT -1 AS level UNION ALL SELECT 0 UNION ALL SELECT 1) AS levels
        ) AS firsts WHERE ready_at IS NOT NULL ORDER BY ready_at LIMIT 1
    )) FROM (
        SELECT group_name AS name, max(claimed_at) AS since FROM (
            SELECT group_name, claimed_at FROM :leased_one_shots WHERE lease_until > :now
            UNION ALL
            SELECT group_name, claimed_at FROM punctual_detached_leases WHERE job = input.job AND lease_until > :now
        ) AS runs WHERE group_name IS NOT NULL GROUP BY group_name
    ) AS busy WHERE (
        SELECT true FROM punctual_paused_groups WHERE job = input.job AND group_name = busy.name
    ) IS NULL AND (
        SELECT true FROM punctual_one_shots
        WHERE job = input.job AND :member_class = -2 AND group_name = busy.name AND lease_token IS NULL
        ORDER BY group_ready_at, group_place LIMIT 1
    ) IS NULL) AS next_behind_group_at,
    (SELECT coalesce(error, '') FROM punctual_one_shots
     WHERE job = input.job AND undecoded_since IS NOT NULL AND failed_at IS NULL
     ORDER BY undecoded_since DESC LIMIT 1) AS undecoded_error,
    (SELECT count(*) FROM punctual_declarations
     WHERE job = input.job AND (SELECT expires_at FROM punctual_instances WHERE id = instance_id) > :now
    ) AS runners
FROM :input
