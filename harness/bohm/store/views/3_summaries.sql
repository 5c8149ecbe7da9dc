-- Summaries. Each rate stands beside its coverage, and what is unknown is NULL, never zero.

-- The tools of a run's cell are in its settings; those of an imported one are the names in its routes.
CREATE VIEW cell_tools AS
SELECT config_id, list(tool ORDER BY tool) AS tools FROM (
    SELECT config_id, unnest(tools).name AS tool FROM cell_settings
    UNION SELECT config_id, unnest(coalesce(menu, [tool])) FROM (SELECT DISTINCT config_id, menu, tool FROM routes)
) WHERE tool IS NOT NULL GROUP BY config_id;

-- Other people's logs may leave the full menu to the deployed route.
CREATE VIEW menu_outcomes AS
WITH lattices AS (
    SELECT config_id, tools, bool_or(problem_key IS NOT NULL OR len(menu) = len(tools)) AS has_full_menu
    FROM routes JOIN cell_tools USING (config_id)
    ANTI JOIN (FROM cell_settings WHERE coalitions = 'sampled') USING (config_id)
    WHERE kind = 'subset' GROUP BY ALL
)
SELECT config_id, problem, list_sort(coalesce(menu, tools)) AS coalition, avg(passed::INTEGER) AS passed
FROM routes JOIN lattices USING (config_id)
WHERE kind = 'subset' OR (NOT has_full_menu AND len(coalesce(menu, tools)) = len(tools))
GROUP BY ALL;

-- The rule is that of `bohm replay`: a problem is complete with a known deployed route and all that Shapley values
-- need. In a cell where no problem has all that, the deployed route is enough.
CREATE VIEW problem_coverage AS
WITH seen AS (
    SELECT config_id, problem, min(problem_key) AS problem_key, bool_or(kind = 'deployed') AS is_deployed,
           bool_or(kind = 'deployed' AND passed IS NOT NULL) AS is_known
    FROM routes GROUP BY ALL
), for_shapley AS (
    SELECT config_id, problem FROM menu_outcomes JOIN cell_tools USING (config_id)
    GROUP BY config_id, problem, tools HAVING count(passed) = pow(2, len(tools)) - 1
    UNION SELECT config_id, problem FROM seen SEMI JOIN estimate_log USING (config_id, problem_key)
), judged AS (
    SELECT config_id, problem, is_known, s.config_id IS NOT NULL AND
           (is_known OR NOT bool_or(is_deployed OR problem_key IS NOT NULL) OVER (PARTITION BY config_id)) AS has_shapley
    FROM seen LEFT JOIN for_shapley s USING (config_id, problem)
)
SELECT config_id, problem, CASE WHEN bool_or(has_shapley) OVER (PARTITION BY config_id) THEN has_shapley ELSE is_known END AS complete,
       has_shapley
FROM judged;

CREATE VIEW cells AS
SELECT study, driver, benchmark, coalesce(len(sample), seen, 0) AS planned, coalesce(complete, 0) AS problems, pass_rate,
       coalesce(routes, 0) AS routes, coalesce(invalid, 0) AS invalid, coalitions, t.tools, simulated, config_id
FROM cell_settings
LEFT JOIN cell_tools t USING (config_id)
LEFT JOIN (
    SELECT config_id, count(DISTINCT problem) AS seen, count(DISTINCT problem) FILTER (complete) AS complete,
           avg(passed::INTEGER) FILTER (complete AND kind = 'deployed') AS pass_rate, count(*) AS routes,
           count(*) FILTER (status = 'invalid') AS invalid
    FROM routes JOIN problem_coverage USING (config_id, problem) GROUP BY config_id
) USING (config_id)
ORDER BY study, driver, benchmark;

CREATE VIEW coalition_values AS
SELECT study, driver, benchmark, coalition, len(coalition) AS size, avg(passed) FILTER (has_shapley) AS value,
       count(*) FILTER (has_shapley) AS problems, planned, simulated
FROM menu_outcomes JOIN problem_coverage USING (config_id, problem) JOIN cells USING (config_id)
GROUP BY ALL ORDER BY study, driver, benchmark, size, coalition;

-- An imported route log has no answers, so its tools are known only on the problems that were sent to them.
CREATE VIEW tool_pass_rates AS
WITH outcomes AS (
    SELECT study, benchmark, tool, 'answers' AS basis, problem, passed::INTEGER AS passed,
           CASE WHEN call_id NOTNULL THEN status END AS status, false AS simulated
    FROM answers
    UNION ALL BY NAME  -- so that a tool with no answer yet has a row too
    SELECT study, benchmark, unnest(tools).name AS tool, 'answers' AS basis, simulated FROM cell_settings
    UNION ALL BY NAME
    SELECT study, benchmark, tool, 'routes' AS basis, problem, avg(passed::INTEGER) AS passed, bool_or(simulated) AS simulated
    FROM routes WHERE problem_key IS NULL AND tool IS NOT NULL GROUP BY ALL
), sizes AS (
    SELECT study, benchmark, basis, count(DISTINCT problem) AS planned FROM (
        SELECT study, benchmark, 'answers' AS basis, problem FROM problems
        UNION ALL SELECT study, benchmark, 'answers', problem FROM outcome_log
        UNION ALL SELECT study, benchmark, 'routes', problem FROM routes WHERE problem_key IS NULL
    ) GROUP BY ALL
)
SELECT study, benchmark, tool, avg(passed) AS pass_rate, count(passed) AS problems, planned,
       sum((status = 'truncated')::INTEGER)::BIGINT AS truncated,
       sum((status = 'unparsed')::INTEGER)::BIGINT AS unparsed, basis,
       bool_or(simulated) AS simulated
FROM outcomes JOIN sizes USING (study, benchmark, basis)
GROUP BY ALL ORDER BY study, benchmark, basis, pass_rate DESC, tool;

-- Every reply that was paid for, also under settings that have since changed.
CREATE VIEW costs AS
SELECT study, role, actor, model, count(*) AS calls,
       CASE WHEN count(prompt_tokens) = count(*) THEN sum(prompt_tokens) END::BIGINT AS prompt_tokens,
       CASE WHEN count(completion_tokens) = count(*) THEN sum(completion_tokens) END::BIGINT AS completion_tokens,
       CASE WHEN count(cost) = count(*) THEN sum(cost) END AS cost, count(*) - count(cost) AS unpriced_calls,
       sum(cost) AS priced_part, median(latency) AS median_latency,
       study IN (SELECT study FROM cell_log WHERE simulated) AS simulated
FROM (
    SELECT study, role, actor, model, prompt_tokens, completion_tokens, cost, latency FROM calls
    UNION ALL
    SELECT study, role, actor, model, prompt_tokens, completion_tokens,
           priced(prompt_tokens, completion_tokens, input, output), NULL
    FROM attempt_log LEFT JOIN prices USING (study, endpoint, model) WHERE prompt_tokens NOTNULL
) GROUP BY study, role, actor, model ORDER BY ALL;

-- All that went wrong other than a wrong answer. A failure from before a cell's settings last changed is past.
CREATE VIEW failures AS
WITH began AS (
    SELECT s.study, s.driver, s.benchmark, min(l.time) AS time
    FROM cell_settings s JOIN cell_log l USING (config_id) GROUP BY ALL
), still_open AS (
    FROM failure_log f
    SEMI JOIN began b ON (f.study, f.benchmark) = (b.study, b.benchmark) AND f.time >= b.time
                         AND (f.role = 'answer' OR f.actor = b.driver)
    SEMI JOIN problems USING (study, benchmark, problem)
    WHERE CASE role WHEN 'answer' THEN work_id NOT IN (SELECT answer_id FROM answer_log)
                    WHEN 'read_back' THEN work_id NOT IN (SELECT route_id FROM verdict_log)
                    ELSE work_id NOT IN (SELECT route_id FROM route_log) END
    QUALIFY row_number() OVER (PARTITION BY study, role, work_id ORDER BY time DESC) = 1
)
SELECT study, role, actor, benchmark, problem, 'unknown' AS counts_as, 'unknown' AS status, reason, time, work_id AS id
FROM still_open
UNION ALL
SELECT study, 'answer', tool, benchmark, problem, CASE WHEN passed IS NULL THEN 'unknown' ELSE 'fail' END, status, reason, time, answer_id
FROM answers WHERE passed IS NULL OR (NOT passed AND status <> 'wrong')
UNION ALL
SELECT study, 'pick', driver, benchmark, problem, CASE WHEN passed IS NULL THEN 'unknown' ELSE 'fail' END, status, NULL, time, route_id
FROM routes WHERE status = 'invalid' OR (passed IS NULL AND problem_key IS NULL);
