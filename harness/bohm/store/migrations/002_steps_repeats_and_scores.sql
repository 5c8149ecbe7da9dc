-- Format 2. In rows from before it these columns are NULL, and the views say what that stands for.

-- A digest of the views that the file holds.
ALTER TABLE trace_format ADD views VARCHAR;
-- Whether rows may be waiting in a journal, so that a copy made without it knows that it is behind.
ALTER TABLE trace_format ADD journal_open BOOLEAN;
CREATE TABLE migrations (name VARCHAR NOT NULL);

ALTER TABLE cell_log ADD origin VARCHAR;
ALTER TABLE cell_log ADD is_agent BOOLEAN;
ALTER TABLE cell_log ADD repeats INTEGER;

ALTER TABLE problem_log ADD first_id VARCHAR;
ALTER TABLE price_log ADD run_id VARCHAR;

ALTER TABLE call_log ADD cost DOUBLE;
ALTER TABLE call_log ADD follows_up BOOLEAN;

ALTER TABLE answer_log ADD repeat INTEGER;
ALTER TABLE answer_log ADD score DOUBLE;
ALTER TABLE answer_log ADD key_passed BOOLEAN;
ALTER TABLE answer_log ADD later_call_ids VARCHAR[];
ALTER TABLE answer_log ADD cost DOUBLE;

ALTER TABLE route_log ADD repeat INTEGER;
ALTER TABLE route_log ADD score DOUBLE;
ALTER TABLE route_log ADD propensity DOUBLE;
ALTER TABLE route_log ADD needed VARCHAR[];
ALTER TABLE route_log ADD session VARCHAR USING COMPRESSION fsst;
ALTER TABLE route_log ADD text VARCHAR USING COMPRESSION fsst;

ALTER TABLE estimate_log ADD repeat INTEGER;
ALTER TABLE estimate_log ADD draws STRUCT(menu VARCHAR[], chance DOUBLE)[];

ALTER TABLE outcome_log ADD repeat INTEGER;
ALTER TABLE outcome_log ADD score DOUBLE;

CREATE TABLE step_log (
    route_id VARCHAR NOT NULL,
    config_id VARCHAR NOT NULL,
    step INTEGER NOT NULL,
    agent VARCHAR,
    tool VARCHAR NOT NULL,
    player VARCHAR,
    error BOOLEAN,
    arguments VARCHAR,
    result VARCHAR,
    call_ids VARCHAR[],
    endpoint VARCHAR,
    model VARCHAR,
    prompt_tokens BIGINT,
    completion_tokens BIGINT,
    cost DOUBLE,
    latency DOUBLE,
    time TIMESTAMP
);

-- Outcomes that were learnt after their routes. The newest rules.
CREATE TABLE feedback_log (
    route_id VARCHAR NOT NULL,
    config_id VARCHAR NOT NULL,
    score DOUBLE NOT NULL,
    time TIMESTAMP NOT NULL
);
