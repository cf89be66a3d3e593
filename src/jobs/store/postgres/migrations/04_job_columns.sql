ALTER TABLE punctual_jobs
    ADD COLUMN requested_at      timestamptz,
    ADD COLUMN resumed_at        timestamptz,
    ADD COLUMN last_due_at       timestamptz,
    ADD COLUMN abandoned_due_at  timestamptz,
    ADD COLUMN lease_phase       text,
    ADD COLUMN claimed_by        text,
    ADD COLUMN claimed_at        timestamptz,
    ADD COLUMN previous_declared text,
    ADD COLUMN previous_schedule text,
    ADD COLUMN previous_due_at   timestamptz,
    ADD COLUMN last_failure_at   timestamptz;
