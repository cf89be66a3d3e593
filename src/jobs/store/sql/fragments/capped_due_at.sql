-- A replacement's due time under its `max_wait`. A cap that has passed moves it no earlier than it
-- was, or than now, so that it does not seem to have been overdue.
CASE WHEN excluded.max_wait IS NULL THEN excluded.due_at ELSE :least(excluded.due_at, :greatest(
    coalesce(:waiting_since + excluded.max_wait, excluded.due_at), :least(punctual_one_shots.due_at, :now)
)) END
