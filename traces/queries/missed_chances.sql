-- Which deployed routes failed although another tool passed? Open one with `bohm show DB ROUTE_ID`.
SELECT r.study, r.driver, r.benchmark, r.problem, r.tool AS picked, list(a.tool ORDER BY a.tool) AS would_pass,
       r.route_id
FROM routes r JOIN answers a USING (study, benchmark, problem)
WHERE r.kind = 'deployed' AND NOT r.passed AND a.passed
GROUP BY ALL
ORDER BY ALL;
