-- A due time in seconds or milliseconds would read as the early 1970s and run at once, and one in
-- nanoseconds as after the year 9999. The library's own inserts set `place`, and may use any time.
CREATE TRIGGER punctual_one_shots_due_at_unit BEFORE INSERT ON punctual_one_shots
WHEN new.place = 0 AND (new.due_at BETWEEN 1 AND 99999999999999 OR new.due_at > 253402300799999999)
BEGIN
    SELECT RAISE(ABORT, 'punctual_one_shots.due_at must be in microseconds since 1970, or 0 for now');
END;

-- A column's default must be constant here, so this gives an application's own INSERT its place.
CREATE TRIGGER punctual_one_shots_place AFTER INSERT ON punctual_one_shots WHEN new.place = 0
BEGIN
    UPDATE punctual_one_shots SET place = 1 + coalesce((
        SELECT max(place) FROM punctual_one_shots
        WHERE job = new.job AND priority = new.priority AND claim_at = new.due_at
            AND lease_token IS NULL AND failed_at IS NULL
    ), 0) WHERE rowid = new.rowid;
END;
