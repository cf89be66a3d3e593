-- Those that have left the window, or all of them if the clock has been corrected since the last.
DELETE FROM punctual_grants
WHERE job = :job AND claimed_at <= CASE
    WHEN (SELECT max(claimed_at) FROM punctual_grants WHERE job = :job) > :now + :largest_step_back
    THEN :never ELSE :now - :per
END
