SELECT * FROM punctual_instances ORDER BY id
