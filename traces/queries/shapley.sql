-- Exact Shapley values from the coalition values, to check `bohm replay` against.
-- A menu of s tools, out of k, counts for each tool on it and against each tool that is not.
WITH terms AS (
    SELECT study, driver, benchmark, coalition, value, size AS s, len(tools) AS k, unnest(tools) AS tool
    FROM coalition_values JOIN cells USING (study, driver, benchmark)
    WHERE value IS NOT NULL
)
SELECT study, driver, benchmark, tool,
       sum(value * CASE WHEN tool IN coalition THEN gamma(s) * gamma(k - s + 1) ELSE -gamma(s + 1) * gamma(k - s) END
           / gamma(k + 1)) AS shapley
FROM terms
GROUP BY ALL
ORDER BY study, driver, benchmark, shapley DESC, tool;
