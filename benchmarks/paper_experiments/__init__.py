"""The experiments behind reproduce_paper.py. Each yields rows: where in the paper, the figure, theirs, ours."""
