-- The columns of saved cells and tools that format 1 has no place for: a list of objects each, in the same order.
ALTER TABLE replay_log ADD more_cells JSON;
ALTER TABLE replay_log ADD more_tools JSON;
