-- Not the job's row, which every outcome of the job writes.
SELECT 1 AS one FROM pg_advisory_xact_lock(hashtext('punctual'), hashtext(:job))
