-- What has each study cost so far? The total is unknown while any call has no price.
SELECT study, role, sum(calls) AS calls, if(sum(unpriced_calls) = 0, sum(cost), NULL) AS cost,
       sum(priced_part) AS priced_part, sum(unpriced_calls) AS unpriced_calls
FROM costs
GROUP BY ALL
ORDER BY ALL;
