"""The measures of one cell, a module for each kind."""
