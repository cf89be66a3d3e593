SELECT * FROM punctual_triggers AS due
WHERE :trigger_may_be_claimed AND current_lost >= 2
ORDER BY claim_at, key LIMIT 1
