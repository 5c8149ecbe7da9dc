-- Each study as it is now. Plain SQL on these never mixes configurations.

CREATE VIEW cell_settings AS
SELECT * EXCLUDE (active) FROM (
    FROM cell_log QUALIFY row_number() OVER (PARTITION BY study, driver, benchmark ORDER BY time DESC, run_id) = 1
) WHERE active;

CREATE VIEW prices AS
SELECT study, endpoint, model, input, output FROM price_log
QUALIFY row_number() OVER (PARTITION BY study, endpoint, model ORDER BY time DESC) = 1;

CREATE MACRO priced(prompt_tokens, completion_tokens, input, output) AS
(prompt_tokens * input + completion_tokens * output) / 1e6;

CREATE VIEW calls AS
SELECT c.*, priced(prompt_tokens, completion_tokens, p.input, p.output) AS cost
FROM call_log c LEFT JOIN prices p USING (study, endpoint, model);

CREATE VIEW problems AS
SELECT s.study, p.benchmark, p.problem, p.context, p.statement, p.problem_key
FROM (SELECT DISTINCT study, unnest(sample) AS problem_key FROM cell_settings) s JOIN problem_log p USING (problem_key);

CREATE VIEW answers AS
SELECT p.study, p.benchmark, p.problem, p.context, t.tool.name AS tool, a.passed, a.status, a.reason, a.extracted,
       a.response, a.reasoning, a.prompt_tokens, a.completion_tokens,
       priced(a.prompt_tokens, a.completion_tokens, m.input, m.output) AS cost, a.latency, a.time, a.answer_id, a.call_id
FROM (SELECT DISTINCT study, benchmark, unnest(tools) AS tool FROM cell_settings) t
JOIN problems p USING (study, benchmark)
JOIN answer_log a ON a.tool_id = t.tool.tool_id AND a.problem_key = p.problem_key
LEFT JOIN prices m ON m.study = p.study AND m.endpoint = a.endpoint AND m.model = a.model
UNION ALL BY NAME
SELECT study, benchmark, problem, context, tool, passed,
       CASE passed WHEN true THEN 'passed' WHEN false THEN 'wrong' ELSE 'unknown' END AS status, time
FROM outcome_log QUALIFY row_number() OVER (PARTITION BY outcome_id ORDER BY passed NULLS LAST) = 1;

CREATE VIEW route_history AS
SELECT c.study, c.driver, c.benchmark, r.problem, r.kind, r.menu, r.tool, coalesce(r.passed, a.passed) AS passed,
       coalesce(r.status, a.status, 'unknown') AS status, r.context, r.route_id, r.time,
       coalesce(r.verdict, v.verdict) AS verdict,
       r.prompt_tokens, r.completion_tokens,
       coalesce(r.cost, if(len(r.call_ids) = 0, 0, priced(r.prompt_tokens, r.completion_tokens, m.input, m.output))) AS cost,
       r.latency, c.simulated, r.sequence, r.config_id, r.problem_key, r.answer_id, r.call_ids
FROM route_log r
JOIN (FROM cell_log WHERE active QUALIFY row_number() OVER (PARTITION BY config_id ORDER BY time DESC, run_id) = 1) c
USING (config_id)
LEFT JOIN answer_log a USING (answer_id)
LEFT JOIN verdict_log v USING (route_id)
LEFT JOIN prices m ON m.study = c.study AND m.endpoint = c.endpoint AND m.model = c.model;

-- An imported cell has no sample, and its routes no problem key.
CREATE VIEW routes AS
SELECT r.* FROM route_history r
SEMI JOIN (SELECT config_id, unnest(coalesce(sample, [NULL])) AS problem_key FROM cell_settings) s
ON r.config_id = s.config_id AND r.problem_key IS NOT DISTINCT FROM s.problem_key;
