(punctual_one_shots.failed_at IS NOT NULL OR punctual_one_shots.kept_until IS NOT NULL)
