"""One module for each format that `bohm import` reads. A module here that defines `FORMAT` is found by itself."""
