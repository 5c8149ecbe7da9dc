-- How each imported table began, so that it is known again however its columns are read.
CREATE TABLE opening_log (
    config_id VARCHAR NOT NULL,
    opening VARCHAR NOT NULL
);
