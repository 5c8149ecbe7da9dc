-- More about each saved cell and tool, in the same order.
ALTER TABLE replay_log ADD more_cells STRUCT(
    pass_rate_low DOUBLE, pass_rate_high DOUBLE, alone DOUBLE, repeat_tries BIGINT, repeat_spread DOUBLE,
    judge_agreement DOUBLE, marks VARCHAR, ranking VARCHAR
)[];
ALTER TABLE replay_log ADD more_tools STRUCT(
    rank BIGINT, adjusted DOUBLE, adjusted_low DOUBLE, adjusted_high DOUBLE, settled_weight DOUBLE
)[];
