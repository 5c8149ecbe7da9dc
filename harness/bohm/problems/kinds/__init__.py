"""One module for each kind of benchmark, named for it. It defines `BENCHMARK(settings) -> Catalogue`."""
