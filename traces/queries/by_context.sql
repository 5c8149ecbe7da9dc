-- How does each driver fare on each subject or difficulty?
SELECT study, driver, benchmark, context, avg(passed::INTEGER) AS pass_rate, count(passed) AS known,
       count(*) AS routes
FROM routes
WHERE kind = 'deployed'
GROUP BY ALL
ORDER BY study, driver, benchmark, context;
