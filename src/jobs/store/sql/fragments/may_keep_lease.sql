-- A save that leaves the lease as it is, such as a renewal or a pause, need not wait for a checkpoint.
input.lease_token IS NOT NULL AND input.rank IS NULL
