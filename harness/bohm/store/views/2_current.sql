-- Each study as it is now. Plain SQL on these never mixes configurations.
-- Views are also read by DuckDB 1.x, which cannot bind a stored if(). Write CASE WHEN.

CREATE VIEW cell_history AS
SELECT * REPLACE (
    coalesce(origin, CASE WHEN sample ISNULL THEN 'import' ELSE 'study' END) AS origin,
    coalesce(is_agent, false) AS is_agent, coalesce(repeats, 1) AS repeats
) FROM cell_log;

CREATE VIEW cell_settings AS
SELECT * EXCLUDE (active) FROM (
    FROM cell_history QUALIFY row_number() OVER (PARTITION BY study, driver, benchmark ORDER BY time DESC, run_id) = 1
) WHERE active;

CREATE VIEW prices AS
SELECT study, endpoint, model, input, output, coalesce(cached_input, input) AS cached_input,
       coalesce(cache_write, input) AS cache_write, provider FROM price_log
QUALIFY row_number() OVER (PARTITION BY study, endpoint, model ORDER BY time DESC) = 1;

-- A price that the study gives holds for all its calls, earlier ones too. One from a provider's list is of its time.
CREATE MACRO priced(prompt_tokens, completion_tokens, billed, price) AS CASE
    WHEN billed.listed NOTNULL AND (price.input ISNULL OR price.provider NOTNULL) THEN billed.listed
    WHEN billed ISNULL THEN (prompt_tokens * price.input + completion_tokens * price.output) / 1e6
    ELSE (billed.input * price.input + billed.cached_input * price.cached_input
          + billed.cache_write * price.cache_write + billed.output * price.output) / 1e6 END;

-- An imported route that names no problem is a problem of its own, which no other driver shares.
CREATE MACRO numbered(driver, place) AS driver || '#' || (place + 1);

CREATE VIEW calls AS
SELECT c.* EXCLUDE (cost, follows_up), coalesce(c.cost, priced(prompt_tokens, completion_tokens, billed, p)) AS cost
FROM call_log c LEFT JOIN prices p USING (study, endpoint, model);

CREATE VIEW problems AS
SELECT s.study, p.benchmark, p.problem, p.context, p.statement, p.problem_key
FROM (SELECT DISTINCT study, unnest(sample) AS problem_key FROM cell_settings) s JOIN problem_log p USING (problem_key);

-- Left to itself, DuckDB would join the problems last, to nearly a cross product.
CREATE VIEW answers AS
WITH p AS MATERIALIZED (FROM problems)
SELECT p.study, p.benchmark, p.problem, p.context, t.tool.name AS tool, a.passed, a.status, a.reason, a.extracted,
       a.response, a.reasoning, a.prompt_tokens, a.completion_tokens,
       coalesce(a.cost, priced(a.prompt_tokens, a.completion_tokens, a.billed, m)) AS cost, a.latency, a.time,
       a.answer_id, a.call_id, coalesce(a.repeat, 0) AS repeat, coalesce(a.score, a.passed::DOUBLE) AS score, a.key_passed
FROM (SELECT study, benchmark, tool, max(repeats) AS repeats
      FROM (SELECT study, benchmark, unnest(tools) AS tool, repeats FROM cell_settings) GROUP BY ALL) t
JOIN p USING (study, benchmark)
JOIN answer_log a ON a.tool_id = t.tool.tool_id AND a.problem_key = p.problem_key AND coalesce(a.repeat, 0) < t.repeats
LEFT JOIN prices m ON m.study = p.study AND m.endpoint = a.endpoint AND m.model = a.model
UNION ALL BY NAME
SELECT study, benchmark, problem, context, tool, passed,
       CASE WHEN passed THEN 'passed' WHEN score > 0 THEN 'partial' WHEN NOT passed THEN 'wrong' ELSE 'unknown' END AS status,
       time, coalesce(repeat, 0) AS repeat, coalesce(score, passed::DOUBLE) AS score
FROM outcome_log QUALIFY row_number() OVER (PARTITION BY outcome_id ORDER BY passed NULLS LAST) = 1;

CREATE VIEW step_history AS
SELECT s.* REPLACE (coalesce(s.cost, priced(s.prompt_tokens, s.completion_tokens, s.billed, m)) AS cost)
FROM step_log s
LEFT JOIN (FROM (SELECT DISTINCT config_id, study FROM cell_log) JOIN prices USING (study)) m USING (config_id, endpoint, model);

-- A study stores what the driver itself used, so what an agent's tools used is added here, at the latest prices.
CREATE VIEW route_history AS
WITH feedback AS (SELECT config_id, route_id, arg_max(score, time) AS score FROM feedback_log GROUP BY ALL),
tools_use AS (
    SELECT config_id, route_id, sum(prompt_tokens)::BIGINT AS prompt_tokens,
           sum(completion_tokens)::BIGINT AS completion_tokens, sum(cost) AS cost,
           bool_or(endpoint NOTNULL AND prompt_tokens ISNULL) AS is_uncounted,
           bool_or(endpoint NOTNULL AND cost ISNULL) AS is_unpriced
    FROM step_history SEMI JOIN (FROM cell_log WHERE origin = 'study') USING (config_id) GROUP BY ALL
)
SELECT c.study, c.driver, c.benchmark, r.problem, r.kind, r.menu, r.tool,
       coalesce(f.score = 1, r.passed, a.passed) AS passed,
       CASE WHEN f.score = 1 THEN 'passed' WHEN f.score > 0 THEN 'partial' WHEN f.score = 0 THEN 'wrong'
            ELSE coalesce(r.status, a.status, 'unknown') END AS status,
       r.context, r.route_id, r.time, coalesce(r.verdict, v.verdict) AS verdict,
       CASE WHEN t.is_uncounted IS NOT true THEN r.prompt_tokens + coalesce(t.prompt_tokens, 0) END AS prompt_tokens,
       CASE WHEN t.is_uncounted IS NOT true THEN r.completion_tokens + coalesce(t.completion_tokens, 0) END
           AS completion_tokens,
       CASE WHEN t.is_unpriced IS NOT true THEN coalesce(t.cost, 0) + coalesce(
           r.cost, CASE WHEN len(r.call_ids) = 0 THEN 0 END, priced(r.prompt_tokens, r.completion_tokens, r.billed, m)
       ) END AS cost,
       r.latency, c.simulated, r.sequence, r.config_id, r.problem_key, r.answer_id, r.call_ids,
       coalesce(r.repeat, 0) AS repeat, coalesce(f.score, r.score, r.passed::DOUBLE, a.score, a.passed::DOUBLE) AS score,
       r.propensity, c.origin, r.needed, r.session, r.text
FROM route_log r
JOIN (FROM cell_history WHERE active QUALIFY row_number() OVER (PARTITION BY config_id ORDER BY time DESC, run_id) = 1) c
USING (config_id)
LEFT JOIN answer_log a USING (answer_id)
LEFT JOIN verdict_log v USING (route_id)
LEFT JOIN feedback f USING (config_id, route_id)
LEFT JOIN tools_use t USING (config_id, route_id)
LEFT JOIN prices m ON m.study = c.study AND m.endpoint = c.endpoint AND m.model = c.model;

-- Only a study has a sample, and only its routes have problem keys.
CREATE VIEW routes AS
SELECT r.* FROM route_history r
SEMI JOIN (SELECT config_id, origin, repeats, unnest(coalesce(sample, [NULL])) AS problem_key FROM cell_settings) s
ON r.config_id = s.config_id AND r.problem_key IS NOT DISTINCT FROM s.problem_key
   AND r.repeat < CASE WHEN s.origin = 'study' THEN s.repeats ELSE 2147483647 END;

-- A plain pick is a route of one step.
CREATE VIEW steps AS
SELECT r.study, r.driver, r.benchmark, r.problem, route_id, s.step, coalesce(s.agent, r.driver) AS agent, s.tool, s.player,
       s.error, s.arguments, s.result, s.prompt_tokens, s.completion_tokens, s.cost, s.latency, s.time, r.simulated, config_id
FROM step_history s JOIN routes r USING (config_id, route_id)
UNION ALL BY NAME
SELECT r.study, r.driver, r.benchmark, r.problem, route_id, 0 AS step, r.driver AS agent, r.tool, r.tool AS player,
       CASE WHEN origin <> 'import' THEN false END AS error,
       CASE WHEN origin = 'study' THEN a.prompt_tokens ELSE r.prompt_tokens END AS prompt_tokens,
       CASE WHEN origin = 'study' THEN a.completion_tokens ELSE r.completion_tokens END AS completion_tokens,
       CASE WHEN origin = 'study' THEN a.cost ELSE r.cost END AS cost,
       CASE WHEN origin = 'study' THEN a.latency ELSE r.latency END AS latency, r.time, r.simulated, config_id
FROM routes r ANTI JOIN step_log USING (config_id, route_id) LEFT JOIN answers a USING (study, answer_id)
WHERE r.tool NOTNULL;

-- Signs that a name did not stand for one model throughout a study.
CREATE MACRO doubts_about(source) AS TABLE
WITH answering AS (
    SELECT study, actor, endpoint, model, served_model, min(time) AS first FROM query_table(source)
    WHERE served_model NOTNULL GROUP BY ALL
)
SELECT study, actor, model, 'changed' AS doubt, list(served_model ORDER BY first) AS names FROM answering
GROUP BY ALL HAVING count(DISTINCT served_model) > 1
UNION ALL
SELECT study, a.actor, a.model, 'shared', list_sort(list(DISTINCT b.model))
FROM answering a JOIN answering b USING (study, endpoint, served_model) WHERE a.model <> b.model GROUP BY ALL;

CREATE VIEW model_doubts AS
WITH in_use AS (
    FROM (SELECT study, actor, endpoint, model, served_model, min(time) AS time FROM call_log GROUP BY ALL) SEMI JOIN (
        SELECT study, driver AS actor, endpoint, model FROM cell_settings
        UNION SELECT study, tool, a.endpoint, a.model FROM answers JOIN answer_log a USING (answer_id)
        UNION SELECT study, tool, endpoint, model FROM step_log JOIN (SELECT config_id, study FROM cell_settings) USING (config_id)
    ) USING (study, actor, endpoint, model)
)
FROM doubts_about('in_use');
