"""Cells in which only some menus were run."""
