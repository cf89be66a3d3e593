EXISTS (SELECT 1 FROM punctual_pause WHERE id = 1 AND paused)
