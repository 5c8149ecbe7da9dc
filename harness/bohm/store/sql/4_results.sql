-- Replays kept by `bohm replay --save NAME`. The newest of each name is in the views.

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

CREATE VIEW saved_replays AS
SELECT name, time, version, result->'settings' AS settings, (result->'summary'->>'delta')::DOUBLE AS delta,
       (result->'summary'->>'p')::DOUBLE AS p, result
FROM replay_log QUALIFY row_number() OVER (PARTITION BY name ORDER BY time DESC) = 1;

CREATE VIEW saved_cells AS
SELECT name, unnest(cells, recursive := true) FROM replay_log SEMI JOIN saved_replays USING (name, time);

CREATE VIEW saved_tools AS
SELECT name, unnest(tools, recursive := true) FROM replay_log SEMI JOIN saved_replays USING (name, time);
