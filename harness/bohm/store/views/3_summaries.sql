-- Summaries. Each rate stands beside its coverage, and what is unknown is NULL, never zero.

-- Problems with the same content are one problem, which goes by the first of their names.
CREATE VIEW distinct_problems AS
SELECT * EXCLUDE (statement),
       min(problem) OVER (PARTITION BY study, benchmark, context, coalesce(nullif(statement, ''), problem_key)) AS same_as
FROM problems;

CREATE VIEW routes_by_problem AS
SELECT r.*, coalesce(d.same_as, r.problem) AS same_as FROM routes r LEFT JOIN distinct_problems d USING (study, problem_key);

-- These macros take the name of a table like routes_by_problem, so that `bohm replay` applies them to what it selects.

-- The tools of a study's cell are in its settings; those of a log are the names in its routes and steps.
CREATE MACRO tools_of(source) AS TABLE
SELECT config_id, list(tool ORDER BY tool) AS tools FROM (
    SELECT config_id, unnest(tools).name AS tool FROM cell_settings
    UNION SELECT config_id, unnest(coalesce(menu, [tool])) FROM (SELECT DISTINCT config_id, menu, tool FROM query_table(source))
    UNION SELECT config_id, player FROM step_log SEMI JOIN cell_settings USING (config_id)
) WHERE tool NOTNULL GROUP BY config_id;

CREATE MACRO part_of(context, by_context) AS CASE WHEN by_context THEN coalesce(context, '(none)') ELSE '' END;

-- What is complete: a problem with a known deployed route and all that Shapley values need, each in at least one repeat.
-- In a cell, or a context, where no problem has all that, the deployed route is enough.
-- Only an agent has an empty menu. A log may leave the full menu to the deployed route, which then stands in.
CREATE MACRO coverage_of(source, by_context) AS TABLE
WITH games AS (
    SELECT config_id, study, origin, is_agent, coalitions, repeats, len(t.tools) AS size
    FROM cell_settings LEFT JOIN tools_of(source) t USING (config_id)
), subsets AS (
    SELECT config_id, part_of(context, by_context) AS part, same_as, max(len(menu)) AS longest,
           count(DISTINCT list_sort(menu)) FILTER (score NOTNULL AND (is_agent OR len(menu) > 0)) AS menus
    FROM query_table(source) JOIN (SELECT config_id, is_agent FROM games) USING (config_id) WHERE kind = 'subset' GROUP BY ALL
), seen AS (
    SELECT config_id, part_of(context, by_context) AS part, same_as, bool_or(kind = 'deployed') AS is_deployed,
           max(coalesce(len(menu), 2147483647)) FILTER (kind = 'deployed' AND score NOTNULL) AS known_menu
    FROM query_table(source) GROUP BY ALL
), parts AS (
    SELECT config_id, part, origin = 'study' OR any_deployed AS needs_deployed, origin <> 'study' AND longest < size AS stands_in
    FROM (SELECT config_id, part, bool_or(is_deployed) AS any_deployed FROM seen GROUP BY ALL) JOIN games USING (config_id)
    JOIN (SELECT config_id, part, max(longest) AS longest FROM subsets GROUP BY ALL) USING (config_id, part)
), whole AS (
    SELECT config_id, part, same_as
    FROM subsets JOIN seen USING (config_id, part, same_as) JOIN parts USING (config_id, part) JOIN games USING (config_id)
    WHERE coalitions IS DISTINCT FROM 'sampled' AND (known_menu NOTNULL OR NOT needs_deployed) AND menus > 0
      AND menus + coalesce(stands_in AND known_menu >= size, false)::INTEGER + (NOT is_agent)::INTEGER = pow(2, size)
    UNION
    SELECT config_id, part, same_as
    FROM estimate_log JOIN games USING (config_id) JOIN distinct_problems USING (study, problem_key)
    JOIN seen USING (config_id, same_as) WHERE coalitions = 'sampled' AND coalesce(repeat, 0) < repeats AND known_menu NOTNULL
)
SELECT config_id, part, same_as, w.same_as NOTNULL OR (known_menu NOTNULL AND p.part ISNULL) AS complete,
       w.same_as NOTNULL AS has_shapley, coalesce(stands_in, false) AS stands_in
FROM seen LEFT JOIN whole w USING (config_id, part, same_as) LEFT JOIN parts USING (config_id, part)
LEFT JOIN (SELECT DISTINCT config_id, part FROM whole) p USING (config_id, part);

CREATE VIEW cell_tools AS FROM tools_of('routes_by_problem');

CREATE VIEW problem_coverage AS
SELECT config_id, coalesce(d.problem, same_as) AS problem, complete, has_shapley, same_as
FROM coverage_of('routes_by_problem', false) JOIN (SELECT config_id, study, benchmark FROM cell_settings) USING (config_id)
LEFT JOIN distinct_problems d USING (study, benchmark, same_as);

CREATE VIEW menu_outcomes AS
SELECT config_id, same_as AS problem, list_sort(coalesce(menu, tools)) AS coalition, avg(score) AS passed,
       bool_or(has_shapley) AS has_shapley
FROM routes_by_problem JOIN cell_tools USING (config_id) JOIN coverage_of('routes_by_problem', false) USING (config_id, same_as)
ANTI JOIN (FROM cell_settings WHERE coalitions = 'sampled') USING (config_id)
WHERE kind = 'subset' OR (stands_in AND len(coalesce(menu, tools)) = len(tools))
GROUP BY ALL;

CREATE VIEW cells AS
WITH by_problem AS (
    SELECT config_id, same_as, avg(score) FILTER (kind = 'deployed') AS score, count(*) AS routes,
           count(*) FILTER (status = 'invalid') AS invalid
    FROM routes_by_problem GROUP BY ALL
), totals AS (
    SELECT config_id, count(*) AS seen, count(*) FILTER (complete) AS complete, avg(score) FILTER (complete) AS pass_rate,
           sum(routes)::BIGINT AS routes, sum(invalid)::BIGINT AS invalid
    FROM by_problem JOIN coverage_of('routes_by_problem', false) USING (config_id, same_as) GROUP BY config_id
), samples AS (
    SELECT config_id, count(DISTINCT coalesce(same_as, problem_key)) AS sampled
    FROM (SELECT config_id, study, unnest(sample) AS problem_key FROM cell_settings)
    LEFT JOIN distinct_problems USING (study, problem_key) GROUP BY config_id
)
SELECT study, driver, benchmark, coalesce(sampled, seen, 0) AS planned, coalesce(complete, 0) AS problems, pass_rate,
       coalesce(routes, 0) AS routes, coalesce(invalid, 0) AS invalid, coalitions, t.tools, simulated, config_id
FROM cell_settings LEFT JOIN cell_tools t USING (config_id) LEFT JOIN totals USING (config_id) LEFT JOIN samples USING (config_id)
ORDER BY study, driver, benchmark;

CREATE VIEW coalition_values AS
SELECT study, driver, benchmark, coalition, len(coalition) AS size, avg(passed) FILTER (has_shapley) AS value,
       count(*) FILTER (has_shapley) AS problems, planned, simulated
FROM menu_outcomes JOIN cells USING (config_id)
GROUP BY ALL ORDER BY study, driver, benchmark, size, coalition;

-- A route log has no answers, so its tools are known only on the problems that were sent to them. Such rates rank
-- nothing. `adjusted` does: it is that of `bohm replay`, where the contexts alone settle it.
CREATE VIEW tool_pass_rates AS
WITH outcomes AS (
    SELECT study, benchmark, tool, 'answers' AS basis, coalesce(same_as, problem) AS problem, avg(score) AS score,
           sum((status = 'truncated')::INTEGER) FILTER (call_id NOTNULL) AS truncated,
           sum((status = 'unparsed')::INTEGER) FILTER (call_id NOTNULL) AS unparsed, false AS simulated
    FROM answers LEFT JOIN (SELECT study, benchmark, problem, same_as FROM distinct_problems) USING (study, benchmark, problem)
    GROUP BY ALL
    UNION ALL BY NAME  -- so that a tool with no answer yet has a row too
    SELECT study, benchmark, unnest(tools).name AS tool, 'answers' AS basis, simulated FROM cell_settings WHERE NOT is_agent
    UNION ALL BY NAME
    SELECT study, benchmark, tool, 'routes' AS basis, problem, avg(score) AS score, bool_or(simulated) AS simulated
    FROM routes WHERE origin <> 'study' AND tool NOTNULL GROUP BY ALL
), sizes AS (
    SELECT study, benchmark, basis, count(DISTINCT problem) AS planned FROM (
        SELECT study, benchmark, 'answers' AS basis, same_as AS problem FROM distinct_problems
        UNION ALL SELECT study, benchmark, 'answers', problem FROM outcome_log
        UNION ALL SELECT study, benchmark, 'routes', problem FROM routes WHERE origin <> 'study'
    ) GROUP BY ALL
), picks AS (
    SELECT study, benchmark, context, tool, avg(score) AS score, bool_or(propensity NOTNULL) AS has_propensity,
           count(*) / sum(count(*)) OVER (PARTITION BY study, benchmark, problem) AS share
    FROM routes WHERE origin <> 'study' AND kind = 'deployed' AND score NOTNULL GROUP BY study, benchmark, context, tool, problem
), strata AS (
    SELECT study, benchmark, tool, avg(score) AS score, count(*) AS problems, bool_or(has_propensity) AS has_propensity,
           sum(sum(share)) OVER (PARTITION BY study, benchmark, context) / sum(sum(share)) OVER (PARTITION BY study, benchmark) AS mix
    FROM picks GROUP BY study, benchmark, context, tool
), fair AS (  -- of a tool that was tried in every context, on what amounts to ten problems
    SELECT study, benchmark, tool, 'routes' AS basis, sum(mix * score) AS adjusted FROM strata GROUP BY ALL
    HAVING sum(mix) > 1 - 1e-9 AND sum(mix * mix / problems) < 0.1 + 1e-9 AND NOT bool_or(has_propensity)
)
SELECT study, benchmark, tool, avg(score) AS pass_rate, count(score) AS problems, planned,
       sum(truncated)::BIGINT AS truncated, sum(unparsed)::BIGINT AS unparsed, basis, bool_or(simulated) AS simulated,
       CASE WHEN basis = 'answers' AND count(score) = planned THEN avg(score) ELSE any_value(f.adjusted) END AS adjusted
FROM outcomes JOIN sizes USING (study, benchmark, basis) LEFT JOIN fair f USING (study, benchmark, tool, basis)
GROUP BY study, benchmark, tool, basis, planned
ORDER BY study, benchmark, basis, CASE WHEN basis = 'answers' THEN pass_rate ELSE any_value(f.adjusted) END DESC, tool;

-- Every reply that was paid for, by a run or a proxy, also under settings that have since changed.
CREATE VIEW costs AS
WITH proxies AS (SELECT DISTINCT config_id, study FROM cell_log WHERE origin = 'proxy')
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
           priced(prompt_tokens, completion_tokens, billed, p), NULL
    FROM attempt_log LEFT JOIN prices p USING (study, endpoint, model) WHERE prompt_tokens NOTNULL
    UNION ALL  -- a proxy's route has steps only if a model failed
    SELECT study, 'serve', tool, model, prompt_tokens, completion_tokens, cost, latency
    FROM route_log JOIN proxies USING (config_id) ANTI JOIN step_log USING (config_id, route_id)
    UNION ALL
    SELECT study, 'serve', tool, model, prompt_tokens, completion_tokens, cost, latency
    FROM step_log JOIN proxies USING (config_id) WHERE NOT error OR prompt_tokens IS DISTINCT FROM 0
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
FROM answers WHERE passed IS NULL OR (NOT passed AND status NOT IN ('wrong', 'partial'))
UNION ALL
SELECT study, 'pick', driver, benchmark, problem, CASE WHEN passed IS NULL THEN 'unknown' ELSE 'fail' END, status, NULL, time, route_id
FROM routes WHERE status = 'invalid' OR (passed IS NULL AND origin <> 'study')
UNION ALL
SELECT study, 'turn', driver, benchmark, problem, 'fail', status, NULL, time, route_id
FROM routes SEMI JOIN (FROM cell_settings WHERE is_agent AND origin = 'study') USING (config_id)
WHERE NOT passed AND status NOT IN ('wrong', 'partial', 'invalid');
