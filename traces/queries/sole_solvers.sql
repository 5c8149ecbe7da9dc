-- How many problems does only one tool solve? A problem counts once every tool has been graded on it.
WITH menus AS (
    SELECT study, benchmark, count(*) AS tools FROM tool_pass_rates WHERE basis = 'answers' GROUP BY ALL
), solved_once AS (
    SELECT study, benchmark, problem, any_value(tool) FILTER (passed) AS tool
    FROM answers JOIN menus USING (study, benchmark)
    GROUP BY study, benchmark, problem, tools
    HAVING count(passed) = tools AND count(*) FILTER (passed) = 1
)
SELECT study, benchmark, tool, count(*) AS problems FROM solved_once GROUP BY ALL ORDER BY 1, 2, 4 DESC, 3;
