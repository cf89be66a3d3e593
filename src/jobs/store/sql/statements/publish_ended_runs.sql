DELETE FROM punctual_runs WHERE instance_id = :instance AND claim_id IN (SELECT claim_id FROM :input)
