"""One module for each format that `bohm import` reads. Each defines `FORMAT`, and is found without being listed."""
