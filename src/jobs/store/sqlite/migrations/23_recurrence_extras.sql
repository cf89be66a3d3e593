-- Further state of its occurrences, in an encoding of the library's own.
ALTER TABLE punctual_jobs ADD COLUMN extras BLOB;
ALTER TABLE punctual_triggers ADD COLUMN extras BLOB;
