"""Recorded outcomes of tools, which are no routes, on their way into the view `answers`."""
