-- A claim gives each row a second entry in this index. A page that is over half full overflows then,
-- and making room in it takes a twentieth of the claim's time.
ALTER INDEX IF EXISTS punctual_one_shots_pkey SET (fillfactor = 45);
