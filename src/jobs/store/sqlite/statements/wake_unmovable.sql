-- Wakes the groups of the rows that `move_members` will leave alone, and gives their positions.
INSERT INTO punctual_wakes (job, after_job, group_name)
SELECT :job, :after_job, :name
WHERE NOT EXISTS (SELECT 1 FROM punctual_one_shots AS shot WHERE rowid = :address AND :is_as_read)
    AND :holds_admission_lock
ON CONFLICT DO UPDATE SET due_at = due_at
RETURNING :position AS position
