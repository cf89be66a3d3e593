-- With `SELECT` in place of `VALUES`, SQLite would first copy each page that this changes.
INSERT INTO punctual_history (job, key, is_trigger, id, started_at, due_at, attempt, duration_us,
    succeeded, outcome, will_retry, instance)
VALUES (:job, :key, false, :first_id + :position, :started_at, :due_at, :attempt, :duration_us,
    true, 'success', false, :instance)
