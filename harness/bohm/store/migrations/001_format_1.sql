-- What was collected. Times are UTC. Rows are only added, but an import may fill in an outcome that was unknown.

CREATE TABLE trace_format (version INTEGER NOT NULL);

-- Journal segments that are in the file already, so that none is applied twice.
CREATE TABLE folded_segments (name VARCHAR NOT NULL);

CREATE TABLE runs (
    run_id VARCHAR NOT NULL,
    study VARCHAR NOT NULL,
    time TIMESTAMP NOT NULL,
    version VARCHAR NOT NULL,
    settings JSON NOT NULL
);

-- The newest row of a study, driver and benchmark says what that cell is now.
CREATE TABLE cell_log (
    config_id VARCHAR NOT NULL,
    run_id VARCHAR NOT NULL,
    time TIMESTAMP NOT NULL,
    study VARCHAR NOT NULL,
    driver VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    active BOOLEAN NOT NULL,
    simulated BOOLEAN NOT NULL,
    coalitions VARCHAR,
    in_order BOOLEAN,
    endpoint VARCHAR,
    model VARCHAR,
    family VARCHAR,
    tools STRUCT(name VARCHAR, tool_id VARCHAR, family VARCHAR)[],
    hierarchy JSON,
    sample VARCHAR[],
    left_out STRUCT(problem VARCHAR, reason VARCHAR)[]
);

CREATE TABLE problem_log (
    problem_key VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    problem VARCHAR NOT NULL,
    context VARCHAR,
    statement VARCHAR NOT NULL
);

CREATE TABLE screen_log (
    problem_key VARCHAR NOT NULL,
    environment VARCHAR NOT NULL,
    left_out VARCHAR
);

CREATE TABLE price_log (
    study VARCHAR NOT NULL,
    endpoint VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    input DOUBLE,
    output DOUBLE,
    time TIMESTAMP NOT NULL
);

CREATE TABLE call_log (
    call_id VARCHAR NOT NULL,
    study VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    actor VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    problem VARCHAR NOT NULL,
    time TIMESTAMP NOT NULL,
    endpoint VARCHAR,
    model VARCHAR NOT NULL,
    request VARCHAR NOT NULL USING COMPRESSION zstd,
    reply VARCHAR NOT NULL USING COMPRESSION zstd,
    status VARCHAR NOT NULL,
    served_model VARCHAR,
    fingerprint VARCHAR,
    prompt_tokens BIGINT,
    completion_tokens BIGINT,
    latency DOUBLE,
    attempts INTEGER NOT NULL
);

-- Each request that brought no usable reply, with any tokens that the server billed for it.
CREATE TABLE attempt_log (
    call_id VARCHAR NOT NULL,
    study VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    actor VARCHAR NOT NULL,
    time TIMESTAMP NOT NULL,
    endpoint VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    prompt_tokens BIGINT,
    completion_tokens BIGINT
);

CREATE TABLE answer_log (
    answer_id VARCHAR NOT NULL,
    tool_id VARCHAR NOT NULL,
    problem_key VARCHAR NOT NULL,
    call_id VARCHAR,
    time TIMESTAMP NOT NULL,
    response VARCHAR,
    reasoning VARCHAR,
    extracted VARCHAR,
    status VARCHAR NOT NULL,
    passed BOOLEAN NOT NULL,
    reason VARCHAR,
    endpoint VARCHAR,
    model VARCHAR,
    prompt_tokens BIGINT,
    completion_tokens BIGINT,
    latency DOUBLE
);

-- A route that names an answer takes its outcome from there; any other carries its own.
-- Only imported routes carry their own verdict and cost.
CREATE TABLE route_log (
    route_id VARCHAR NOT NULL USING COMPRESSION fsst,  -- what DuckDB would choose, after trying all the others
    config_id VARCHAR NOT NULL,
    problem VARCHAR NOT NULL USING COMPRESSION fsst,
    problem_key VARCHAR,
    context VARCHAR,
    kind VARCHAR NOT NULL,
    menu VARCHAR[],
    tool VARCHAR,
    answer_id VARCHAR,
    passed BOOLEAN,
    status VARCHAR,
    sequence BIGINT NOT NULL,
    time TIMESTAMP,
    call_ids VARCHAR[],
    prompt_tokens BIGINT,
    completion_tokens BIGINT,
    latency DOUBLE,
    verdict BOOLEAN,
    cost DOUBLE
);

CREATE TABLE verdict_log (
    route_id VARCHAR NOT NULL,
    verdict BOOLEAN,
    call_ids VARCHAR[]
);

-- With sampled coalitions: one problem's unbiased estimate of each tool's Shapley value.
CREATE TABLE estimate_log (
    config_id VARCHAR NOT NULL,
    problem_key VARCHAR NOT NULL,
    shapley STRUCT(tool VARCHAR, value DOUBLE)[] NOT NULL
);

-- Work whose outcome is unknown. The next run tries it again.
CREATE TABLE failure_log (
    work_id VARCHAR NOT NULL,
    run_id VARCHAR NOT NULL,
    study VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    actor VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    problem VARCHAR NOT NULL,
    time TIMESTAMP NOT NULL,
    reason VARCHAR NOT NULL,
    attempts INTEGER NOT NULL
);

-- Tool outcomes brought in from pass matrices and other harnesses' logs.
CREATE TABLE outcome_log (
    outcome_id VARCHAR NOT NULL,
    study VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    problem VARCHAR NOT NULL,
    context VARCHAR,
    tool VARCHAR NOT NULL,
    passed BOOLEAN,
    time TIMESTAMP NOT NULL
);

-- Route logs without ids of their own that were imported. A later file that begins with one of them is that log, grown.
CREATE TABLE import_log (
    time TIMESTAMP NOT NULL,
    config_ids VARCHAR[] NOT NULL,
    source VARCHAR NOT NULL,
    row_count BIGINT NOT NULL,
    fingerprint VARCHAR NOT NULL,
    opening VARCHAR NOT NULL,
    salt UBIGINT NOT NULL
);

-- Replays kept by `bohm replay --save NAME`.
CREATE TABLE replay_log (
    name VARCHAR NOT NULL,
    time TIMESTAMP NOT NULL,
    version VARCHAR NOT NULL,
    result JSON NOT NULL,  -- what `bohm replay --format json` prints
    cells STRUCT(
        study VARCHAR, driver VARCHAR, benchmark VARCHAR, context VARCHAR, simulated BOOLEAN,
        problems BIGINT, planned BIGINT, pass_rate DOUBLE, top_pick VARCHAR, top_share DOUBLE, top_is_best BOOLEAN,
        best_tools VARCHAR, shapley_kind VARCHAR, tau DOUBLE, tau_low DOUBLE, tau_high DOUBLE, tau_best_pick DOUBLE,
        tau_uniform DOUBLE, tau_flat DOUBLE, tau_by_verdict DOUBLE,
        pass_rate_best_tool DOUBLE, pass_rate_uniform DOUBLE, pass_rate_oracle DOUBLE,
        points_lost DOUBLE, points_lost_low DOUBLE, points_lost_high DOUBLE, points_lost_real BOOLEAN,
        points_over_uniform DOUBLE, points_over_uniform_low DOUBLE, points_over_uniform_high DOUBLE,
        points_over_uniform_real BOOLEAN, verdict VARCHAR, cost_per_pass DOUBLE, latency_per_pass DOUBLE,
        invalid BIGINT, self_consistency DOUBLE, read_back_agreement DOUBLE, sentence VARCHAR
    )[] NOT NULL,
    tools STRUCT(
        study VARCHAR, driver VARCHAR, benchmark VARCHAR, context VARCHAR, simulated BOOLEAN,
        tool VARCHAR, path VARCHAR, picks BIGINT, untried BOOLEAN, bohm DOUBLE, bohm_low DOUBLE, bohm_high DOUBLE,
        shapley DOUBLE, shapley_low DOUBLE, shapley_high DOUBLE, shapley_kind VARCHAR, pass_rate DOUBLE, graded BIGINT,
        cost_per_pass DOUBLE, latency_per_pass DOUBLE, points_if_dropped DOUBLE, points_if_dropped_low DOUBLE,
        points_if_dropped_high DOUBLE, points_if_dropped_real BOOLEAN
    )[] NOT NULL
);

INSERT INTO trace_format VALUES (1);
