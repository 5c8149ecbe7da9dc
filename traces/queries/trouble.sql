-- What went wrong most often, other than wrong answers? The next run retries whatever counts as unknown.
SELECT study, role, actor, counts_as, status, count(*) AS times, min(reason) AS example
FROM failures
GROUP BY ALL
ORDER BY times DESC, study, role, actor, status;
