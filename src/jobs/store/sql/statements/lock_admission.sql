-- It gives a row if it takes the lock, which it does only if there is something to look at. Testing
-- the lock first keeps it from waiting for the holder's transaction.
INSERT INTO punctual_admissions (job, token, instance_id, locked_at, locked_until)
SELECT input.job, :token, :instance, :clock, :clock + :lock_for FROM :input
WHERE NOT EXISTS (SELECT 1 FROM punctual_admissions WHERE job = input.job AND :is_locked_by_another)
    AND (:has_claimed_groups OR :next_admission_at <= :now)
ON CONFLICT (job) DO UPDATE SET token = excluded.token, instance_id = excluded.instance_id,
    locked_at = excluded.locked_at, locked_until = excluded.locked_until,
    -- The clock has gone back, so any group may have a turn that is dated in the future.
    sweep_after = CASE WHEN punctual_admissions.locked_at > :clock THEN '' ELSE punctual_admissions.sweep_after END
WHERE NOT (:is_locked_by_another)
RETURNING group_limit, sweep_after
