-- The addresses of those of the input's one-shots that pass the filter.
SELECT (
    SELECT :row_id FROM punctual_one_shots
    WHERE job = input.job AND key = input.key
        AND :passes_filter AND :is_unchanged
        AND :is_in_state
) FROM :input
