"""Which of an agent's tools earn their place.

games (routes as outcomes by menu) → assessing, with trimming for the smallest menu → facts → wording → findings.
"""
