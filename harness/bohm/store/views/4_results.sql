-- The newest replay that was saved under each name.

CREATE VIEW saved_replays AS
SELECT name, time, version, result->'settings' AS settings, (result->'summary'->>'delta')::DOUBLE AS delta,
       (result->'summary'->>'p')::DOUBLE AS p, result
FROM replay_log QUALIFY row_number() OVER (PARTITION BY name ORDER BY time DESC) = 1;

CREATE VIEW saved_cells AS
SELECT name, unnest(cells, recursive := true), unnest(more_cells, recursive := true)
FROM replay_log SEMI JOIN saved_replays USING (name, time);

-- The best first. In a log, `bohm` and `pass_rate` also show which requests a tool was sent, and `rank` does not.
CREATE VIEW saved_tools AS
SELECT * EXCLUDE (place) FROM (
    SELECT name, unnest(tools, recursive := true), unnest(more_tools, recursive := true), generate_subscripts(tools, 1) AS place
    FROM replay_log SEMI JOIN saved_replays USING (name, time)
) ORDER BY name, study, driver, benchmark, context, rank, place;
