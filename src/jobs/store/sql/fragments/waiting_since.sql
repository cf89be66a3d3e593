-- When the row's key was first enqueued without having started since. It is null if it has started.
CASE WHEN NOT :has_ended AND (punctual_one_shots.lease_token IS NULL OR punctual_one_shots.replaced)
    AND punctual_one_shots.attempts = 0 AND punctual_one_shots.lost = 0
    AND coalesce(punctual_one_shots.group_ready_at, punctual_one_shots.retry_at, punctual_one_shots.due_at)
        = punctual_one_shots.due_at
THEN coalesce(punctual_one_shots.first_enqueued_at, :now + (punctual_one_shots.place - :now_micros) * :microsecond) END
