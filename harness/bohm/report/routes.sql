-- Stages the routes that a report lists. The table report_cells says of which cells.

-- A log's ids and contexts can be whole passages. Without text, only those that are plainly labels are shown.
CREATE TEMP MACRO quotable(name) AS CASE WHEN {with_text} OR regexp_full_match(name, '[\w.:#/@+-]{{1,64}}') THEN name END;

CREATE TEMP TABLE report_all AS
SELECT config_id, route_id, problem, same_as, repeat, context, kind, menu, tool, score, status, verdict, sequence,
       problem_key, answer_id, CASE WHEN origin <> 'study' THEN time END AS time
FROM routes_by_problem SEMI JOIN report_cells USING (config_id) WHERE {window};

CREATE TEMP TABLE report_deployed AS
SELECT cell, r.*, score NOTNULL AND c.complete AS counted
FROM (SELECT *, part_of(context, {by_context}) AS part FROM report_all WHERE kind = 'deployed') r
JOIN report_cells USING (config_id, part) JOIN coverage_of('report_all', {by_context}) c USING (config_id, part, same_as);

-- A row for each route and each tool that it used, or one with no tool.
CREATE TEMP TABLE report_uses AS
SELECT cell, d.rowid AS route, coalesce(d.tool, s.player) AS tool, status, counted, sequence
FROM report_deployed d
LEFT JOIN (SELECT config_id, route_id, player FROM step_log WHERE player NOTNULL GROUP BY ALL) s
ON d.tool ISNULL AND d.config_id = s.config_id AND d.route_id = s.route_id;

-- Taking a route of each tool and outcome in turn leaves some behind every number, however rare.
CREATE TEMP TABLE report_routes AS
WITH turns AS (
    SELECT route, min(turn) AS turn FROM (
        SELECT route, row_number() OVER (PARTITION BY cell, tool, status, counted ORDER BY sequence, id) AS turn
        FROM report_uses JOIN (SELECT rowid AS route, route_id AS id FROM report_deployed) USING (route)
        QUALIFY turn <= {per_cell}
    ) GROUP BY route
)
SELECT d.*, route, row_number() OVER (PARTITION BY cell ORDER BY turn, sequence, route_id) AS place
FROM report_deployed d JOIN turns ON route = d.rowid QUALIFY place <= {per_cell};

CREATE TEMP TABLE report_steps AS
SELECT route, step, agent, CASE WHEN player ISNULL THEN quotable(s.tool) ELSE s.tool END AS tool, error, s.cost, s.latency,
       CASE WHEN {with_text} THEN arguments END AS arguments, CASE WHEN {with_text} THEN result END AS result
FROM step_history s JOIN report_routes USING (config_id, route_id)
QUALIFY row_number() OVER (PARTITION BY cell ORDER BY place, step) <= {steps_per_cell};

CREATE TEMP TABLE report_subset_counts AS
SELECT route, config_id, problem, repeat, size, sum(size) OVER (PARTITION BY cell ORDER BY place) <= {subsets_per_cell} AS fits
FROM report_routes
JOIN (SELECT config_id, problem, repeat, count(*) AS size FROM report_all WHERE kind = 'subset' GROUP BY ALL)
USING (config_id, problem, repeat);

CREATE TEMP TABLE report_subsets AS
SELECT route, {{menu: list_sort(menu), tool: tool, status: status, score: score}} AS subset
FROM report_subset_counts JOIN report_all USING (config_id, problem, repeat) WHERE fits AND kind = 'subset';

-- Most subset routes are alike, so each kind is sent once.
CREATE TEMP TABLE report_kinds AS
SELECT subset, row_number() OVER (ORDER BY len(subset.menu), subset) - 1 AS code FROM (SELECT DISTINCT subset FROM report_subsets);
