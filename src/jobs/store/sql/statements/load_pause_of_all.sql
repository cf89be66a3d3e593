SELECT paused, paused_at, resumed_at FROM punctual_pause WHERE id = 1
