-- When a driver judges an answer, how often is it right, and which way does it err?
SELECT study, driver, count(*) AS judged, avg((verdict = passed)::INTEGER) AS agreement,
       count(*) FILTER (verdict AND NOT passed) AS wrong_accepted,
       count(*) FILTER (passed AND NOT verdict) AS right_rejected
FROM routes
WHERE verdict IS NOT NULL AND passed IS NOT NULL
GROUP BY ALL
ORDER BY ALL;
