-- Of a proxy's route: the hashes by which the next turn of its conversation is known.
ALTER TABLE route_log ADD marks BIGINT[];
-- Of a proxy's route: what it counts for in the study's budget. Where a server gave no counts, this is an upper bound.
ALTER TABLE route_log ADD charged STRUCT(calls DOUBLE, tokens DOUBLE, money DOUBLE);
