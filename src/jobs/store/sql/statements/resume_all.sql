UPDATE punctual_pause SET paused = false, resumed_at = :now WHERE id = 1 AND paused
