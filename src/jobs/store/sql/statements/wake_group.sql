-- Even a group that looks empty is woken. A member may commit, and be looked at, before this does.
INSERT INTO punctual_wakes (job, after_job, group_name) VALUES (:job, '', :name)
ON CONFLICT DO NOTHING
