-- A row that it passes over for a lock is held by the next round of admission.
UPDATE punctual_one_shots SET lease_until = :held_at WHERE :row_id :among (:rows_of (
    SELECT :row_id FROM punctual_one_shots
    WHERE job = :job AND :member_class = -2 AND group_name = :name AND lease_until IS NULL
    ORDER BY group_ready_at, group_place :lock_or_skip
))
