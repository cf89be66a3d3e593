-- What a one-shot adds to the size of a page.
length(payload) + coalesce(length(extras), 0) + coalesce(length(error), 0) + coalesce(length(output), 0)
+ CASE WHEN checkpoint_id IS NULL THEN 0 ELSE
    coalesce((SELECT length(state) FROM punctual_checkpoints WHERE id = checkpoint_id), 0)
END
