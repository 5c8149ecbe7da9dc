"""The paper's offline experiments, on any pass matrix, table of leaves or game."""
