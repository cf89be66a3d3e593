-- It is false if release 0.2.0 wrote the declaration.
ALTER TABLE punctual_declarations ADD COLUMN has_timeout boolean NOT NULL DEFAULT false;
