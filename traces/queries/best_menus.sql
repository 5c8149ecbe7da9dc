-- Which three menus did best in each cell? They are chosen on the problems that score them, which flatters them:
-- `bohm replay` says whether a gain is real.
SELECT study, driver, benchmark, coalition, value, problems, planned
FROM coalition_values
WHERE value IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY study, driver, benchmark ORDER BY value DESC, size, coalition) <= 3
ORDER BY study, driver, benchmark, value DESC, size, coalition;
