-- Route logs without ids of their own that were imported. A later file that begins with one of them is that log, grown.
CREATE TABLE import_log (
    time TIMESTAMP NOT NULL,
    config_ids VARCHAR[] NOT NULL,
    source VARCHAR NOT NULL,
    row_count BIGINT NOT NULL,
    fingerprint VARCHAR NOT NULL,
    opening VARCHAR NOT NULL,
    salt UBIGINT NOT NULL
);

-- An imported route that names no problem is a problem of its own, which no other driver shares.
CREATE MACRO numbered(driver, place) AS driver || '#' || (place + 1);
