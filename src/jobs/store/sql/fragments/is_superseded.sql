punctual_checkpoints.lease_token = excluded.lease_token AND punctual_checkpoints.serial > excluded.serial
