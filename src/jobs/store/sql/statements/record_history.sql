-- A one-shot's fence is its lease's token. A recurrence's is the revision that it has just been given.
INSERT INTO punctual_history (job, key, is_trigger, id, started_at, due_at, attempt, duration_us,
    succeeded, outcome, error, will_retry, instance)
SELECT job, key, kind = 'trigger', :first_id + position, started_at, due_at, attempt, duration_us,
    outcome = 'success', outcome, error, will_retry, instance
FROM :input
WHERE fence = CASE kind
    WHEN 'one-shot' THEN (SELECT lease_token FROM punctual_one_shots WHERE job = input.job AND key = input.key)
    WHEN 'trigger' THEN (SELECT revision FROM punctual_triggers WHERE job = input.job AND key = input.key)
    ELSE (SELECT revision FROM punctual_jobs WHERE name = input.job)
END
