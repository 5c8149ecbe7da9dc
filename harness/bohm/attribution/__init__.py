"""Hierarchies, the routing substrate, Shapley values and rank agreement. Nothing here does I/O."""
