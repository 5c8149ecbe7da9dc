-- Where does each driver send its problems, and how do they fare there?
SELECT study, driver, benchmark, tool, count(*) AS picks,
       count(*) / sum(count(*)) OVER (PARTITION BY study, driver, benchmark) AS share,
       avg(passed::INTEGER) AS pass_rate, count(passed) AS known
FROM routes
WHERE kind = 'deployed'
GROUP BY study, driver, benchmark, tool
ORDER BY study, driver, benchmark, picks DESC, tool;
