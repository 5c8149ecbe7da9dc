-- Tokens by the rate that each is billed at, where not all are at the plain ones. One in a batch counts as half.
-- `listed` is what they cost by the provider's list of prices at the time.
ALTER TABLE call_log ADD billed STRUCT(input DOUBLE, cached_input DOUBLE, cache_write DOUBLE, output DOUBLE, listed DOUBLE);
ALTER TABLE attempt_log ADD billed STRUCT(input DOUBLE, cached_input DOUBLE, cache_write DOUBLE, output DOUBLE, listed DOUBLE);
ALTER TABLE answer_log ADD billed STRUCT(input DOUBLE, cached_input DOUBLE, cache_write DOUBLE, output DOUBLE, listed DOUBLE);
ALTER TABLE route_log ADD billed STRUCT(input DOUBLE, cached_input DOUBLE, cache_write DOUBLE, output DOUBLE, listed DOUBLE);
ALTER TABLE step_log ADD billed STRUCT(input DOUBLE, cached_input DOUBLE, cache_write DOUBLE, output DOUBLE, listed DOUBLE);

ALTER TABLE price_log ADD cached_input DOUBLE;
ALTER TABLE price_log ADD cache_write DOUBLE;
-- Whose list the price is from. NULL if the study gave it.
ALTER TABLE price_log ADD provider VARCHAR;

-- Of a proxy's route: the model that was asked last.
ALTER TABLE route_log ADD model VARCHAR;

-- The most that a run or a proxy may have spent beyond its stored calls. Its last row stays counted in the budget.
CREATE TABLE hold_log (
    study VARCHAR NOT NULL,
    holder VARCHAR NOT NULL,
    sequence BIGINT NOT NULL,
    calls DOUBLE NOT NULL,
    tokens DOUBLE NOT NULL,
    money DOUBLE NOT NULL
);

-- A row before a batch is submitted, one with the server's id for it, and one when all that came of it is stored.
CREATE TABLE batch_log (
    batch VARCHAR NOT NULL,
    study VARCHAR NOT NULL,
    endpoint VARCHAR NOT NULL,
    server VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    file_id VARCHAR NOT NULL,
    batch_id VARCHAR,
    is_over BOOLEAN NOT NULL,
    time TIMESTAMP NOT NULL
);

-- The calls of each batch, with the most that each could take.
CREATE TABLE batch_line_log (
    batch VARCHAR NOT NULL,
    call_id VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    actor VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    problem VARCHAR NOT NULL,
    request VARCHAR NOT NULL USING COMPRESSION zstd,
    max_tokens BIGINT NOT NULL,
    tokens DOUBLE NOT NULL,
    money DOUBLE NOT NULL
);

ALTER TABLE call_log ADD batch VARCHAR;
ALTER TABLE attempt_log ADD batch VARCHAR;
