-- With a picker's sampled menus: the tools in the order shown, each with its score. `shapley` is then empty.
ALTER TABLE estimate_log ADD offered STRUCT(tool VARCHAR, score DOUBLE)[];
