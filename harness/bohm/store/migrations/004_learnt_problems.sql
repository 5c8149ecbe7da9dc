-- How many of a cell's problems its driver learnt from, and so may do too well on.
ALTER TABLE cell_log ADD learnt_from INTEGER;
