-- Does a driver favour the first name on the menu? Runs shuffle menus, so without a habit it stays near chance.
SELECT study, driver, count(*) AS picks, avg((tool = menu[1])::INTEGER) AS first, avg(1 / len(menu)) AS chance
FROM routes
WHERE tool IS NOT NULL AND len(menu) > 1
GROUP BY ALL
ORDER BY ALL;
