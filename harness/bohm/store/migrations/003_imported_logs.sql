-- Of a row of a route log without ids: a hash of each column that its route's id does not cover.
ALTER TABLE route_log ADD others MAP(VARCHAR, UBIGINT);
-- Of an imported step: the agents that it ran under, from the outermost.
ALTER TABLE step_log ADD agents VARCHAR[];

-- The outline of each imported trace, so that one which arrives in parts still becomes one whole route.
CREATE TABLE span_log (
    study VARCHAR NOT NULL,
    scope VARCHAR NOT NULL,  -- the driver and benchmark that the import was given
    trace VARCHAR NOT NULL,
    id VARCHAR NOT NULL,
    parent VARCHAR,
    kind VARCHAR,
    name VARCHAR,
    subject VARCHAR,
    agent VARCHAR,
    service VARCHAR,
    began BIGINT,
    ended BIGINT,
    error BOOLEAN,
    prompt_tokens DOUBLE,
    completion_tokens DOUBLE,
    cost DOUBLE,
    asks VARCHAR[],
    input VARCHAR,
    output VARCHAR,
    driver VARCHAR,
    benchmark VARCHAR,
    problem VARCHAR,
    context VARCHAR,
    session VARCHAR,
    score DOUBLE
);
